/* OpenMP runs loop bodies in compiler-made functions on pool threads that the
 * program never creates or joins, and that may still be alive at exit. */
#include <omp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static _Thread_local volatile long sink;

NOINLINE static long weight(long i)
{
	sink++;
	return i % 10;
}
NOINLINE static long cell(long i)
{
	return weight(i) + weight(i + 1);
}
NOINLINE static void after(void)
{
	sink++;
}

NOINLINE static long sweep(void)
{
	long total = 0;
#pragma omp parallel for num_threads(4) schedule(static) reduction(+ : total)
	for (long i = 0; i < 4000; i++)
		total += cell(i);
	after();
	return total;
}

int main(void)
{
	long total = 0;
	omp_set_dynamic(0);
	for (int i = 0; i < 3; i++)
		total += sweep();
	printf("%ld\n", total);
	return 0;
}
