/* An ifunc resolver runs while the program is still being relocated, before any constructor. */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void chosen(void)
{
	sink++;
}
NOINLINE static int is_supported(void)
{
	return sink == 0;
}
__attribute__((used)) static void (*resolve(void))(void)
{
	return is_supported() ? chosen : NULL;
}
static void dispatched(void) __attribute__((ifunc("resolve")));

int main(void)
{
	for (int i = 0; i < 100; i++)
		dispatched();
	printf("%ld\n", sink);
	return 0;
}
