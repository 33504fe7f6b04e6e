/* Calls in tail position, which an optimizer would turn into jumps, keep their true caller. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE long last(long n)
{
	return sink += n;
}
NOINLINE long second(long n)
{
	return last(n + 1);
}
NOINLINE long first(long n)
{
	return second(n + 1);
}
static long (*volatile target)(long) = last;
NOINLINE long by_pointer(long n)
{
	return target(n);
}
NOINLINE long into_libc(const char *text)
{
	return strtol(text, NULL, 10);
}
NOINLINE long is_odd(long n);
NOINLINE long is_even(long n)
{
	sink++;
	return n ? is_odd(n - 1) : 1;
}
NOINLINE long is_odd(long n)
{
	sink++;
	return n ? is_even(n - 1) : 0;
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		first(i);
		by_pointer(into_libc("7"));
	}
	long even = is_even(sink % 2 + 1000);
	printf("%ld %ld\n", even, sink);
	return 0;
}
