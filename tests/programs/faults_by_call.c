/* Makes a known number of page faults in each call, some of them on a fiber. They are too few to
 * fill a ring of samples, so every one is seen. */
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	PAGES = 200,
	FIBER_STACK_BYTES = 1 << 16
};

static ucontext_t home, fiber;
static volatile char *next_page;
static size_t page_bytes;

void touch(int pages)
{
	for (; pages; pages--, next_page += page_bytes)
		*next_page = 1;
}

void load(int pages)
{
	touch(pages);
}

void inner(void)
{
	touch(6);
	swapcontext(&fiber, &home);
	touch(10);
}

void outer(void)
{
	touch(5);
	inner();
}

static void *map(size_t bytes, int flags)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
	                   -1, 0);
	if (pages == MAP_FAILED)
		abort();
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	return pages;
}

int main(void)
{
	static const int sizes[] = {0, 10, 50, 10, 20, 10};
	page_bytes = sysconf(_SC_PAGESIZE);
	next_page = map(PAGES * page_bytes, 0);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		load(sizes[i]);

	getcontext(&fiber);
	fiber.uc_stack.ss_sp = map(FIBER_STACK_BYTES, MAP_POPULATE);
	fiber.uc_stack.ss_size = FIBER_STACK_BYTES;
	fiber.uc_link = &home;
	makecontext(&fiber, outer, 0);
	swapcontext(&home, &fiber);
	touch(12);
	swapcontext(&home, &fiber);
	return 0;
}
