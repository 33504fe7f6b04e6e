/* Recursion against memoisation: the same answer from 2,692,537 calls and from 59. */
#include <stdio.h>

#define N 30

static long fib_naive(int n)
{
	return n < 2 ? n : fib_naive(n - 1) + fib_naive(n - 2);
}

static long fib_memo(int n)
{
	static long known[N + 1];
	if (n < 2)
		return n;
	if (!known[n])
		known[n] = fib_memo(n - 1) + fib_memo(n - 2);
	return known[n];
}

int main(void)
{
	printf("fib(%d) = %ld = %ld\n", N, fib_naive(N), fib_memo(N));
	return 0;
}
