/* Applies each lock note to the state of its lock and its thread. Notes may be missing (a pause,
 * lost events, a fork), so none is assumed to have its partner. */
#include "analysis/lock_tracker.h"

#include <utlist.h>

#include "analysis/deadlock.h"
#include "analysis/lock_roster.h"
#include "util/cleanup.h"

/* Only a thread's newest holds look for their longest call, which bounds the work for a call. */
#define WATCHED_HOLDS 4

/* A note, with what is needed to apply it. */
struct event {
	struct lock_tracker *tracker;
	const struct profile *profile;
	const struct replay_note *note;
	struct thread_state *thread;
	bool selected;
};

/* A lock that is new is added if the note has a name for it; otherwise the result is NULL. */
static struct lock_state *lock_of(const struct event *event, uint64_t subject,
                                  enum lock_word name_word)
{
	const struct replay_note *note = event->note;
	struct lock_state *lock = roster_lock(event->tracker, note->process, subject);
	if (lock)
		lock->last_use = ++event->tracker->last_use;
	if (lock || note->word_count <= name_word)
		return lock;

	struct lock_origin origin =
	        lock_origin_of(event->profile, note, lock_kind_of(subject), note->words[name_word]);
	struct lock_account *account =
	        ledger_account(&event->tracker->ledger, event->profile, &origin);
	account->lock.instances++;
	return roster_add_lock(event->tracker, note->process, subject, account);
}

static struct hold *own_hold(const struct lock_state *lock, const struct thread_state *thread)
{
	struct hold *hold = lock->holds;
	while (hold && hold->thread != thread)
		hold = hold->next;
	return hold;
}

static void take(const struct event *event, struct lock_state *lock, bool shared)
{
	const struct replay_note *note = event->note;
	struct hold *hold = own_hold(lock, event->thread);
	enum lock_kind kind = lock->account->lock.kind;
	if (hold && (shared || kind != LOCK_SPIN)) {
		hold->depth++;
		return;
	}
	/* Its holder died, or the release was lost or stamped a moment late. */
	while (lock->holds && !(shared && lock->holds->shared)) {
		lock->displaced = lock->holds->thread->serial;
		hold_end(lock->holds, lock->holds->node, note->time_ns);
	}
	hold_begin(&(struct hold){.lock = lock,
	                          .thread = event->thread,
	                          .node = note->node,
	                          .depth = 1,
	                          .since_ns = note->time_ns,
	                          .shared = shared,
	                          .selected = event->selected});
}

/* The call that spans a hold, so that helpers such as lock_table() do not get the blame. */
static uint32_t spanning_node(const struct profile *profile, uint32_t taken, uint32_t released)
{
	uint32_t node = taken;
	while (node != released) {
		/* A parent's id is below its children's. */
		if (node > released)
			node = profile->nodes[node].parent;
		else
			released = profile->nodes[released].parent;
	}
	return node == PROFILE_ROOT ? taken : node;
}

/* Marks the oldest waiter that nobody has woken yet, or all of them. */
static void wake(struct lock_state *lock, uint32_t waker, uint64_t now_ns, bool all)
{
	for (struct wait *wait = lock->waits; wait; wait = wait->next) {
		struct wait *retake = &wait->thread->retake;
		if (wait->waker != PROFILE_NONE || wait->left_ns < now_ns ||
		    (retake->lock && retake->since_ns < now_ns))
			continue;
		wait->waker = waker;
		retake->since_ns = now_ns;
		if (!all)
			return;
	}
}

static void release(const struct event *event, struct lock_state *lock)
{
	const struct replay_note *note = event->note;
	struct hold *hold = own_hold(lock, event->thread);
	if (hold) {
		lock->account->own_releases++;
		if (--hold->depth == 0)
			hold_end(hold, spanning_node(event->profile, hold->node, note->node),
			         note->time_ns);
	} else if (lock->account->lock.kind == LOCK_SEMAPHORE) {
		lock->account->other_releases++;
		if (lock->holds)
			hold_drop(lock->holds);
		wake(lock, note->node, note->time_ns, false);
	} else if (lock->displaced == event->thread->serial) {
		lock->displaced = 0;
	} else if (lock->holds && !lock->holds->shared) {
		/* It was handed to this thread, as happens when a fiber moves. */
		hold_end(lock->holds, lock->holds->node, note->time_ns);
	}
}

static void start_wait(const struct event *event, struct wait *wait, struct lock_state *lock,
                       uint64_t since_ns)
{
	wait->lock = lock;
	wait->node = event->note->node;
	wait->depth = event->note->depth;
	wait->selected = event->selected;
	wait->since_ns = since_ns;
	wait->left_ns = NEVER;
	wait->waker = PROFILE_NONE;
	wait->came_last = false;
	wait->blamed_until_ns = 0;
	DL_APPEND(lock->waits, wait);
}

