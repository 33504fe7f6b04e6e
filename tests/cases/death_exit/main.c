/* _exit ends the process without running exit handlers or destructors, so
 * nothing gets a chance to flush buffered events. */
#include <stdio.h>
#include <unistd.h>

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
	_exit(3);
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
