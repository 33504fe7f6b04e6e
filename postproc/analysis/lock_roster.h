/* The threads and the locks that a tracker follows. Those that can do no more are dropped, so its
 * size does not depend on how many have come and gone. */
#pragma once
#include "analysis/lock_state.h"

typedef ARRAY(struct thread_state *) thread_states;

struct lock_tracker {
	struct lock_ledger ledger;
	struct lock_state *locks;
	/* By id, up to the capacity, which covers the ids of past threads too; may hold NULL. */
	thread_states threads;
	/* Those that have ended while they held or awaited a lock. Several may have one id. */
	thread_states past_threads;
	uint64_t last_serial, last_use;
	ARRAY(uint64_t) latest_ns; /* By process: the time of its last note. */
	struct lock_results results;
};

static inline struct thread_state *roster_thread(const struct lock_tracker *tracker, uint32_t id)
{
	return id < tracker->threads.capacity ? tracker->threads.items[id] : NULL;
}

struct thread_state *roster_add_thread(struct lock_tracker *tracker, uint32_t id, uint32_t process,
                                       bool is_past);
/* For a thread that will have no more notes. */
void roster_retire_thread(struct lock_tracker *tracker, uint32_t id);

/* NULL if it is not known. */
struct lock_state *roster_lock(const struct lock_tracker *tracker, uint32_t process,
                               uint64_t subject);
struct lock_state *roster_add_lock(struct lock_tracker *tracker, uint32_t process, uint64_t subject,
                                   struct lock_account *account);
/* Drops its holds. Nobody may be waiting for it. */
void roster_remove_lock(struct lock_tracker *tracker, struct lock_state *lock);
/* For a summary: a program may use locks at ever new addresses and destroy none. Forgets the free
 * locks that have been unused longest, past a fixed number. Their sums stay. */
void roster_trim_locks(struct lock_tracker *tracker);

/* Books the waits of past threads that nothing more can be blamed for, and drops the past threads
 * that are then left with nothing. */
void roster_tidy(struct lock_tracker *tracker);
/* Books the waits and holds of a process up to its end, and drops its threads and locks.
 * PROFILE_NONE stands for all. */
void roster_close(struct lock_tracker *tracker, const struct profile *profile, uint32_t process);
