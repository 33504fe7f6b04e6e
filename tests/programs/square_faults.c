/* For each argument n, calls grid() with the size n. That makes n calls and n * n page faults. */
#include <instprof.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGES = 2000
};

static volatile char *next_page;
static size_t page_bytes;

void row(long pages)
{
	for (; pages; pages--, next_page += page_bytes)
		*next_page = 1;
}

void grid(long side)
{
	instprof_size(side);
	for (long i = 0; i < side; i++)
		row(side);
}

int main(int count, char **arguments)
{
	page_bytes = sysconf(_SC_PAGESIZE);
	void *pages = mmap(NULL, PAGES * page_bytes, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		abort();
	madvise(pages, PAGES * page_bytes, MADV_NOHUGEPAGE);
	next_page = pages;
	for (int i = 1; i < count; i++)
		grid(strtol(arguments[i], NULL, 10));
	return 0;
}
