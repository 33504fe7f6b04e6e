/* A daemon forks twice, calls setsid and changes directory before it
 * does its work. The first process adopts it and waits for it to finish. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void request(void)
{
	sink++;
}

NOINLINE static int detach(void)
{
	if (fork() != 0)
		return 0;
	setsid();
	if (fork() != 0)
		_exit(0);
	mkdir("spool", 0777);
	if (chdir("spool") != 0)
		_exit(1);
	return 1;
}

NOINLINE static void serve(void)
{
	for (int i = 0; i < 100000; i++)
		request();
	sink++;
}

int main(void)
{
	int status, clean_exits = 0;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (detach()) {
		serve();
		return 0;
	}
	while (wait(&status) > 0)
		clean_exits += status == 0;
	printf("%d\n", clean_exits);
	return 0;
}
