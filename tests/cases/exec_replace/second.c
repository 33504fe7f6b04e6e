/* The new image: same process id and same addresses, but other functions. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void second_work(void)
{
	sink++;
}

int main(void)
{
	for (int i = 0; i < 30; i++)
		second_work();
	printf("%s %ld\n", getenv("STAGE"), sink);
	return 0;
}
