/* One slow request in a million. The mean hides it, and a sampler would not say which it was;
 * instprof_tag() labels each call so that `instprof slowest` can. */
#include <instprof.h>
#include <stdio.h>
#include <unistd.h>

enum {
	REQUESTS = 1000000,
	CACHE_SIZE = 765432
};

static int cached;

static void flush_cache(void)
{
	usleep(500000); /* Stands for a slow disk. */
	cached = 0;
}

static void remember(void)
{
	if (cached == CACHE_SIZE)
		flush_cache();
	cached++;
}

static void handle_request(const char *path)
{
	instprof_tag(path);
	remember();
}

int main(void)
{
	for (int number = 0; number < REQUESTS; number++) {
		char path[32];
		snprintf(path, sizeof(path), "/item/%d", number);
		handle_request(path);
	}
	printf("served %d requests\n", REQUESTS);
	return 0;
}
