#include "analysis/lock_section.h"

#include <utlist.h>

#include "analysis/lock_roster.h"

struct lock_reader {
	struct annex_reader *in;
	struct lock_tracker *tracker;
	const struct profile *profile;
	ARRAY(struct lock_account *) accounts;
	thread_states threads;
	struct id_map rows; /* From their saved numbers. */
};

static void put_origin(struct annex_writer *out, const struct lock_origin *origin)
{
	ANNEX_PUT_ALL(out, origin->kind, origin->is_variable, origin->address.offset,
	              origin->address.line, origin->address.address);
	annex_put_text(out, origin->address.name);
	annex_put_text(out, origin->address.file);
	annex_put_text(out, origin->address.module);
	annex_put_node(out, origin->node);
}

static struct lock_origin get_origin(struct annex_reader *in)
{
	struct lock_origin origin = {.kind = annex_get_below(in, LOCK_KINDS)};
	origin.is_variable = annex_get(in);
	origin.address.offset = annex_get(in);
	origin.address.line = annex_get(in);
	origin.address.address = annex_get(in);
	origin.address.name = annex_get_text(in);
	origin.address.file = annex_get_text(in);
	origin.address.module = annex_get_text(in);
	origin.node = annex_get_node(in);
	return origin;
}

static void put_share(struct annex_writer *out, const struct lock_wait *wait)
{
	annex_put_node(out, wait->holder);
	annex_put_node(out, wait->holder_busy_in);
	ANNEX_PUT_ALL(out, wait->wait_ns, wait->handover_ns);
}

static struct lock_wait get_share(struct annex_reader *in)
{
	struct lock_wait wait = {.holder = annex_get_node_or_none(in)};
	wait.holder_busy_in = annex_get_node_or_none(in);
	ANNEX_GET_ALL(in, &wait.wait_ns, &wait.handover_ns);
	return wait;
}

static void put_account(struct annex_writer *out, const struct lock_account *account)
{
	const struct lock *lock = &account->lock;
	put_origin(out, &account->origin);
	ANNEX_PUT_ALL(out, lock->instances, lock->acquisitions, lock->contentions,
	              lock->failed_tries, lock->timeouts, account->own_releases,
	              account->other_releases, lock->max_wait_ns, HASH_COUNT(account->waits));
	for (const struct wait_row *row = account->waits; row; row = row->hh.next) {
		put_share(out, &row->wait);
		annex_put_node(out, row->wait.waiter);
		ANNEX_PUT_ALL(out, row->wait.thread_count, row->wait.count, row->wait.max_ns,
		              row->busy_lead_ns, row->number);
	}
	annex_put(out, HASH_COUNT(account->holds));
	for (const struct hold_row *row = account->holds; row; row = row->hh.next) {
		annex_put_node(out, row->hold.holder);
		ANNEX_PUT_ALL(out, row->hold.count, row->hold.hold_ns, row->hold.max_ns);
	}
}

/* It adds to what is there, since --hide can make one account, or one row, of several. */
static void get_account(struct lock_reader *reader)
{
	struct annex_reader *in = reader->in;
	struct lock_ledger *ledger = &reader->tracker->ledger;
	struct lock_origin origin = get_origin(in);
	struct lock_account *account = ledger_account(ledger, reader->profile, &origin);
	*ARRAY_PUSH(reader->accounts) = account;
	struct lock *lock = &account->lock;
	uint64_t *const counts[] = {&lock->instances,        &lock->acquisitions,
	                            &lock->contentions,      &lock->failed_tries,
	                            &lock->timeouts,         &account->own_releases,
	                            &account->other_releases};
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		*counts[i] += annex_get(in);
	uint64_t max_wait_ns = annex_get(in);
	lock->max_wait_ns = MAX(lock->max_wait_ns, max_wait_ns);

	ANNEX_FOR_EACH(in) {
		struct lock_wait wait = get_share(in);
		wait.waiter = annex_get_node(in);
		wait.thread_count = annex_get(in);
		uint64_t lead_ns, number;
		ANNEX_GET_ALL(in, &wait.count, &wait.max_ns, &lead_ns, &number);
		id_map_intern(&reader->rows, number,
		              ledger_add_waits(ledger, account, &wait, lead_ns)->number);
	}
	ANNEX_FOR_EACH(in) {
		struct lock_hold hold = {.holder = annex_get_node(in)};
		ANNEX_GET_ALL(in, &hold.count, &hold.hold_ns, &hold.max_ns);
		ledger_add_holds(account, &hold);
	}
}

