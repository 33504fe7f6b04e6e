/* Inline functions with no out-of-line copy: fortified libc wrappers, vector
 * intrinsics and the program's own. Passing their address to a hook cannot link. */
#include <stdio.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define NOINLINE __attribute__((noinline))
static volatile long sink;

extern inline __attribute__((gnu_inline, always_inline)) int doubled(int n)
{
#ifdef __SSE2__
	__m128i lanes = _mm_set1_epi32(n);
	return _mm_cvtsi128_si32(_mm_add_epi32(lanes, lanes));
#else
	return n + n;
#endif
}

inline __attribute__((always_inline)) int next(int n)
{
	return n + 1;
}

NOINLINE static void store(int value)
{
	sink += value;
}

NOINLINE static void kernel(int n)
{
	int copy;
	memcpy(&copy, &n, sizeof copy);
	store(next(doubled(copy)));
	sink++;
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		kernel(i);
	printf("%ld\n", sink);
	return 0;
}
