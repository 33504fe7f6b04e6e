/* exit is called from a nested frame while three threads are blocked and one
 * is still calling the hooks. Open frames last until the process ends. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
enum {
	THREADS = 3
};
static _Atomic long sink;
static sem_t parked;

NOINLINE static void job(void)
{
	sink++;
}
NOINLINE static int still_running(void)
{
	return sink != 0;
}

NOINLINE static void park(void)
{
	sem_post(&parked);
	while (sink)
		pause();
}

NOINLINE static void *worker(void *arg)
{
	for (int i = 0; i < 100; i++)
		job();
	park();
	return arg;
}

NOINLINE static void *poller(void *arg)
{
	sem_post(&parked);
	while (still_running())
		continue;
	return arg;
}

NOINLINE static void finish(void)
{
	pthread_t thread;
	usleep(50000);
	pthread_create(&thread, NULL, poller, NULL);
	sem_wait(&parked);
	printf("%ld\n", (long)sink);
	exit(0);
}

int main(void)
{
	pthread_t thread;
	sem_init(&parked, 0, 0);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, worker, NULL);
	for (int i = 0; i < THREADS; i++)
		sem_wait(&parked);
	finish();
}