static void put_thread(struct annex_writer *out, const struct thread_state *thread, bool is_past)
{
	annex_put_thread(out, thread->id);
	ANNEX_PUT_ALL(out, is_past, thread->serial, thread->handle, thread->deadline_ns);
	size_t used = 0;
	for (size_t i = 0; i < LOCK_SLOTS; i++)
		used += thread->slots[i][LOCK_WORD_SUBJECT] != 0;
	annex_put(out, used);
	for (size_t i = 0; i < LOCK_SLOTS; i++)
		if (thread->slots[i][LOCK_WORD_SUBJECT])
			ANNEX_PUT_ALL(out, thread->slots[i][LOCK_WORD_SUBJECT],
			              thread->slots[i][LOCK_WORD_NAME]);
	const struct id_map *rows = &thread->counted_rows;
	annex_put(out, rows->count);
	for (size_t i = 0; rows->slots && i <= rows->mask; i++)
		if (rows->slots[i].id != ID_NONE)
			annex_put(out, rows->slots[i].key);
}

static void get_thread(struct lock_reader *reader)
{
	struct annex_reader *in = reader->in;
	uint32_t id = annex_get_thread(in);
	bool is_past = annex_get(in);
	if (!annex_expect(in,
	                  id != PROFILE_NONE && (is_past || !roster_thread(reader->tracker, id))))
		return;
	struct thread_state *thread = *ARRAY_PUSH(reader->threads) = roster_add_thread(
	        reader->tracker, id, reader->profile->threads[id].process, is_past);
	ANNEX_GET_ALL(in, &thread->serial, &thread->handle, &thread->deadline_ns);
	ANNEX_FOR_EACH(in) {
		uint64_t subject = annex_get(in);
		thread->slots[lock_slot_of(subject)][LOCK_WORD_SUBJECT] = subject;
		thread->slots[lock_slot_of(subject)][LOCK_WORD_NAME] = annex_get(in);
	}
	ANNEX_FOR_EACH(in) {
		uint32_t row = id_map_find(&reader->rows, annex_get(in));
		if (annex_expect(in, row != ID_NONE))
			id_map_intern(&thread->counted_rows, row, 0);
	}
}

/* NULL after a failure. */
static struct thread_state *get_user(struct lock_reader *reader, const struct lock_state *lock)
{
	uint64_t place = annex_get_below(reader->in, reader->threads.count);
	if (!annex_expect(reader->in, true))
		return NULL;
	struct thread_state *thread = reader->threads.items[place];
	return annex_expect(reader->in, thread->process == lock->key.process) ? thread : NULL;
}

static void put_hold(struct annex_writer *out, const struct hold *hold)
{
	ANNEX_PUT_ALL(out, hold->thread->place, hold->shared, hold->depth, hold->since_ns,
	              hold->longest_call_ns);
	annex_put_node(out, hold->node);
	annex_put_node(out, hold->longest_call);
}

static void get_hold(struct lock_reader *reader, struct lock_state *lock)
{
	struct annex_reader *in = reader->in;
	struct hold hold = {.lock = lock, .thread = get_user(reader, lock), .selected = true};
	hold.shared = annex_get(in);
	ANNEX_GET_ALL(in, &hold.depth, &hold.since_ns, &hold.longest_call_ns);
	hold.node = annex_get_node(in);
	hold.longest_call = annex_get_node(in);
	if (hold.thread)
		hold_begin(&hold);
}

static void put_wait(struct annex_writer *out, const struct wait *wait)
{
	ANNEX_PUT_ALL(out, wait->thread->place, wait == &wait->thread->retake, wait->depth,
	              wait->timed, wait->came_last, wait->since_ns, wait->left_ns,
	              wait->blamed_until_ns);
	annex_put_node(out, wait->node);
	annex_put_node(out, wait->waker);
	annex_put(out, wait->blames.count);
	for (size_t i = 0; i < wait->blames.count; i++)
		put_share(out, &wait->blames.items[i]);
}

static void get_wait(struct lock_reader *reader, struct lock_state *lock)
{
	struct annex_reader *in = reader->in;
	struct thread_state *thread = get_user(reader, lock);
	if (!thread)
		return;
	struct wait *wait = annex_get(in) ? &thread->retake : &thread->wait;
	if (!annex_expect(in, !wait->lock))
		return;
	wait->lock = lock;
	wait->selected = true;
	DL_APPEND(lock->waits, wait);
	wait->depth = annex_get(in);
	wait->timed = annex_get(in);
	wait->came_last = annex_get(in);
	ANNEX_GET_ALL(in, &wait->since_ns, &wait->left_ns, &wait->blamed_until_ns);
	wait->node = annex_get_node(in);
	wait->waker = annex_get_node_or_none(in);
	ANNEX_FOR_EACH(in) {
		struct lock_wait share = get_share(in);
		*ARRAY_PUSH(wait->blames) = share;
	}
}

