/* Two fibers take turns on one thread through swapcontext, so the thread's
 * enter and exit events do not nest. Each fiber has its own call stack. */
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static ucontext_t home, fiber[2];
static char stacks[2][1 << 17];

NOINLINE static void produce(void)
{
	sink++;
}
NOINLINE static void consume(void)
{
	sink++;
}
NOINLINE static void tally(void)
{
	sink++;
}
NOINLINE static void idle(void)
{
	usleep(500000);
	sink++;
}
NOINLINE static void yield(int id)
{
	swapcontext(&fiber[id], &home);
	sink++;
}

NOINLINE static void resume(int id)
{
	swapcontext(&home, &fiber[id]);
	tally();
	sink++;
}

NOINLINE static void producer(void)
{
	for (int i = 0; i < 50; i++) {
		produce();
		yield(0);
	}
}

NOINLINE static void consumer(void)
{
	for (int i = 0; i < 50; i++) {
		yield(1);
		consume();
	}
}

int main(void)
{
	for (int id = 0; id < 2; id++) {
		getcontext(&fiber[id]);
		fiber[id].uc_stack.ss_sp = stacks[id];
		fiber[id].uc_stack.ss_size = sizeof stacks[id];
		fiber[id].uc_link = &home;
		makecontext(&fiber[id], id ? consumer : producer, 0);
	}
	for (int turn = 0; turn < 102; turn++) {
		resume(turn % 2);
		if (turn == 9)
			idle();
	}
	printf("%ld\n", sink);
	return 0;
}
