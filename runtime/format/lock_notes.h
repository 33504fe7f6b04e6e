/* The payload of a lock note.
 *
 * A thread notes an acquisition after it has happened and a release before it happens, so in time
 * order the holds of one lock never overlap. */
#pragma once
#include <stdint.h>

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
