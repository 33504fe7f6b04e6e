/* `crowd serial|live|forks MEMBERS CALLS`: threads one after another, threads that are all alive
 * at once, or child processes, each of which calls leaf() so many times. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static __thread volatile long sink;
static pthread_barrier_t all_done;
static long calls;

__attribute__((noinline)) static void leaf(void)
{
	sink++;
}

__attribute__((noinline)) static void *member(void *barrier)
{
	for (long i = 0; i < calls; i++)
		leaf();
	if (barrier)
		pthread_barrier_wait(barrier);
	return NULL;
}

static void run_threads(int count)
{
	pthread_t threads[count];
	pthread_barrier_init(&all_done, NULL, count);
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, member, &all_done))
			abort();
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&all_done);
}

static void run_child(void)
{
	int status;
	if (fork() == 0) {
		member(NULL);
		exit(0);
	}
	if (wait(&status) < 0 || status)
		abort();
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fprintf(stderr, "usage: crowd serial|live|forks MEMBERS CALLS\n");
		return 2;
	}
	int members = atoi(argv[2]);
	calls = atol(argv[3]);
	if (!strcmp(argv[1], "live"))
		run_threads(members);
	else if (!strcmp(argv[1], "serial"))
		while (members--)
			run_threads(1);
	else
		while (members--)
			run_child();
	return 0;
}
