/* 200000 live frames: more than any fixed-size shadow stack, 16-bit depth
 * field or recursive tree walk can hold. */
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void bottom(void)
{
	sink++;
}
NOINLINE static void after(void)
{
	sink++;
}

NOINLINE static void dive(int depth)
{
	if (depth > 1)
		dive(depth - 1);
	else
		bottom();
	sink++;
}

NOINLINE static void *diver(void *arg)
{
	dive(200000);
	after();
	return arg;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 64 << 20);
	if (pthread_create(&thread, &attr, diver, NULL) != 0)
		return 1;
	pthread_join(thread, NULL);
	printf("%ld\n", sink);
	return 0;
}