static void put_lock(struct annex_writer *out, const struct lock_state *lock)
{
	annex_put_process(out, lock->key.process);
	ANNEX_PUT_ALL(out, lock->account->index, lock_address_of(lock->key.identity),
	              lock->displaced);
	annex_put_node(out, lock->last_holder);
	size_t count;
	const struct hold *hold;
	DL_COUNT(lock->holds, hold, count);
	annex_put(out, count);
	for (hold = lock->holds; hold; hold = hold->next)
		put_hold(out, hold);
	const struct wait *wait;
	DL_COUNT(lock->waits, wait, count);
	annex_put(out, count);
	for (wait = lock->waits; wait; wait = wait->next)
		put_wait(out, wait);
}

static void get_lock(struct lock_reader *reader)
{
	struct annex_reader *in = reader->in;
	uint32_t process = annex_get_process(in);
	uint64_t place = annex_get(in);
	bool is_known = process != PROFILE_NONE && place < reader->accounts.count;
	annex_expect(in, is_known);
	if (!is_known)
		return;
	struct lock_account *account = reader->accounts.items[place];
	uint64_t subject = lock_subject(0, account->lock.kind, annex_get(in));
	if (!annex_expect(in, !roster_lock(reader->tracker, process, subject)))
		return;
	struct lock_state *lock = roster_add_lock(reader->tracker, process, subject, account);
	lock->displaced = annex_get(in);
	lock->last_holder = annex_get_node_or_none(in);
	ANNEX_FOR_EACH(in) {
		get_hold(reader, lock);
	}
	ANNEX_FOR_EACH(in) {
		get_wait(reader, lock);
	}
}

static void put_threads(struct annex_writer *out, struct lock_tracker *tracker)
{
	uint32_t count = 0;
	for (size_t id = 0; id < tracker->threads.capacity; id++)
		if (tracker->threads.items[id])
			tracker->threads.items[id]->place = count++;
	for (size_t i = 0; i < tracker->past_threads.count; i++)
		tracker->past_threads.items[i]->place = count++;
	annex_put(out, count);
	for (size_t id = 0; id < tracker->threads.capacity; id++)
		if (tracker->threads.items[id])
			put_thread(out, tracker->threads.items[id], false);
	for (size_t i = 0; i < tracker->past_threads.count; i++)
		put_thread(out, tracker->past_threads.items[i], true);
}

void lock_section_save(struct lock_tracker *tracker, struct annex_writer *out)
{
	if (!tracker->ledger.accounts)
		return;
	roster_tidy(tracker);
	roster_trim_locks(tracker);
	uint32_t place = 0;
	annex_put(out, HASH_COUNT(tracker->ledger.accounts));
	for (struct lock_account *account = tracker->ledger.accounts; account;
	     account = account->hh.next) {
		account->index = place++;
		put_account(out, account);
	}
	put_threads(out, tracker);
	ANNEX_PUT_ALL(out, tracker->last_serial, HASH_COUNT(tracker->locks));
	for (const struct lock_state *lock = tracker->locks; lock; lock = lock->hh.next)
		put_lock(out, lock);
	annex_end_section(out, LOCKS_SECTION);
}

static int newest_first(const struct hold *a, const struct hold *b)
{
	return (a->since_ns < b->since_ns) - (a->since_ns > b->since_ns);
}

bool lock_section_load(struct lock_tracker *tracker, const struct profile *profile,
                       struct annex_reader *in)
{
	if (!annex_open_section(in, LOCKS_SECTION))
		return true;
	struct lock_reader reader = {.in = in, .tracker = tracker, .profile = profile};
	ANNEX_FOR_EACH(in) {
		get_account(&reader);
	}
	ANNEX_FOR_EACH(in) {
		get_thread(&reader);
	}
	tracker->last_serial = annex_get(in);
	ANNEX_FOR_EACH(in) {
		get_lock(&reader);
	}
	for (size_t i = 0; i < reader.threads.count; i++) {
		struct thread_state *thread = reader.threads.items[i];
		DL_SORT2(thread->holds, newest_first, newer, older);
		annex_expect(in, thread->wait.lock || !thread->retake.lock);
	}
	free(reader.accounts.items);
	free(reader.threads.items);
	id_map_clear(&reader.rows);
	return annex_expect(in, true);
}
