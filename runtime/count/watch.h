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
	bool has_stayed_timed;
	/* While it is counted. */
	uint64_t last_grant, slow_interval;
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
	self.recorder->counting->entry_ticks[depth % REMEMBERED_ENTRIES] = self.last_ticks;
}

void watch_exit(struct function *function, uint32_t depth);

/* A counter of a counted function has used up a grant of about this many calls. */
void watch_grant(struct function *function, uint32_t calls);
