#include "system/memory.h"

#include <sys/mman.h>

#include "system/kernel.h"

enum {
	/* About the kernel's own limit. A mapping beyond it is only never given back. */
	MAX_ROWS = 1 << 16
};

static struct memory_row rows[MAX_ROWS];
static _Atomic size_t rows_used;

static void add_row(uintptr_t start, size_t size)
{
	for (size_t i = 0; i < MAX_ROWS; i++) {
		if (rows[i].start ||
		    !atomic_compare_exchange_strong(&rows[i].start, &(uintptr_t){0}, start))
			continue;
		rows[i].size = size;
		for (size_t used = rows_used;
		     used <= i && !atomic_compare_exchange_weak(&rows_used, &used, i + 1);)
			continue;
		return;
	}
}

void *memory_map_as(void *hint, size_t size, int protection, int flags, int fd, uint64_t offset)
{
	long start = system_call(SYS_mmap, hint, size, protection, flags, fd, offset);
	if (start == -1)
		return NULL;
	add_row(start, size);
	return (void *)start;
}

void *memory_map(int fd, uint64_t offset, size_t size)
{
	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
	return memory_map_as(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);
}

void *memory_keep(void *start)
{
	for (size_t i = start ? rows_used : 0; i--;)
		if (rows[i].start == (uintptr_t)start) {
			/* First, so that a fork never sees a row's new start with its old size. */
			rows[i].size = 0;
			rows[i].start = 0;
			break;
		}
	return start;
}

void *memory_map_at(void *start, size_t size, int protection)
{
	void *got = memory_map_as(start, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (got == start)
		return got;
	memory_unmap(got, size);
	return NULL;
}

void memory_unmap(void *start, size_t size)
{
	if (start)
		kernel_call(SYS_munmap, memory_keep(start), size);
}

void memory_unmap_all(void)
{
	for (; rows_used; rows_used--)
		memory_unmap((void *)rows[rows_used - 1].start, rows[rows_used - 1].size);
}

const struct memory_row *memory_list(size_t *count)
{
	*count = rows_used;
	return rows;
}
