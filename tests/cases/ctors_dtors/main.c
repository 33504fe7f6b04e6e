/* Instrumented code runs before main and after it, in the program and in a
 * shared library, including at the earliest and latest priority allowed. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

long lib_touch(void);

NOINLINE static void touch(void)
{
	sink++;
}
NOINLINE static void at_exit(void)
{
	touch();
	sink++;
}
NOINLINE __attribute__((constructor(101))) static void early(void)
{
	touch();
	sink++;
}
NOINLINE __attribute__((destructor(101))) static void late(void)
{
	touch();
	sink++;
}

int main(void)
{
	atexit(at_exit);
	printf("%ld %ld\n", sink, lib_touch());
	return 0;
}
