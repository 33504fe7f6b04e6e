/* Link-time optimisation generates code in the link step, after symbols have
 * been resolved, and may make functions local, clone them or rename them. */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

long scale(long value, long factor);

NOINLINE static long accumulate(int count)
{
	long total = 0;
	for (int i = 0; i < count; i++)
		total += scale(i, 3);
	return total;
}

int main(void)
{
	printf("%ld\n", accumulate(200));
	return 0;
}
