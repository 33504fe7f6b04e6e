/* pthread_exit and pthread_cancel end a thread from deep inside its stack.
 * Cleanup handlers run on the way out, and the open frames end with the thread. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static _Atomic long sink;
static sem_t blocked;

NOINLINE static void cleanup(void *arg)
{
	(void)arg;
	sink++;
}
NOINLINE static void quit(void)
{
	if (++sink)
		pthread_exit(NULL);
}
NOINLINE static void linger(void)
{
	usleep(600000);
	sink++;
}

NOINLINE static void block(void)
{
	sem_post(&blocked);
	while (++sink)
		pause();
}

NOINLINE static void task(int wait_for_cancel)
{
	if (wait_for_cancel)
		block();
	else
		quit();
	sink++;
}

NOINLINE static void *worker(void *wait_for_cancel)
{
	pthread_cleanup_push(cleanup, NULL);
	task(wait_for_cancel != NULL);
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	pthread_t thread;
	void *result;
	sem_init(&blocked, 0, 0);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, worker, &blocked);
	sem_wait(&blocked);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	linger();
	printf("%ld %d\n", (long)sink, result == PTHREAD_CANCELED);
	return 0;
}
