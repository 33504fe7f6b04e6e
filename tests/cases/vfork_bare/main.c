/* Children of vfork that make no call of their own before they exit. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void reap(pid_t pid)
{
	int status = 0;
	waitpid(pid, &status, 0);
	sink += WEXITSTATUS(status);
}

NOINLINE static void launch(void)
{
	pid_t pid = vfork();
	if (pid == 0)
		_exit(3);
	reap(pid);
	sink++;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		launch();
	printf("%ld\n", sink);
	return 0;
}
