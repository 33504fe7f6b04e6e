#include "patch/arena.h"

#include <sys/mman.h>

#include "process/gate.h"
#include "process/run.h"
#include "system/kernel.h"

enum {
	ARENA_BYTES = 256 << 10,
	/* On either side of a module, which leaves all within 2 GiB of one another. */
	REACH_BYTES = 768 << 20
};

/* Its first page holds only the mask, and is wiped in a child as the gate is. Its second
 * shows the launch's page. */
struct arena {
	struct arena *next;
	char *start;
	size_t used;
	const struct launch_page *launch;
};

static struct arena *_Atomic arenas;
PER_RECORDING(arenas);

void arenas_set_open(bool open)
{
	for (const struct arena *arena = arenas; arena; arena = arena->next)
		*(volatile uint64_t *)arena->start = open ? UINT64_MAX : 0;
}

static char *map_at(uintptr_t wanted, size_t size)
{
	return memory_map_at((void *)(wanted & -run.page_bytes), size, PROT_READ | PROT_EXEC);
}

/* Below the module if can be, since the heap grows above an executable; and as near as can be,
 * since processors predict near branches better. */
char *code_map_near(const struct module *module, size_t size)
{
	char *start = NULL;
	if (module->end - module->start > REACH_BYTES / 2)
		return NULL;
	for (uintptr_t distance = size;
	     !start && distance < REACH_BYTES && distance < module->start;
	     distance += ARENA_BYTES + distance / 8)
		start = map_at(module->start - distance, size);
	for (uintptr_t distance = REACH_BYTES; !start && distance > size + REACH_BYTES / 2;
	     distance -= ARENA_BYTES + size / 8)
		start = map_at(module->end + distance - size, size);
	return start;
}

static bool is_near(const struct module *module, const char *address)
{
	return (uintptr_t)address + REACH_BYTES >= module->start &&
	       (uintptr_t)address <= module->end + REACH_BYTES;
}

static struct arena *arena_for(const struct module *module)
{
	struct arena *arena = arenas;
	while (arena &&
	       (arena->used + run.page_bytes > ARENA_BYTES || !is_near(module, arena->start)))
		arena = arena->next;
	if (arena)
		return arena;
	char *start = code_map_near(module, ARENA_BYTES);
	if (!start ||
	    kernel_call(SYS_mprotect, start, run.page_bytes, PROT_READ | PROT_WRITE) != 0 ||
	    !(arena = lasting_memory(sizeof(*arena))))
		return NULL;
	kernel_call(SYS_madvise, start, run.page_bytes, MADV_WIPEONFORK);
	/* With no old size, this maps the same shared page a second time. */
	long launch = kernel_call(SYS_mremap, run.launch.page, 0, run.page_bytes,
	                          MREMAP_MAYMOVE | MREMAP_FIXED, start + run.page_bytes);
	*arena = (struct arena){arenas, start, 2 * run.page_bytes,
	                        kernel_failed(launch) ? NULL : (void *)launch};
	*(uint64_t *)start = UINT64_MAX;
	arenas = arena;
	return arena;
}

bool arena_take(const struct module *module, size_t size, struct arena_room *room)
{
	struct arena *arena =
	        module->end - module->start <= REACH_BYTES / 2 ? arena_for(module) : NULL;
	if (!arena)
		return false;
	size_t left_in_page = -arena->used % run.page_bytes;
	if (left_in_page < size)
		arena->used += left_in_page;
	*room = (struct arena_room){(uint8_t *)arena->start + arena->used, (void *)arena->start,
	                            arena->launch};
	arena->used += size;
	return true;
}
