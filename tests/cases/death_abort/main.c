/* abort ends the process with three frames open. The profile must survive and
 * the process must still die of the same signal. */
#include <stdio.h>
#include <stdlib.h>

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
	abort();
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
