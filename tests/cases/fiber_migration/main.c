/* Fibers suspend several frames deep on one thread and resume on another, which may have ended
 * by the time that they return from those frames. */
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
enum {
	FIBERS = 3,
	TURNS = 20
};
static ucontext_t home[FIBERS], fiber[FIBERS];
static char stacks[FIBERS][1 << 17];
static _Atomic long sink;

NOINLINE static void before(void)
{
	sink++;
}
NOINLINE static void after(void)
{
	sink++;
}
NOINLINE static void tally(void)
{
	sink++;
}
NOINLINE static void yield(int id)
{
	swapcontext(&fiber[id], &home[id]);
	after();
	sink++;
}
NOINLINE static void turn(int id)
{
	before();
	yield(id);
	sink++;
}

NOINLINE static void task(int id)
{
	for (int i = 0; i < TURNS; i++)
		turn(id);
	sink++;
}

NOINLINE static void *carrier(void *fiber_id)
{
	long id = (long)fiber_id;
	swapcontext(&home[id], &fiber[id]);
	tally();
	return NULL;
}

int main(void)
{
	for (int id = 0; id < FIBERS; id++) {
		getcontext(&fiber[id]);
		fiber[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = sizeof stacks[id]};
		fiber[id].uc_link = &home[id];
		makecontext(&fiber[id], (void (*)(void))task, 1, id);
	}
	for (int round = 0; round <= TURNS; round++) {
		pthread_t threads[FIBERS];
		for (long id = 0; id < FIBERS; id++)
			pthread_create(&threads[id], NULL, carrier, (void *)id);
		for (int id = 0; id < FIBERS; id++)
			pthread_join(threads[id], NULL);
	}
	printf("%ld\n", (long)sink);
	return 0;
}
