/* The program closes every descriptor above 2 and opens files of its own that
 * reuse the numbers. Nothing may be lost, and nothing written to those files. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
enum {
	FILES = 16
};
static volatile long sink;

NOINLINE static void leaf(void)
{
	sink++;
}

NOINLINE static void work(int rounds)
{
	for (int i = 0; i < rounds; i++)
		leaf();
	sink++;
}

int main(void)
{
	int fds[FILES], untouched = 0;
	work(1000);
	closefrom(3);
	for (int i = 0; i < FILES; i++) {
		char name[32];
		snprintf(name, sizeof name, "own%d.txt", i);
		fds[i] = open(name, O_RDWR | O_CREAT | O_TRUNC, 0666);
	}
	work(1000000);
	for (int i = 0; i < FILES; i++) {
		struct stat info;
		untouched += fstat(fds[i], &info) == 0 && info.st_size == 0;
	}
	printf("%d\n", untouched);
	return 0;
}
