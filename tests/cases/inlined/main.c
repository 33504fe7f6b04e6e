/* Inlined functions keep their hooks but share their caller's stack frame and
 * return address. They are reported as the calls that the source makes. */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
static volatile long sink;

NOINLINE static void leaf(void)
{
	sink++;
}
INLINE void inner(void)
{
	leaf();
	sink++;
}
INLINE void outer(void)
{
	inner();
	inner();
}
INLINE void sibling(void)
{
	sink++;
}

NOINLINE static void host(void)
{
	outer();
	sibling();
	leaf();
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		host();
	printf("%ld\n", sink);
	return 0;
}
