/* The program resets SIGSEGV to its default action and then crashes, so a
 * crash handler installed at startup never runs. */
#include <signal.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static volatile int *volatile nowhere;

NOINLINE static void leaf(void)
{
	sink++;
}

NOINLINE static void die(void)
{
	printf("%ld\n", sink);
	fflush(stdout);
	signal(SIGSEGV, SIG_DFL);
	*nowhere = 1;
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
