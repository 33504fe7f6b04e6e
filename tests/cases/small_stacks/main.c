/* Threads with 16 KiB stacks, or the least that the system allows, fill their rings many times.
 * Starting to record and compressing must not take that stack. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
enum {
	THREADS = 3,
	STACK_BYTES = 16 << 10
};
static _Atomic long total;

NOINLINE static void leaf(volatile char *buffer)
{
	buffer[0]++;
}

NOINLINE static void hungry(void)
{
	volatile char buffer[4096];
	buffer[0] = 0;
	for (int i = 0; i < 400000; i++)
		leaf(buffer);
	total++;
}

NOINLINE static void *worker(void *unused)
{
	hungry();
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES < PTHREAD_STACK_MIN ? PTHREAD_STACK_MIN
	                                                                  : STACK_BYTES);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], &small, worker, NULL))
			return 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", (long)total);
	return 0;
}
