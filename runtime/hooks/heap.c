/* libinstprof-heap.so: notes each call of the malloc family, and passes it on to the allocator
 * that the program would have used. */
#include "hooks/heap.h"

#include <link.h>
#include <malloc.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

THREAD_LOCAL struct heap_thread heap_thread;
atomic_bool heap_recorded;

#define FOR_EACH_REAL(X)                                                                           \
	X(malloc)                                                                                  \
	X(free)                                                                                    \
	X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

#define DECLARE_REAL(name) __typeof__(name) *(name);
static struct {
	FOR_EACH_REAL(DECLARE_REAL)
} real;

struct code_range {
	uintptr_t start, size;
};

/* Written before the first allocation returns, and so before there is a second thread. */
static struct {
	bool looking, found;
	/* Other libraries are initialised before this one, and the program after it. */
	bool program_started;
	struct code_range loader, stream_buffers;
	/* Serves dlsym(), which may allocate while the real functions are being looked up. */
	alignas(max_align_t) char reserve[4096];
	size_t reserve_used;
} state;

static int find_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size, (void)unused;
	if (!module->dlpi_addr || module->dlpi_addr != getauxval(AT_BASE))
		return 0;
	for (const ElfW(Phdr) *part = module->dlpi_phdr;
	     part < module->dlpi_phdr + module->dlpi_phnum; part++)
		if (part->p_type == PT_LOAD && (part->p_flags & PF_X))
			state.loader = (struct code_range){module->dlpi_addr + part->p_vaddr,
			                                   part->p_memsz};
	return 1;
}

/* Only glibc has this function, which gives every stream its buffer. */
extern int _IO_file_doallocate(FILE *stream) __attribute__((weak)); // NOLINT: glibc's name.

static void find_keepers(void)
{
	Dl_info info;
	const ElfW(Sym) *symbol = NULL;
	dl_iterate_phdr(find_loader, NULL);
	if (_IO_file_doallocate &&
	    dladdr1(_IO_file_doallocate, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
		state.stream_buffers =
		        (struct code_range){(uintptr_t)_IO_file_doallocate, symbol->st_size};
}

/* False while the look-up itself is the caller. */
static __attribute__((noinline)) bool find_real_functions(void)
{
	if (state.looking)
		return false;
	state.looking = true;
#define FIND_REAL(name) real.name = next_definition(#name, NULL);
	FOR_EACH_REAL(FIND_REAL)
	state.found = true;
	find_keepers();
	return true;
}

static ALWAYS_INLINE bool ready(void)
{
	return __builtin_expect(state.found, 1) || find_real_functions();
}

static __attribute__((constructor)) void start(void)
{
	ready();
	state.program_started = true;
}

/* The block is zeroed, and is never reused. */
static void *take_from_reserve(size_t size)
{
	if (size >= sizeof(state.reserve) - state.reserve_used) {
		errno = ENOMEM;
		return NULL;
	}
	void *block = state.reserve + state.reserve_used;
	state.reserve_used += (size / alignof(max_align_t) + 1) * alignof(max_align_t);
	return block;
}

static ALWAYS_INLINE bool in_reserve(const void *block)
{
	return (uintptr_t)block - (uintptr_t)state.reserve < sizeof(state.reserve);
}

static ALWAYS_INLINE bool covers(struct code_range range, const void *address)
{
	return (uintptr_t)address - range.start < range.size;
}

static ALWAYS_INLINE void note_allocated(const void *block, size_t size, const void *caller)
{
	bool kept = covers(state.loader, caller) || covers(state.stream_buffers, caller);
	heap_thread.block = block;
	heap_thread.size = size;
	if (kept)
		heap_note(HEAP_ALLOCATED_KEPT, block, size);
	else
		heap_note(state.program_started ? HEAP_ALLOCATED : HEAP_ALLOCATED_EARLY, block,
		          size);
}

/* In an exported function: yields the block that `call` returns. */
#define ALLOCATE(size, call)                                                                       \
	({                                                                                         \
		bool nested = heap_thread.inside;                                                  \
		heap_thread.inside = true;                                                         \
		void *allocated = (call);                                                          \
		if (allocated && !nested)                                                          \
			note_allocated(allocated, size, __builtin_return_address(0));              \
		heap_thread.inside = nested;                                                       \
		allocated;                                                                         \
	})

EXPORTED void *malloc(size_t size)
{
	return ready() ? ALLOCATE(size, real.malloc(size)) : take_from_reserve(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes))
		bytes = SIZE_MAX;
	return ready() ? ALLOCATE(bytes, real.calloc(count, size)) : take_from_reserve(bytes);
}

EXPORTED void free(void *block)
{
	if (!block || in_reserve(block) || !ready())
		return;
	bool nested = heap_thread.inside;
	heap_thread.inside = true;
	if (!nested && block != heap_thread.freeing)
		heap_note(HEAP_FREEING, block, 0);
	real.free(block);
	heap_thread.inside = nested;
}

static void *move_from_reserve(const char *old, size_t size)
{
	size_t most = (size_t)(state.reserve + sizeof(state.reserve) - old);
	void *block = malloc(size);
	return block ? memmove(block, old, size < most ? size : most) : NULL;
}

static ALWAYS_INLINE void *reallocate(void *old, size_t size)
{
	if (in_reserve(old))
		return move_from_reserve(old, size);
	if (!ready())
		return take_from_reserve(size);
	bool noted = old && !heap_thread.inside;
	if (noted)
		heap_note(HEAP_FREEING, old, 0);
	void *block = ALLOCATE(size, real.realloc(old, size));
	/* With a size of 0, NULL means that the block was freed. */
	if (noted && !block && size)
		heap_note(HEAP_NOT_FREED, old, 0);
	return block;
}

EXPORTED void *realloc(void *old, size_t size)
{
	return reallocate(old, size);
}

EXPORTED void *reallocarray(void *old, size_t count, size_t size)
{
	size_t bytes;
	if (!__builtin_mul_overflow(count, size, &bytes))
		return reallocate(old, bytes);
	errno = ENOMEM;
	return NULL;
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	int error = ENOMEM;
	if (ready())
		(void)ALLOCATE(size, (error = real.posix_memalign(block, alignment, size))
		                             ? NULL
		                             : *block);
	return error;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return ready() ? ALLOCATE(size, real.aligned_alloc(alignment, size)) : NULL;
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return ready() ? ALLOCATE(size, real.memalign(alignment, size)) : NULL;
}

EXPORTED void *valloc(size_t size)
{
	return ready() ? ALLOCATE(size, real.valloc(size)) : NULL;
}

EXPORTED void *pvalloc(size_t size)
{
	return ready() ? ALLOCATE(size, real.pvalloc(size)) : NULL;
}
