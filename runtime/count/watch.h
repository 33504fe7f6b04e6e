/* Decides which functions --lean only counts, and which it times again. Signal-safe. */
#pragma once
#include "count/counters.h"

/* What is known of a function. Threads update the statistics without a lock, since a lost update
 * only delays a decision. */
struct watch {
	/* While it is timed. */
	uint64_t calls, ticks, longest_ticks;
	uint64_t window_start, last_exit;
	const struct counting *last_thread;
	uint64_t named_inside; /* named_calls under its own, which would have to walk over them. */
	bool has_stayed_timed;
	/* While it is counted. */
	uint64_t last_grant, slow_interval;
	uint32_t walk_debt; /* Steps of walks over its calls, less what timing them would cost. */
	uint64_t walks_foreseen; /* What named_inside starts from when it is timed again. */
	uint8_t slow_grants;

	/* Under the lock: what has been patched for it. */
	struct exit_probe *exits;
	struct call_pair *shortcuts;
	uint8_t chained_shortcuts;
	bool forgoes_mirrors; /* Some thread that calls it often could not have one. */
	struct caller_table *callers;
	const struct site *callers_site;
};

/* With the lock held. False when memory has run out. */
bool watch_begin(struct function *function);

/* After a timed call's entry or exit has been written. `depth` is that of its frame. */
static inline void watch_entry(uint32_t depth)
{
	struct counting *counting = self.recorder->counting;
	counting->entries[depth % REMEMBERED_ENTRIES] =
	        (struct remembered_entry){self.last_ticks, counting->named_calls};
}

void watch_exit(struct function *function, uint32_t depth);

/* The entry of a function that must stay timed has had to find these open calls of counted
 * functions by a walk. */
void watch_stand_ins(uint32_t first_depth, uint32_t count);

/* A counter of a counted function has used up a grant of about this many calls. */
void watch_grant(struct function *function, uint32_t calls);
