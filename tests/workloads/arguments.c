/* The cost of keeping values: `arguments N literal` and `arguments N heap` make N calls of named()
 * with such a string, `arguments N shared` likewise after a second thread, and `arguments N
 * unnamed` makes them of unnamed(). */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile long sink;

__attribute__((noinline)) void named(int row, int column, long count, const char *text)
{
	sink += row + column + count + text[0];
}

__attribute__((noinline)) void unnamed(int row, int column, long count, const char *text)
{
	sink -= row + column + count + text[0];
}

static void *idle(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "usage: arguments N literal|heap|shared|unnamed\n");
		return 2;
	}
	long calls = strtol(argv[1], NULL, 10);
	bool is_named = strcmp(argv[2], "unnamed") != 0;
	const char *literal = "select 1 from people";
	char *copy = strdup(literal);
	bool is_shared = strcmp(argv[2], "shared") == 0;
	const char *text = is_shared || strcmp(argv[2], "heap") == 0 ? copy : literal;
	/* uftrace fails if a thread starts while the program ends. */
	pthread_t thread;
	if (is_shared && pthread_create(&thread, NULL, idle, NULL) == 0)
		pthread_join(thread, NULL);
	named(0, 0, 0, text);
	for (long i = 0; i < calls; i++)
		(is_named ? named : unnamed)((int)i, (int)i % 80, calls - i, text);
	free(copy);
	return 0;
}
