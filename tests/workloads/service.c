/* A server with a thread for each request, of which every tenth forks. Eight run at once.
 *
 * service REQUESTS
 *
 * At the end it prints the most memory that it has had, and that its parent has had, in kB. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	AT_ONCE = 8,
	FORK_EVERY = 10,
	FIELDS = 200,
	LOOKUPS = 120,
	CACHED = 256,
	KEY_BYTES = 24,
	BODY_BYTES = 512,
	PAUSE_US = 2000,
};

#define KEPT __attribute__((noipa))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static char *cache[CACHED];
static pthread_barrier_t batch;

KEPT static unsigned mix(unsigned hash, unsigned value)
{
	return hash * 31 + value;
}

KEPT static char *parse(long number)
{
	char *body = malloc(BODY_BYTES);
	unsigned hash = (unsigned)number;
	for (unsigned i = 0; i < FIELDS; i++)
		body[i] = (char)(hash = mix(hash, i));
	return body;
}

KEPT static char *look_up(long key)
{
	char *copy = calloc(1, KEY_BYTES);
	pthread_mutex_lock(&cache_lock);
	if (cache[key % CACHED])
		memcpy(copy, cache[key % CACHED], KEY_BYTES);
	pthread_mutex_unlock(&cache_lock);
	return copy;
}

KEPT static void remember(long number, char *body)
{
	pthread_mutex_lock(&cache_lock);
	char *old = cache[number % CACHED];
	cache[number % CACHED] = body;
	pthread_mutex_unlock(&cache_lock);
	free(old);
}

KEPT static void run_script(long number)
{
	pid_t child = fork();
	if (child == 0) {
		free(parse(number));
		_exit(0);
	}
	int status;
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		abort();
}

KEPT static void *serve(void *request)
{
	long number = (long)request;
	pthread_barrier_wait(&batch);
	for (long i = 0; i < LOOKUPS; i++)
		free(look_up(number + i));
	remember(number, parse(number));
	if (number % FORK_EVERY == 0)
		run_script(number);
	return NULL;
}

static long peak_kilobytes(pid_t pid)
{
	char line[256];
	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	FILE *status = fopen(line, "r");
	long kilobytes = 0;
	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, "VmHWM:", 6) == 0)
			kilobytes = strtol(line + 6, NULL, 10);
	if (status)
		fclose(status);
	return kilobytes;
}

int main(int argc, char **argv)
{
	long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	pthread_barrier_init(&batch, NULL, AT_ONCE);
	for (long first = 0; first + AT_ONCE <= requests; first += AT_ONCE) {
		pthread_t threads[AT_ONCE];
		for (long i = 0; i < AT_ONCE; i++)
			if (pthread_create(&threads[i], NULL, serve, (void *)(first + i)) != 0)
				abort();
		for (long i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
		usleep(PAUSE_US);
	}
	printf("%ld %ld\n", peak_kilobytes(getpid()), peak_kilobytes(getppid()));
	return 0;
}
