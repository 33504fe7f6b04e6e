/* Direct and mutual recursion: a function that is on the stack many times
 * must have each moment counted once in its inclusive time. */
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void nap(void)
{
	usleep(50000);
	sink++;
}

NOINLINE static void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		nap();
	sink++;
}

static void pong(int left);

NOINLINE static void ping(int left)
{
	pong(left);
	sink++;
}

NOINLINE static void pong(int left)
{
	if (left > 1)
		ping(left - 1);
	else
		nap();
	sink++;
}

int main(void)
{
	descend(60);
	ping(60);
	printf("%ld\n", sink);
	return 0;
}
