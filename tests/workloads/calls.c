/* The cost of one probed call: `calls N [THREADS]` makes N calls on each thread,
 * three of leaf() for each of mid(). */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	MAX_THREADS = 256
};
static __thread volatile unsigned sink;
static unsigned long rounds;

__attribute__((noinline)) void leaf(unsigned i)
{
	sink += i;
}

__attribute__((noinline)) void mid(unsigned i)
{
	leaf(i);
	leaf(i + 1);
	leaf(i + 2);
	sink ^= i;
}

static void *work(void *unused)
{
	for (unsigned long i = 0; i < rounds; i++)
		mid((unsigned)i);
	return unused;
}

int main(int argc, char **argv)
{
	int threads = argc > 2 ? atoi(argv[2]) : 1;
	if (argc < 2 || threads < 1 || threads > MAX_THREADS) {
		fprintf(stderr, "usage: calls N [THREADS]\n");
		return 2;
	}
	rounds = strtoul(argv[1], NULL, 10) / 4;

	pthread_t ids[MAX_THREADS];
	for (int t = 1; t < threads; t++)
		pthread_create(&ids[t], NULL, work, NULL);
	work(NULL);
	for (int t = 1; t < threads; t++)
		pthread_join(ids[t], NULL);
	printf("%u\n", sink);
	return 0;
}
