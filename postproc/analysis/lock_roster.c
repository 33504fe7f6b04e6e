#include "analysis/lock_roster.h"

#include "analysis/lock_tracker.h"
#include "util/cleanup.h"

struct lock_tracker *lock_tracker_create(void)
{
	return xcalloc(1, sizeof(struct lock_tracker));
}

static void thread_destroy(struct thread_state *thread)
{
	if (!thread)
		return;
	free(thread->wait.blames.items);
	free(thread->retake.blames.items);
	id_map_clear(&thread->counted_rows);
	free(thread);
}

void lock_tracker_destroy(struct lock_tracker *tracker)
{
	if (!tracker)
		return;
	for (struct lock_state *lock = tracker->locks, *next; lock; lock = next) {
		next = lock->hh.next;
		roster_remove_lock(tracker, lock);
	}
	for (size_t i = 0; i < tracker->threads.capacity; i++)
		thread_destroy(tracker->threads.items[i]);
	for (size_t i = 0; i < tracker->past_threads.count; i++)
		thread_destroy(tracker->past_threads.items[i]);
	ledger_clear(&tracker->ledger);
	free(tracker->threads.items);
	free(tracker->past_threads.items);
	free(tracker->latest_ns.items);
	free(tracker->results.locks);
	free(tracker->results.blocked);
	free(tracker);
}

static void place_thread(struct lock_tracker *tracker, struct thread_state *thread, bool is_past)
{
	ARRAY_RESERVE(tracker->threads, (size_t)thread->id + 1);
	*(is_past ? ARRAY_PUSH(tracker->past_threads) : &tracker->threads.items[thread->id]) =
	        thread;
}

struct thread_state *roster_add_thread(struct lock_tracker *tracker, uint32_t id, uint32_t process,
                                       bool is_past)
{
	struct thread_state *thread = xcalloc(1, sizeof(*thread));
	thread->id = id;
	thread->process = process;
	thread->serial = ++tracker->last_serial;
	thread->wait.thread = thread->retake.thread = thread;
	ARRAY_RESERVE(tracker->latest_ns, (size_t)process + 1);
	place_thread(tracker, thread, is_past);
	return thread;
}

static void keep_if_involved(struct lock_tracker *tracker, struct thread_state *past)
{
	if (past->holds || past->wait.lock)
		place_thread(tracker, past, true);
	else
		thread_destroy(past);
}

void roster_retire_thread(struct lock_tracker *tracker, uint32_t id)
{
	keep_if_involved(tracker, TAKE(tracker->threads.items[id]));
}

void lock_tracker_renumber(struct lock_tracker *tracker, const struct profile *profile,
                           const uint32_t *new_ids)
{
	for (size_t i = 0; i < tracker->past_threads.count; i++)
		tracker->past_threads.items[i]->id = new_ids[tracker->past_threads.items[i]->id];
	/* No id rises, so each thread moves to a place that has been dealt with. */
	for (size_t id = 0; id < tracker->threads.capacity; id++) {
		struct thread_state *thread = TAKE(tracker->threads.items[id]);
		if (!thread)
			continue;
		thread->id = new_ids[id];
		bool is_in_sum = !profile->threads[thread->id].tid;
		if (is_in_sum)
			keep_if_involved(tracker, thread);
		else
			place_thread(tracker, thread, false);
	}
}

static unsigned hash_of(uint32_t process, uint64_t subject)
{
	return (unsigned)(lock_hash(subject) >> 32) + process;
}

struct lock_state *roster_lock(const struct lock_tracker *tracker, uint32_t process,
                               uint64_t subject)
{
	struct lock_state *lock;
	const __typeof__(lock->key) key = {process, lock_identity_of(subject)};
	HASH_FIND_BYHASHVALUE(hh, tracker->locks, &key, sizeof(key), hash_of(process, subject),
	                      lock);
	return lock;
}

struct lock_state *roster_add_lock(struct lock_tracker *tracker, uint32_t process, uint64_t subject,
                                   struct lock_account *account)
{
	struct lock_state *lock = xcalloc(1, sizeof(*lock));
	lock->key.process = process;
	lock->key.identity = lock_identity_of(subject);
	lock->last_holder = PROFILE_NONE;
	lock->account = account;
	lock->last_use = ++tracker->last_use;
	HASH_ADD_BYHASHVALUE(hh, tracker->locks, key, sizeof(lock->key), hash_of(process, subject),
	                     lock);
	return lock;
}

void roster_remove_lock(struct lock_tracker *tracker, struct lock_state *lock)
{
	for (struct hold *hold = lock->holds, *next; hold; hold = next) {
		next = hold->next;
		hold_drop(hold);
	}
	HASH_DEL(tracker->locks, lock);
	free(lock);
}

static int by_last_use(const struct lock_state *a, const struct lock_state *b)
{
	return (a->last_use > b->last_use) - (a->last_use < b->last_use);
}

void roster_trim_locks(struct lock_tracker *tracker)
{
	enum {
		KEPT_LOCKS = 100000
	};
	if (HASH_COUNT(tracker->locks) <= KEPT_LOCKS)
		return;
	HASH_SORT(tracker->locks, by_last_use);
	for (struct lock_state *lock = tracker->locks, *next;
	     lock && HASH_COUNT(tracker->locks) > KEPT_LOCKS; lock = next) {
		next = lock->hh.next;
		if (!lock->holds && !lock->waits)
			roster_remove_lock(tracker, lock);
	}
}

static bool awaits_blame(const struct wait *wait)
{
	return wait->lock && wait->lock->holds && wait->lock->holds->since_ns < wait->left_ns;
}

void roster_tidy(struct lock_tracker *tracker)
{
	size_t count = tracker->past_threads.count;
	tracker->past_threads.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct thread_state *thread = tracker->past_threads.items[i];
		if (thread->wait.left_ns < tracker->latest_ns.items[thread->process] &&
		    !awaits_blame(&thread->wait) && !awaits_blame(&thread->retake))
			wait_end(&tracker->ledger, thread, thread->wait.left_ns, false);
		keep_if_involved(tracker, thread);
	}
}

static bool is_among(uint32_t process, uint32_t wanted)
{
	return wanted == PROFILE_NONE || process == wanted;
}

void roster_close(struct lock_tracker *tracker, const struct profile *profile, uint32_t process)
{
	for (size_t id = 0; id < tracker->threads.capacity; id++)
		if (tracker->threads.items[id] &&
		    is_among(tracker->threads.items[id]->process, process))
			roster_retire_thread(tracker, id);
	for (size_t i = 0; i < tracker->past_threads.count; i++) {
		struct thread_state *thread = tracker->past_threads.items[i];
		if (is_among(thread->process, process))
			wait_end(&tracker->ledger, thread,
			         profile->processes[thread->process].end_ns, false);
	}
	for (struct lock_state *lock = tracker->locks, *next; lock; lock = next) {
		next = lock->hh.next;
		if (!is_among(lock->key.process, process))
			continue;
		while (lock->holds)
			hold_end(lock->holds, lock->holds->node,
			         profile->processes[lock->key.process].end_ns);
		roster_remove_lock(tracker, lock);
	}
	roster_tidy(tracker);
}
