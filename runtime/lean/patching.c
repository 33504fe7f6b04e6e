#include "lean/patching.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/modules.h"
#include "process/shelter.h"

static bool cannot_patch;

static bool set_writable(const volatile void *code, bool writable)
{
	uintptr_t page = (uintptr_t)code - (uintptr_t)code % process.page_bytes;
	int protection = PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0);
	if (!cannot_patch && syscall(SYS_mprotect, page, process.page_bytes, protection) != 0)
		cannot_patch = true;
	return !cannot_patch;
}

/* One byte changes, so another thread runs either instruction and never a mixture. */
void patch_exit(const void *probe, bool enabled)
{
	uint8_t value;
	volatile uint8_t *byte = cpu_call_switch(probe, enabled, &value);
	if (byte && *byte != value && set_writable(byte, true)) {
		*byte = value;
		set_writable(byte, false);
	}
}

#ifdef CPU_HAS_STUBS
#include "shortcut.h"

enum {
	ARENA_BYTES = 256 << 10,
	ARENA_TRIES = 64
};

/* Room for shortcuts near some code. Its first page holds only the mask that they all apply to the
 * address of the counters, and is wiped in a child as the gate is. */
struct arena {
	struct arena *next;
	char *start;
	size_t used;
};

static struct arena *arenas;

static void open_arena(const struct arena *arena)
{
	*(uint64_t *)arena->start = UINT64_MAX;
}

void shortcuts_reopen(void)
{
	for (const struct arena *arena = arenas; arena; arena = arena->next)
		open_arena(arena);
}

/* Below the module, since the heap grows above an executable. */
static char *map_below(uintptr_t module_start)
{
	uintptr_t step = module_start / (2 * ARENA_TRIES);
	step = step < SHORTCUT_REACH / (2 * ARENA_TRIES) ? step
	                                                 : SHORTCUT_REACH / (2 * ARENA_TRIES);
	for (uintptr_t try = 1; try <= ARENA_TRIES; try++) {
		uintptr_t wanted = (module_start - try * step) / ARENA_BYTES * ARENA_BYTES;
		long got = syscall(SYS_mmap, wanted, ARENA_BYTES, PROT_READ | PROT_WRITE,
		                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (got == (long)wanted)
			return (char *)got;
		if (got != -1)
			memory_unmap((void *)got, ARENA_BYTES);
	}
	return NULL;
}

static struct arena *arena_for(const struct module *module)
{
	struct arena *arena = arenas;
	while (arena && (arena->used == ARENA_BYTES || (uintptr_t)arena->start > module->start ||
	                 module->end - (uintptr_t)arena->start >= SHORTCUT_REACH))
		arena = arena->next;
	if (arena || module->end - module->start > SHORTCUT_REACH / 4)
		return arena;
	char *start = map_below(module->start);
	if (!start || !(arena = lasting_memory(sizeof(*arena))))
		return NULL;
	syscall(SYS_madvise, start, process.page_bytes, MADV_WIPEONFORK);
	*arena = (struct arena){arenas, start, process.page_bytes};
	open_arena(arena);
	return arenas = arena;
}

static void add_shortcut(void *argument)
{
	const struct call_pair *pair = argument;
	const struct module *module = module_holding(pair->probe);
	process_lock();
	struct arena *arena = module && !cannot_patch ? arena_for(module) : NULL;
	char *code = arena ? arena->start + arena->used : NULL;
	if (code && set_writable(code, true)) {
		arena->used += SHORTCUT_BYTES;
		shortcut_write(code, arena->start,
		               (char *)&self - (char *)__builtin_thread_pointer(),
		               pair->counter_offset, pair->function->address, pair->probe);
		set_writable(code, false);
		/* Nothing on the call's page changes but the call's target. */
		const char *last_byte = (const char *)pair->return_address - 1;
		if (set_writable(last_byte, true)) {
			shortcut_attach(pair->return_address, code);
			set_writable(last_byte, false);
		}
	}
	process_unlock();
}

void patch_shortcut(struct call_pair *pair)
{
	pair->tried_shortcut = true;
	if (pair->host && shortcut_fits(pair->return_address, pair->function->address, pair->probe))
		sheltered(add_shortcut, pair);
}
#else
void shortcuts_reopen(void)
{
}

void patch_shortcut(struct call_pair *pair)
{
	pair->tried_shortcut = true;
}
#endif
