/* Baseline in a position-independent executable: direct calls, calls through
 * a pointer, callbacks from libc, and inclusive against exclusive time. */
#include <search.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void bump(void)
{
	sink++;
}
NOINLINE static void once(void)
{
	bump();
	sink++;
}
NOINLINE static void twice(void)
{
	bump();
	bump();
	sink++;
}

NOINLINE static int differs(const void *a, const void *b)
{
	sink++;
	return *(const int *)a != *(const int *)b;
}

NOINLINE static void lookup(void)
{
	int table[] = {2, 3, 5, 7, 11, 13, 17}, key = 11;
	size_t count = sizeof table / sizeof *table;
	sink += lfind(&key, table, &count, sizeof key, differs) != NULL;
}

NOINLINE static void sleeper(void)
{
	usleep(500000);
	sink++;
}
NOINLINE static void dozer(void)
{
	usleep(40000);
	sleeper();
	sink++;
}

int main(void)
{
	void (*volatile pick[])(void) = {once, twice};
	for (int i = 0; i < 1000; i++)
		pick[i % 4 == 0]();
	lookup();
	dozer();
	printf("%ld\n", sink);
	return 0;
}
