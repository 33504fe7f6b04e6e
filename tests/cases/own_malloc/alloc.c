/* A bump allocator that aborts if one thread enters it twice. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
enum {
	HEADER = 16
};
static _Alignas(HEADER) char arena[256 << 20];
static _Atomic size_t used, freed;
static _Thread_local volatile int busy;

NOINLINE static void *carve(size_t size)
{
	size_t span = HEADER + (size + HEADER - 1) / HEADER * HEADER;
	size_t end = atomic_fetch_add(&used, span) + span;
	if (size > sizeof arena || end > sizeof arena)
		return NULL;
	memcpy(arena + end - span, &size, sizeof size);
	return arena + end - span + HEADER;
}

NOINLINE void *malloc(size_t size)
{
	if (busy++)
		abort();
	void *block = carve(size);
	busy--;
	return block;
}

NOINLINE void free(void *block)
{
	freed += block != NULL;
}

/* Memory is never reused, so it is still zero. */
void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	void *block = malloc(size);
	if (old && block) {
		size_t old_size;
		memcpy(&old_size, (char *)old - HEADER, sizeof old_size);
		memcpy(block, old, old_size < size ? old_size : size);
	}
	return block;
}
