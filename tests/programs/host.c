/* Runs a case's main(), renamed case_main(), inside the surroundings that the arguments name,
 * outermost first: `host child thread handler`. With -DPLUGIN the case comes from libcase.so. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
enum {
	STACK_BYTES = 4 << 20,
	HOST_FAILED = 99
};
static char **layers;
static volatile int status = HOST_FAILED;
static sigset_t original_mask;

static void host_next_layer(void);

#ifdef PLUGIN
NOINLINE static void host_run_case(void)
{
	void *plugin = dlopen("./libcase.so", RTLD_LAZY);
	if (!plugin) {
		fprintf(stderr, "%s\n", dlerror());
		return;
	}
	status = ((int (*)(void))dlsym(plugin, "case_main"))();
	dlclose(plugin);
}
#else
int case_main(void);

NOINLINE static void host_run_case(void)
{
	status = case_main();
}
#endif

NOINLINE static void *host_thread(void *unused)
{
	pthread_sigmask(SIG_SETMASK, &original_mask, NULL);
	host_next_layer();
	return unused;
}

/* The waiting thread blocks signals, so that the case gets those sent to the process. */
NOINLINE static void host_in_thread(void)
{
	pthread_t thread;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original_mask);
	if (pthread_create(&thread, NULL, host_thread, NULL) == 0)
		pthread_join(thread, NULL);
}

NOINLINE static void host_handler(int sig)
{
	(void)sig;
	host_next_layer();
}

NOINLINE static void host_in_handler(int flags)
{
	if (flags & SA_ONSTACK)
		sigaltstack(&(stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = host_handler, .sa_flags = flags},
	          NULL);
	raise(SIGUSR2);
}

NOINLINE static void host_in_child(void)
{
	int result;
	pid_t pid = fork();
	if (pid == 0) {
		host_next_layer();
		exit(status);
	}
	if (waitpid(pid, &result, 0) == pid)
		status = WIFEXITED(result) ? WEXITSTATUS(result) : 128 + WTERMSIG(result);
}

NOINLINE static void host_in_fiber(void)
{
	ucontext_t home, fiber;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
	fiber.uc_link = &home;
	makecontext(&fiber, host_next_layer, 0);
	swapcontext(&home, &fiber);
}

NOINLINE static void host_next_layer(void)
{
	const char *layer = *++layers;
	if (!layer)
		host_run_case();
	else if (!strcmp(layer, "thread"))
		host_in_thread();
	else if (!strcmp(layer, "handler"))
		host_in_handler(0);
	else if (!strcmp(layer, "altstack"))
		host_in_handler(SA_ONSTACK);
	else if (!strcmp(layer, "child"))
		host_in_child();
	else if (!strcmp(layer, "fiber"))
		host_in_fiber();
}

int main(int argc, char **argv)
{
	(void)argc;
	layers = argv;
	host_next_layer();
	return status;
}
