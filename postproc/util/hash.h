/* uthash, set to fail as the other allocations do. */
#pragma once
#include <stdint.h>

#include "util/memory.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* For the _BYHASHVALUE macros, since it is quicker than uthash's own for a key of two numbers. */
static inline unsigned hash_pair(uint64_t a, uint64_t b)
{
	return (a << 32 ^ b) * 0x9E3779B97F4A7C15U >> 32;
}
