/* Arguments and results of every register class pass through the probes unchanged, on their slow
 * paths too: a function's first call, a full ring, and a long gap before an entry or an exit. */
#include <complex.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define CHECK(condition) (wrong += !(condition))
enum {
	ROUNDS = 60000
};
typedef float floats __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(32)));
struct integers {
	long a, b;
};
struct reals {
	double a, b;
};
struct large {
	long values[5];
};
static long wrong;
static volatile int dawdle;

#define MAYBE_SLEEP() (dawdle ? usleep(200) : 0)

NOINLINE struct integers integer_pair(long a, long b, long c, long d, long e, long f, long g,
                                      long h, long i)
{
	MAYBE_SLEEP();
	return (struct integers){a + 2 * b + 3 * c + 4 * d, 5 * e + 6 * f + 7 * g + 8 * h + 9 * i};
}

NOINLINE struct reals real_pair(double a, double b, double c, double d, double e, double f,
                                double g, double h)
{
	MAYBE_SLEEP();
	return (struct reals){a + 2 * b + 3 * c + 4 * d, 5 * e + 6 * f + 7 * g + 8 * h};
}

NOINLINE struct large in_memory(long a)
{
	MAYBE_SLEEP();
	return (struct large){{a, 0, 0, 0, -a}};
}
NOINLINE floats vector(floats a, floats b)
{
	MAYBE_SLEEP();
	return a + b;
}
NOINLINE long double extended(long double a)
{
	MAYBE_SLEEP();
	return a + 0x1p-40L;
}
NOINLINE long double complex extended_pair(long double a)
{
	MAYBE_SLEEP();
	return a + 2 * a * I;
}

/* On x86-64 the caller says in %al how many vector registers it filled. */
NOINLINE double variadic(int count, ...)
{
	va_list list;
	double sum = 0;
	va_start(list, count);
	while (count--)
		sum += va_arg(list, double);
	va_end(list);
	return sum;
}

#ifdef __clang__
NOINLINE long with_static_chain(long a)
{
	return 3 * a;
}
#else
NOINLINE long with_static_chain(long a)
{
	volatile long outer = a;
	NOINLINE long nested(long b)
	{
		return outer + b;
	}
	return nested(a) + nested(0);
}
#endif

#ifdef __x86_64__
NOINLINE __attribute__((target("avx"))) doubles wide_vector(doubles a, doubles b)
{
	MAYBE_SLEEP();
	return a + b;
}

NOINLINE __attribute__((target("avx"))) void check_wide(double x)
{
	MAYBE_SLEEP();
	doubles sum = wide_vector((doubles){x, 1, x, 2}, (doubles){3, x, 4, x});
	CHECK(sum[0] == x + 3 && sum[1] == x + 1 && sum[2] == x + 4 && sum[3] == x + 2);
}
#endif

NOINLINE void check_all(long n)
{
	double x = (double)n;
	MAYBE_SLEEP();
	struct integers i = integer_pair(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8);
	CHECK(i.a == 10 * n + 20 && i.b == 35 * n + 220);
	MAYBE_SLEEP();
	struct reals r = real_pair(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7);
	CHECK(r.a == 10 * x + 20 && r.b == 26 * x + 148);
	CHECK(in_memory(n).values[4] == -n);
	MAYBE_SLEEP();
	floats v = vector((floats){n, 1, 2, n}, (floats){3, n, n, 4});
	CHECK(v[0] == x + 3 && v[1] == x + 1 && v[2] == x + 2 && v[3] == x + 4);
	CHECK(extended(n) - n == 0x1p-40L);
	CHECK(extended_pair(n) == n + 2 * n * I);
	MAYBE_SLEEP();
	CHECK(variadic(8, x, x, x, x, x, x, x, 0.5) == 7 * x + 0.5);
	CHECK(with_static_chain(n) == 3 * n);
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx"))
		check_wide(x);
#endif
}

int main(void)
{
	for (long n = 0; n < ROUNDS; n++) {
		dawdle = n % 10000 == 1;
		check_all(n);
	}
	printf("%ld\n", wrong);
	return 0;
}
