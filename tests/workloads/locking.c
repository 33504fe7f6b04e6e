/* Times uncontended locks against empty probed calls, in one run and in turn.
 * Prints the CPU nanoseconds of a call, a static mutex, a mutex on the heap, and one of many. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	TURNS = 20,
	PER_TURN = 100000,
	MANY = 1024
};

static pthread_mutex_t named = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static void empty(void)
{
	__asm__ volatile("");
}

static double now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_calls(void)
{
	double start = now_ns();
	for (int i = 0; i < PER_TURN; i++)
		empty();
	return now_ns() - start;
}

static double time_locks(pthread_mutex_t *mutexes, int count)
{
	double start = now_ns();
	for (int i = 0; i < PER_TURN; i++) {
		pthread_mutex_t *mutex = &mutexes[i & (count - 1)];
		pthread_mutex_lock(mutex);
		pthread_mutex_unlock(mutex);
	}
	return now_ns() - start;
}

static void *measure(void *unnamed)
{
	double calls = 0, named_locks = 0, unnamed_locks = 0, many_locks = 0;
	double count = TURNS * PER_TURN;
	for (int turn = 0; turn < TURNS; turn++) {
		calls += time_calls();
		named_locks += time_locks(&named, 1);
		unnamed_locks += time_locks(unnamed, 1);
		many_locks += time_locks(unnamed, MANY);
	}
	printf("%f %f %f %f\n", calls / count, named_locks / count, unnamed_locks / count,
	       many_locks / count);
	return NULL;
}

int main(void)
{
	/* In a thread, since libc skips the atomic instructions while there is only one. */
	pthread_t thread;
	pthread_mutex_t *unnamed = malloc(MANY * sizeof(*unnamed));
	for (int i = 0; i < MANY; i++)
		pthread_mutex_init(&unnamed[i], NULL);
	pthread_create(&thread, NULL, measure, unnamed);
	pthread_join(thread, NULL);
	free(unnamed);
	return 0;
}
