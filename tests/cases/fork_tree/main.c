/* fork copies buffered events and open frames. The copies must not be counted
 * again, and the children return through frames that they never entered. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void before(void)
{
	sink++;
}
NOINLINE static void in_child(void)
{
	sink++;
}
NOINLINE static void in_both(void)
{
	sink++;
}
NOINLINE static void wind_up(void)
{
	sink++;
}

NOINLINE static pid_t split(void)
{
	pid_t pid = fork();
	for (int i = 0; pid == 0 && i < 10; i++)
		in_child();
	return pid;
}

NOINLINE static pid_t launch(void)
{
	pid_t pid = split();
	in_both();
	return pid;
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		before();
	pid_t first = launch(), second = launch();
	int status, failed = 0;
	while (wait(&status) > 0)
		failed |= status != 0;
	wind_up();
	if (first > 0 && second > 0)
		printf("%ld\n", sink);
	return failed;
}
