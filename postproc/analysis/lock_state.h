/* Who holds and who waits for each lock at one moment of the replay. */
#pragma once
#include "analysis/lock_ledger.h"

#define NEVER UINT64_MAX

struct hold {
	struct lock_state *lock;
	struct thread_state *thread;
	uint32_t node;
	uint64_t depth; /* How often the thread has taken it. */
	uint64_t since_ns;
	bool shared, selected;
	uint32_t longest_call; /* The node of the longest call made during the hold. */
	uint64_t longest_call_ns;
	struct hold *prev, *next;   /* The lock's, oldest first. */
	struct hold *newer, *older; /* The thread's, newest first. */
};

struct wait {
	struct lock_state *lock; /* NULL when there is no wait. */
	struct thread_state *thread;
	uint32_t node, depth;
	bool timed, selected;
	bool came_last; /* To a barrier, so nobody kept it waiting. */
	uint64_t since_ns;
	uint64_t left_ns; /* When it was left by cancellation or a jump, or NEVER. */
	uint32_t waker;   /* The node that signalled it, or PROFILE_NONE. */
	uint64_t blamed_until_ns;
	ARRAY(struct lock_wait) blames; /* One for each path that has held the lock meanwhile. */
	struct wait *prev, *next;       /* The lock's, oldest first. */
};

struct thread_state {
	uint32_t id, process;
	uint32_t place;  /* In a summary's section. */
	uint64_t serial; /* From 1. Unlike its id, it is never another thread's. */
	uint64_t handle; /* Its pthread_t. */
	struct wait wait;
	/* During a wait on a condition: the wait for its mutex, which starts with the signal. */
	struct wait retake;
	uint64_t deadline_ns;
	struct hold *holds;
	struct id_map counted_rows; /* The numbers of the rows of waits that have counted it. */
	uint64_t slots[LOCK_SLOTS][LOCK_WORD_NAME + 1];
};

struct lock_state {
	struct {
		uint64_t process, identity;
	} key;
	struct lock_account *account;
	struct hold *holds;
	struct wait *waits;
	uint32_t last_holder; /* A node, or PROFILE_NONE. */
	/* The serial of the thread whose hold was ended by the next one, and whose release may yet
	 * turn up; or 0. */
	uint64_t displaced;
	uint64_t last_use; /* Only its order counts. */
	UT_hash_handle hh;
};

/* Whether threads use it to tell each other of events, so that nobody can be said to hold it. */
static inline bool lock_state_signals(const struct lock_state *lock)
{
	const struct lock_account *account = lock->account;
	return account->lock.kind == LOCK_CONDITION || account->lock.kind == LOCK_BARRIER ||
	       (account->lock.kind == LOCK_SEMAPHORE &&
	        account->other_releases > account->own_releases);
}

/* Adds a copy to its lock and its thread. */
void hold_begin(const struct hold *fields);
/* Books the hold as the doing of the node `holder`, blames the lock's waits on it and frees it. */
void hold_end(struct hold *hold, uint32_t holder, uint64_t now_ns);
/* Frees a hold without booking it. */
void hold_drop(struct hold *hold);

/* Books the thread's wait, if it has one. One that ends without the lock is blamed on the present
 * holder. Of a wait on a condition, the part behind the mutex's holders is booked to the mutex. */
void wait_end(struct lock_ledger *ledger, struct thread_state *thread, uint64_t now_ns,
              bool got_it);
