/* exec discards the process image without running exit handlers. One attempt
 * fails first; the second passes an environment of the program's own. */
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void first_work(void)
{
	sink++;
}

NOINLINE static void replace(char *path)
{
	char *args[] = {path, NULL}, *env[] = {"STAGE=second", NULL};
	execve(path, args, env);
	sink++;
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		first_work();
	replace("./missing");
	for (int i = 0; i < 20; i++)
		first_work();
	replace("./second");
	return 1;
}