static void begin_waiting(const struct event *event, struct lock_state *lock)
{
	const struct replay_note *note = event->note;
	struct thread_state *thread = event->thread;
	enum lock_kind kind = lock->account->lock.kind;
	/* A spinning thread may mark each turn of its loop. */
	if (note->word_count < LOCK_WORDS ||
	    (kind == LOCK_CUSTOM && thread->wait.lock == lock && thread->wait.left_ns == NEVER))
		return;
	wait_end(&event->tracker->ledger, thread, note->time_ns, false);

	uint64_t timeout_ns = note->words[LOCK_WORD_TIMEOUT_NS];
	thread->handle = note->words[LOCK_WORD_SELF];
	thread->deadline_ns = note->time_ns + MIN(timeout_ns, NEVER - note->time_ns);
	thread->wait.timed = timeout_ns != LOCK_NO_TIMEOUT;
	start_wait(event, &thread->wait, lock, note->time_ns);
	if (kind == LOCK_CONDITION) {
		uint64_t subject = lock_subject(0, LOCK_MUTEX, note->words[LOCK_WORD_MUTEX]);
		struct lock_state *mutex = lock_of(event, subject, LOCK_WORD_MUTEX_NAME);
		release(event, mutex);
		start_wait(event, &thread->retake, mutex, thread->deadline_ns);
	}
}

/* A signal was taken to wake the oldest waiter. If another one came back, it was the one. */
static void claim_signal(struct thread_state *thread)
{
	for (struct wait *wait = thread->wait.lock->waits; wait; wait = wait->next) {
		struct wait *theirs = &wait->thread->retake, *ours = &thread->retake;
		if (wait->waker == PROFILE_NONE || theirs->lock != ours->lock ||
		    theirs->since_ns < thread->wait.since_ns)
			continue;
		struct wait before = *ours;
		thread->wait.waker = wait->waker;
		ours->since_ns = theirs->since_ns;
		ours->blames = theirs->blames;
		wait->waker = PROFILE_NONE;
		theirs->since_ns = wait->thread->deadline_ns;
		theirs->blames = before.blames;
		theirs->blames.count = 0;
		return;
	}
}

/* The first thread to come through shows that the newest waiter completed the round. */
static void open_barrier(struct lock_state *barrier, uint64_t now_ns)
{
	struct wait *last = barrier->waits->prev;
	last->came_last = true;
	wake(barrier, last->node, now_ns, true);
}

static void end_waiting(const struct event *event, struct lock_state *lock, bool got_it)
{
	struct thread_state *thread = event->thread;
	uint64_t now_ns = event->note->time_ns;
	if (thread->wait.lock != lock)
		return;
	if (got_it && thread->wait.waker == PROFILE_NONE) {
		if (lock->account->lock.kind == LOCK_BARRIER)
			open_barrier(lock, now_ns);
		else if (lock->account->lock.kind != LOCK_JOIN && lock_state_signals(lock))
			claim_signal(thread);
	}
	/* However a wait on a condition ends, the thread has the mutex again. */
	struct lock_state *mutex = thread->retake.lock;
	thread->wait.left_ns = thread->retake.left_ns = NEVER;
	if (mutex) {
		take(event, mutex, false);
		mutex->account->lock.acquisitions += event->selected;
	}
	wait_end(&event->tracker->ledger, thread, now_ns, got_it || mutex);
}

static void acquire(const struct event *event, struct lock_state *lock, bool shared)
{
	enum lock_kind kind = lock->account->lock.kind;
	lock->account->lock.acquisitions += event->selected;
	if (kind != LOCK_CONDITION && kind != LOCK_BARRIER && kind != LOCK_JOIN)
		take(event, lock, shared || kind == LOCK_SEMAPHORE);
	end_waiting(event, lock, true);
	/* The next thread may get the same pthread_t. */
	if (kind == LOCK_JOIN && !lock->waits)
		roster_remove_lock(event->tracker, lock);
}

static void lose_track(const struct event *event)
{
	struct thread_state *thread = event->thread;
	wait_end(&event->tracker->ledger, thread, event->note->time_ns, false);
	while (thread->holds)
		hold_end(thread->holds, thread->holds->node, event->note->time_ns);
}

static void apply(struct event event)
{
	struct lock_tracker *tracker = event.tracker;
	const struct replay_note *note = event.note;
	bool selected = event.selected;
	uint64_t subject = note->words[LOCK_WORD_SUBJECT];
	enum lock_action action = lock_action_of(subject);
	if (action == LOCK_PAUSED)
		lose_track(&event);
	struct lock_state *lock = lock_of(&event, subject, LOCK_WORD_NAME);
	if (!lock)
		return;

	switch (action) {
	case LOCK_ACQUIRED:
	case LOCK_ACQUIRED_SHARED:
		acquire(&event, lock, action == LOCK_ACQUIRED_SHARED);
		break;
	case LOCK_RELEASING:
		/* The cleanup handler of a thread that was cancelled in a condition. */
		if (event.thread->retake.lock == lock)
			end_waiting(&event, event.thread->wait.lock, false);
		release(&event, lock);
		break;
	case LOCK_WAITING:
		begin_waiting(&event, lock);
		break;
	case LOCK_TIMED_OUT:
	case LOCK_WAIT_FAILED:
		lock->account->lock.timeouts += action == LOCK_TIMED_OUT && selected;
		end_waiting(&event, lock, false);
		break;
	case LOCK_TRY_FAILED:
		lock->account->lock.failed_tries += selected;
		break;
	case LOCK_SIGNALING:
	case LOCK_BROADCASTING:
		wake(lock, note->node, note->time_ns, action == LOCK_BROADCASTING);
		break;
	case LOCK_FORGOTTEN:
		if (!lock->waits)
			roster_remove_lock(tracker, lock);
		break;
	default:
		break;
	}
}

