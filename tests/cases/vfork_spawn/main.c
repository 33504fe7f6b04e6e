/* Three ways to start a child that run no fork handlers. The vfork child also
 * borrows its parent's memory and leaves a frame open when it calls exec. */
#define _GNU_SOURCE
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static char *args[] = {"./tool", NULL};

NOINLINE static void become_tool(void)
{
	execv(args[0], args);
	_exit(127);
}
NOINLINE static void clone_work(void)
{
	sink++;
}

NOINLINE static void reap(pid_t pid)
{
	int status = -1;
	waitpid(pid, &status, 0);
	sink += status == 0;
}

NOINLINE static void by_vfork(void)
{
	pid_t pid = vfork();
	if (pid == 0)
		become_tool();
	reap(pid);
}

NOINLINE static void by_spawn(void)
{
	pid_t pid;
	if (posix_spawn(&pid, args[0], NULL, NULL, args, environ) == 0)
		reap(pid);
}

NOINLINE static void by_clone(void)
{
	pid_t pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (pid == 0) {
		for (int i = 0; i < 40; i++)
			clone_work();
		_exit(0);
	}
	reap(pid);
}

int main(void)
{
	by_vfork();
	by_spawn();
	by_clone();
	printf("%ld\n", sink);
	return 0;
}
