/* A depth-first search of the graph in which a waiting thread points to those that it waits for. */
#include "analysis/deadlock.h"

#include "util/cleanup.h"

enum progress {
	UNSEEN,
	ON_PATH,
	SEARCHED,
	LISTED
};

struct blocker {
	const struct thread_state *thread; /* NULL when there is none. */
	uint32_t node;
};

struct step {
	const struct thread_state *thread;
	size_t tried;
	struct blocker blocker;
};

struct search {
	struct thread_state *const *threads;
	size_t thread_count;
	const struct profile *profile;
	enum progress *progress; /* By thread id. */
	struct step *path;
	struct lock_results *results;
	struct lock_account **accounts;
};

/* What the thread is stuck on, or NULL. After a signal that is the condition's mutex. */
static const struct wait *open_wait(const struct search *search, const struct thread_state *thread)
{
	if (!thread || !thread->wait.lock || thread->wait.left_ns != NEVER)
		return NULL;
	const struct wait *retake = &thread->retake;
	bool woken = retake->lock && retake->lock->holds &&
	             retake->since_ns < search->profile->processes[thread->process].end_ns;
	return woken ? retake : &thread->wait;
}

static struct blocker joined_thread(const struct search *search, const struct wait *wait)
{
	for (size_t i = 0; i < search->thread_count; i++) {
		const struct thread_state *other = search->threads[i];
		if (open_wait(search, other) && other->process == wait->thread->process &&
		    lock_address_of(other->handle) == lock_address_of(wait->lock->key.identity))
			return (struct blocker){other, other->wait.node};
	}
	return (struct blocker){0};
}

static struct blocker blocker_at(const struct search *search, const struct wait *wait, size_t index)
{
	enum lock_kind kind = wait->lock->account->lock.kind;
	if (kind == LOCK_JOIN && index == 0)
		return joined_thread(search, wait);
	const struct hold *hold = lock_state_signals(wait->lock) ? NULL : wait->lock->holds;
	/* Any holder of a semaphore can let a waiter in, and so can a thread that never took it. */
	if (kind == LOCK_SEMAPHORE && hold && (hold->next || hold->thread == wait->thread))
		hold = NULL;
	for (; hold && index; index--)
		hold = hold->next;
	return hold ? (struct blocker){hold->thread, hold->node} : (struct blocker){0};
}

static void list(struct search *search, const struct thread_state *thread, struct blocker blocker,
                 uint32_t deadlock)
{
	const struct wait *wait = open_wait(search, thread);
	uint64_t end_ns = search->profile->processes[thread->process].end_ns;
	struct lock_results *results = search->results;
	search->progress[thread->id] = LISTED;
	search->accounts[results->blocked_count] = wait->lock->account;
	wait->lock->account->left_waiting = true;
	results->blocked[results->blocked_count++] = (struct lock_blocked){
	        .thread = thread->id,
	        .waiter = wait->node,
	        .address = lock_address_of(wait->lock->key.identity),
	        .wait_ns = MAX(end_ns, wait->since_ns) - wait->since_ns,
	        .holder_thread = blocker.thread ? blocker.thread->id : PROFILE_NONE,
	        .holder = blocker.thread ? blocker.node : PROFILE_NONE,
	        .deadlock = deadlock,
	};
}

/* A wait with a deadline would have ended. Where events were lost, releases may be among them. */
static bool waits_for_good(const struct search *search, const struct thread_state *thread)
{
	const struct wait *wait = open_wait(search, thread);
	return wait && !wait->timed && !search->profile->processes[thread->process].lost_calls;
}

static void search_from(struct search *search, const struct thread_state *first)
{
	size_t length = 0;
	search->path[length++] = (struct step){.thread = first};
	search->progress[first->id] = ON_PATH;
	while (length) {
		struct step *step = &search->path[length - 1];
		step->blocker = blocker_at(search, open_wait(search, step->thread), step->tried++);
		const struct thread_state *next = step->blocker.thread;
		if (!next) {
			search->progress[step->thread->id] = SEARCHED;
			length--;
		} else if (search->progress[next->id] == ON_PATH) {
			size_t start = length - 1;
			while (start && search->path[start].thread != next)
				start--;
			uint32_t number = (uint32_t)++search->results->deadlock_count;
			for (size_t i = start; i < length; i++)
				list(search, search->path[i].thread, search->path[i].blocker,
				     number);
			length = start;
		} else if (search->progress[next->id] == UNSEEN && waits_for_good(search, next)) {
			search->progress[next->id] = ON_PATH;
			search->path[length++] = (struct step){.thread = next};
		}
	}
}

struct lock_account **deadlocks_find(struct thread_state *const *threads, size_t thread_count,
                                     const struct profile *profile, struct lock_results *results)
{
	CLEANUP(free_cleanup) enum progress *progress = xcalloc(thread_count, sizeof(*progress));
	CLEANUP(free_cleanup) struct step *path = xcalloc(thread_count, sizeof(*path));
	struct search search = {threads,
	                        thread_count,
	                        profile,
	                        progress,
	                        path,
	                        results,
	                        xcalloc(thread_count, sizeof(struct lock_account *))};
	results->blocked = xcalloc(thread_count, sizeof(*results->blocked));

	for (size_t i = 0; i < thread_count; i++)
		if (progress[i] == UNSEEN && waits_for_good(&search, threads[i]))
			search_from(&search, threads[i]);
	for (size_t i = 0; i < thread_count; i++) {
		const struct wait *wait = open_wait(&search, threads[i]);
		if (wait && wait->selected && progress[i] != LISTED)
			list(&search, threads[i], blocker_at(&search, wait, 0), 0);
	}
	return search.accounts;
}
