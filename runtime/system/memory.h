/* Memory from the kernel. Each mapping is listed, so that a recording that ends before its process
 * can give all of them back. Signal-safe; failures set errno. */
#pragma once
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Shared with the file, or private and zeroed when fd is -1. Returns NULL on failure. */
void *memory_map(int fd, uint64_t offset, size_t size);
/* The same with mmap()'s own arguments. `hint` may be passed over. */
void *memory_map_as(void *hint, size_t size, int protection, int flags, int fd, uint64_t offset);
/* Private memory at exactly that address. NULL if anything lies there. */
void *memory_map_at(void *start, size_t size, int protection);
/* Of a whole mapping. Accepts NULL, and keeps errno. */
void memory_unmap(void *start, size_t size);

/* Takes a mapping off the list, and returns it. Accepts NULL. */
void *memory_keep(void *start);
/* No other thread may use or make a listed mapping meanwhile. */
void memory_unmap_all(void);

struct memory_row {
	_Atomic uintptr_t start; /* 0 in a free row. */
	size_t size;
};

const struct memory_row *memory_list(size_t *count);
