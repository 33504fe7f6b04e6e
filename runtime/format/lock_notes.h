/* The payload of a lock note.
 *
 * A thread notes an acquisition after it has happened and a release before it happens, so in time
 * order the holds of one lock never overlap. */
#pragma once
#include <stdint.h>

#include "format/event.h"

enum {
	NOTE_LOCK = NOTE_FIRST_LOCK,
	/* The same, for an acquisition that the thread also puts in its slot, lock_slot_of(). */
	NOTE_LOCK_TO_SLOT,
	/* Kinds from NOTE_FIRST_SHORT_LOCK on have no payload. There are two for each slot: the
	 * first repeats its acquisition, and the second releases its lock. */
	LOCK_SLOT_BITS = 6,
	LOCK_SLOTS = 1 << LOCK_SLOT_BITS,
};

static inline bool is_lock_note(unsigned kind)
{
	return kind == NOTE_LOCK || kind == NOTE_LOCK_TO_SLOT || kind >= NOTE_FIRST_SHORT_LOCK;
}

enum lock_kind {
	LOCK_MUTEX,
	LOCK_RWLOCK,
	LOCK_SPIN,
	LOCK_CONDITION,
	LOCK_SEMAPHORE,
	LOCK_BARRIER,
	LOCK_JOIN,   /* Its address is the pthread_t that is waited for. */
	LOCK_CUSTOM, /* Marked through instprof.h. */
	LOCK_KINDS
};

enum lock_action {
	LOCK_ACQUIRED, /* Also the end of a wait for a condition, a barrier or a thread. */
	LOCK_ACQUIRED_SHARED,
	LOCK_RELEASING,
	LOCK_WAITING,
	LOCK_TIMED_OUT,
	LOCK_WAIT_FAILED,
	LOCK_TRY_FAILED,
	LOCK_SIGNALING,
	LOCK_BROADCASTING,
	LOCK_FORGOTTEN, /* From here on the address is another lock's. */
	LOCK_PAUSED,    /* The thread's next uses of locks are not recorded. */
};

/* Every note has a subject. One that may be a lock's first has a name too, and a wait has all. */
enum lock_word {
	LOCK_WORD_SUBJECT,
	LOCK_WORD_NAME,
	LOCK_WORD_SELF,       /* The waiting thread's pthread_t. */
	LOCK_WORD_TIMEOUT_NS, /* Or LOCK_NO_TIMEOUT. */
	LOCK_WORD_MUTEX,      /* The address of the mutex that a condition releases. */
	LOCK_WORD_MUTEX_NAME,
	LOCK_WORDS
};

#define LOCK_NO_TIMEOUT UINT64_MAX

/* A subject is 5 bits of action, 3 of kind and 56 of address. The last two identify the lock. */
#define LOCK_KIND_SHIFT 56
#define LOCK_ACTION_SHIFT 59

static inline uint64_t lock_address_of(uint64_t subject)
{
	return subject & ((UINT64_C(1) << LOCK_KIND_SHIFT) - 1);
}

static inline uint64_t lock_identity_of(uint64_t subject)
{
	return subject & ((UINT64_C(1) << LOCK_ACTION_SHIFT) - 1);
}

static inline enum lock_kind lock_kind_of(uint64_t subject)
{
	return (enum lock_kind)(lock_identity_of(subject) >> LOCK_KIND_SHIFT);
}

static inline enum lock_action lock_action_of(uint64_t subject)
{
	return (enum lock_action)(subject >> LOCK_ACTION_SHIFT);
}

static inline uint64_t lock_subject(enum lock_action action, enum lock_kind kind, uint64_t address)
{
	return (uint64_t)action << LOCK_ACTION_SHIFT | (uint64_t)kind << LOCK_KIND_SHIFT |
	       lock_address_of(address);
}

/* Use its high bits. */
static inline uint64_t lock_hash(uint64_t subject)
{
	return lock_address_of(subject) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline unsigned lock_slot_of(uint64_t subject)
{
	return lock_hash(subject) >> (64 - LOCK_SLOT_BITS);
}

/* A name is one of two catalog ids, with 0 for the other: that of the lock itself, if it lies in a
 * module, or else that of a return address where it was used. */
static inline uint64_t lock_name(uint32_t variable, uint32_t site)
{
	return (uint64_t)variable << 32 | site;
}

static inline uint32_t lock_variable_of(uint64_t name)
{
	return (uint32_t)(name >> 32);
}

static inline uint32_t lock_site_of(uint64_t name)
{
	return (uint32_t)name;
}
