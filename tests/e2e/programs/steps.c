/* Does the steps on its command line, each a word and a number, then prints "done". */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t signals_seen;
static long last_calls;
static pthread_barrier_t all_started;

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(99);
	}
}

static void leaf(void)
{
}

static void calls(long count)
{
	errno = EDOM;
	for (long i = 0; i < count; i++)
		leaf();
	check(errno == EDOM, "errno changed");
}

/* Says that it got here, then waits for a line. */
static void meet(long label)
{
	printf("at %ld pid %d\n", label, getpid());
	fflush(stdout);
	char byte = 0;
	while (byte != '\n' && TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) == 1)
		continue;
}

static void *thread_calls(void *count)
{
	calls((long)count);
	return NULL;
}

static void thread(long count)
{
	pthread_t id;
	check(pthread_create(&id, NULL, thread_calls, (void *)count) == 0, "thread");
	pthread_join(id, NULL);
}

static void *crowd_member(void *unused)
{
	calls(10);
	pthread_barrier_wait(&all_started);
	return unused;
}

static void crowd(long size)
{
	pthread_t *ids = calloc(size, sizeof(*ids));
	pthread_barrier_init(&all_started, NULL, size);
	for (long i = 0; i < size; i++)
		check(pthread_create(&ids[i], NULL, crowd_member, NULL) == 0, "thread");
	for (long i = 0; i < size; i++)
		pthread_join(ids[i], NULL);
	free(ids);
}

static void forks(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t pid = fork();
		if (pid == 0) {
			calls(10);
			_exit(0);
		}
		int status;
		check(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0, "child");
	}
}

/* The parent ends; the remaining steps run in its child. */
static void detach(long status)
{
	if (fork() != 0)
		exit(status);
	setsid();
}

static void on_signal(int number)
{
	(void)number;
	signals_seen++;
}

static void catch_signal(long number)
{
	sigaction(number, &(struct sigaction){.sa_handler = on_signal}, NULL);
}

/* Waits for a signal, then for a second one that should not come. */
static void count_signals(long linger_ms)
{
	while (!signals_seen)
		usleep(1000);
	usleep(linger_ms * 1000);
	printf("signals %d\n", signals_seen);
}

static void use_up_descriptors(long limit)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit});
	while (open("/dev/null", O_RDONLY) >= 0)
		continue;
}

static void limit_file_size(long bytes)
{
	check(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes}) == 0, "setrlimit");
}

static void become_user(long id)
{
	check(setgid(id) == 0 && setuid(id) == 0, "setuid");
}

static void end_with(long status)
{
	puts("done");
	exit(status);
}

static void call_at_end(long count)
{
	last_calls = count;
}

__attribute__((destructor)) static void make_last_calls(void)
{
	if (last_calls)
		calls(last_calls);
}

static void raise_signal(long number)
{
	raise(number);
}

static void tick(volatile long *tally)
{
	++*tally;
}

static void tock(volatile long *tally)
{
	++*tally;
}

static void *tock_forever(void *tally)
{
	for (;;)
		tock(tally);
	return NULL;
}

/* Two threads make calls until a signal is caught, and count them in the file `tally`. */
static void race(long label)
{
	int fd = open("tally", O_RDWR | O_CREAT | O_TRUNC, 0600);
	check(fd >= 0 && ftruncate(fd, 128) == 0, "tally");
	long *tally = mmap(NULL, 128, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	pthread_t id;
	check(pthread_create(&id, NULL, tock_forever, tally + 8) == 0, "thread");
	printf("at %ld pid %d\n", label, getpid());
	fflush(stdout);
	while (!signals_seen)
		tick(tally);
}

static const struct {
	const char *word;
	void (*run)(long);
} steps[] = {
        {"calls", calls},
        {"meet", meet},
        {"thread", thread},
        {"crowd", crowd},
        {"forks", forks},
        {"detach", detach},
        {"catch", catch_signal},
        {"count-signals", count_signals},
        {"no-descriptors", use_up_descriptors},
        {"file-size", limit_file_size},
        {"user", become_user},
        {"exit", end_with},
        {"at-end", call_at_end},
        {"raise", raise_signal},
        {"race", race},
        {NULL, NULL},
};

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		int step = 0;
		while (steps[step].word && strcmp(steps[step].word, argv[i]) != 0)
			step++;
		check(steps[step].word != NULL, argv[i]);
		steps[step].run(atol(argv[i + 1]));
	}
	end_with(0);
}