void lock_tracker_note(struct lock_tracker *tracker, const struct profile *profile,
                       const struct replay_note *note, bool selected)
{
	struct thread_state *thread =
	        roster_thread(tracker, note->thread)
	                ?: roster_add_thread(tracker, note->thread, note->process, false);
	tracker->latest_ns.items[thread->process] = note->time_ns;
	struct replay_note spelled_out = *note;
	uint64_t release_subject;
	if (note->kind == NOTE_LOCK_TO_SLOT && note->word_count) {
		/* Should the note with its name be lost, the lock is named by its path alone. */
		uint64_t *slot = thread->slots[lock_slot_of(note->words[LOCK_WORD_SUBJECT])];
		slot[LOCK_WORD_SUBJECT] = note->words[LOCK_WORD_SUBJECT];
		slot[LOCK_WORD_NAME] =
		        note->word_count > LOCK_WORD_NAME ? note->words[LOCK_WORD_NAME] : 0;
		spelled_out.words = slot;
		spelled_out.word_count = COUNT_OF(*thread->slots);
	}
	if (note->kind >= NOTE_FIRST_SHORT_LOCK) {
		unsigned index = note->kind - NOTE_FIRST_SHORT_LOCK;
		const uint64_t *slot = thread->slots[index / 2 % LOCK_SLOTS];
		uint64_t subject = slot[LOCK_WORD_SUBJECT];
		if (!subject)
			return;
		release_subject = lock_subject(LOCK_RELEASING, lock_kind_of(subject), subject);
		spelled_out.words = index % 2 ? &release_subject : slot;
		spelled_out.word_count = index % 2 ? 1 : COUNT_OF(*thread->slots);
	}
	if (spelled_out.word_count)
		apply((struct event){tracker, profile, &spelled_out, thread, selected});
}

/* Other threads' earlier notes may still be to come, so the wait is only marked. */
static void abandon_wait(struct thread_state *thread, uint64_t now_ns)
{
	thread->wait.left_ns = thread->retake.left_ns = MIN(thread->wait.left_ns, now_ns);
}

void lock_tracker_leave(struct lock_tracker *tracker, const struct replay_call *call)
{
	struct thread_state *thread = roster_thread(tracker, call->thread);
	if (!thread || call->unfinished)
		return;
	/* The marks of a home-made lock may stand in different functions. */
	if (thread->wait.lock && call->depth <= thread->wait.depth &&
	    thread->wait.lock->account->lock.kind != LOCK_CUSTOM)
		abandon_wait(thread, call->end_ns);

	/* The clock's rate may have been refined since a running process began the call. */
	uint64_t call_ns = call->end_ns - MIN(call->start_ns, call->end_ns);
	struct hold *hold = thread->holds;
	for (int i = 0; hold && i < WATCHED_HOLDS; i++, hold = hold->older) {
		if (call->start_ns >= hold->since_ns && call_ns >= hold->longest_call_ns) {
			hold->longest_call = call->node;
			hold->longest_call_ns = call_ns;
		}
	}
}

void lock_tracker_thread_end(struct lock_tracker *tracker, const struct profile *profile,
                             uint32_t thread)
{
	struct thread_state *state = roster_thread(tracker, thread);
	if (!state || !profile->threads[thread].ended)
		return;
	abandon_wait(state, profile->threads[thread].end_ns);
	roster_retire_thread(tracker, thread);
}

void lock_tracker_forget_process(struct lock_tracker *tracker, const struct profile *profile,
                                 uint32_t process)
{
	roster_close(tracker, profile, process);
}

const struct lock_results *lock_tracker_finish(struct lock_tracker *tracker,
                                               const struct profile *profile)
{
	struct lock_results *results = &tracker->results;
	if (!tracker->ledger.accounts)
		return NULL;
	CLEANUP(free_cleanup)
	struct lock_account **blocked_on =
	        deadlocks_find(tracker->threads.items, tracker->threads.capacity, profile, results);
	roster_close(tracker, profile, PROFILE_NONE);
	ledger_close(&tracker->ledger, results);
	for (size_t i = 0; i < results->blocked_count; i++)
		results->blocked[i].lock = blocked_on[i]->index;
	return results;
}
