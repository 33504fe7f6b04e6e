/* Objects with source probes, optimized probes and none call each other, and a longjmp crosses
 * all three. part.c is compiled once for each kind. */
#include <setjmp.h>
#include <stdio.h>

jmp_buf landing;
volatile long sink;
void source(int depth, int jump);

__attribute__((noinline)) static void after(void)
{
	sink++;
}

__attribute__((noinline)) static void guarded(int jump)
{
	if (!setjmp(landing))
		source(8, jump);
	after();
	sink++;
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		guarded(i % 2);
	printf("%ld\n", sink);
	return 0;
}
