/* The payload of a heap note: a subject and, for an action that says so, a size.
 *
 * A thread notes an allocation after it has happened and a free before it happens, so in time
 * order an address never belongs to two blocks. That is why realloc takes two notes. */
#pragma once
#include <stdint.h>

#include "format/event.h"

#define NOTE_HEAP NOTE_FIRST_HEAP

enum heap_action {
	HEAP_ALLOCATED,       /* With a size. */
	HEAP_ALLOCATED_KEPT,  /* With a size. A system library may keep the block to the end. */
	HEAP_ALLOCATED_EARLY, /* With a size. Libraries are still being initialised. */
	HEAP_FREEING,
	HEAP_NOT_FREED, /* The thread's last HEAP_FREEING belonged to a realloc that failed. */
	HEAP_REQUESTED, /* With a size: what operator new was asked for, and rounded up. */
};

enum heap_word {
	HEAP_WORD_SUBJECT,
	HEAP_WORD_SIZE,
	HEAP_WORDS
};

/* A subject is 8 bits of action and 56 of address. */
#define HEAP_ACTION_SHIFT 56

static inline uint64_t heap_address_of(uint64_t subject)
{
	return subject & ((UINT64_C(1) << HEAP_ACTION_SHIFT) - 1);
}

static inline enum heap_action heap_action_of(uint64_t subject)
{
	return (enum heap_action)(subject >> HEAP_ACTION_SHIFT);
}

static inline uint64_t heap_subject(enum heap_action action, uint64_t address)
{
	return (uint64_t)action << HEAP_ACTION_SHIFT | heap_address_of(address);
}
