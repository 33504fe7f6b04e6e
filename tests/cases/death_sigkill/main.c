/* SIGKILL cannot be caught: events survive only if they were already outside
 * the private memory of the process. */
#include <signal.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void leaf(void)
{
	sink++;
}

NOINLINE static void die(void)
{
	printf("%ld\n", sink);
	fflush(stdout);
	raise(SIGKILL);
}

NOINLINE static void doomed(void)
{
	die();
	sink++;
}

int main(void)
{
	for (int i = 0; i < 1000; i++)
		leaf();
	doomed();
	return 0;
}
