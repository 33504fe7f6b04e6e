/* errno and floating-point values cross the hooks on every call, including a
 * thread's very first hook and those that have to switch buffers. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long damaged;

NOINLINE static void expect(int code)
{
	damaged += errno != code;
}

NOINLINE static double fail(int code, double a, double b)
{
	errno = code;
	return a * b;
}

NOINLINE static void probe(void)
{
	for (int i = 0; i < 300000; i++) {
		int code = 1000 + i % 7;
		damaged += fail(code, i, 0.5) != i * 0.5;
		expect(code);
	}
}

__attribute__((no_instrument_function)) static void *plain_entry(void *arg)
{
	errno = 4321;
	expect(4321);
	probe();
	return arg;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, plain_entry, NULL);
	pthread_join(thread, NULL);
	printf("%ld\n", damaged);
	return 0;
}
