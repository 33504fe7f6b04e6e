/* A fully static program has no dynamic loader: nothing can be preloaded and
 * dlsym finds no next definition of a libc function. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static _Atomic long sink;
static jmp_buf recover;

NOINLINE static void leaf(void)
{
	sink++;
}
NOINLINE static void bail(void)
{
	if (++sink)
		longjmp(recover, 1);
}

NOINLINE static void *worker(void *arg)
{
	for (int i = 0; i < 500; i++)
		leaf();
	return arg;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	if (setjmp(recover) == 0)
		bail();
	leaf();
	printf("%ld\n", (long)sink);
	return 0;
}
