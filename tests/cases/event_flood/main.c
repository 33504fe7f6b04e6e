/* Four threads make tiny calls as fast as they can, so every buffer fills
 * and wraps many times. No event may be dropped or overwritten. */
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
enum {
	THREADS = 4,
	ROUNDS = 250000
};
static _Thread_local volatile long sink;
static pthread_barrier_t start;

NOINLINE static void leaf(void)
{
	sink++;
}
NOINLINE static void step(void)
{
	leaf();
	leaf();
	sink++;
}

NOINLINE static void *worker(void *result)
{
	pthread_barrier_wait(&start);
	for (int i = 0; i < ROUNDS; i++)
		step();
	*(long *)result = sink;
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	long results[THREADS], total = 0;
	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, &results[i]);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		total += results[i];
	}
	printf("%ld\n", total);
	return 0;
}
