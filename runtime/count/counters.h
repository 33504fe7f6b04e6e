/* Each thread's counts of the calls that --lean does not time. They are in the image's file, so
 * they outlive the process. Signal-safe, unless it says otherwise. */
#pragma once
#include "count/pairs.h"
#include "thread/recorder.h"

enum {
	REMEMBERED_ENTRIES = 64,
	COUNTER_TABLE_BYTES = 256 << 10,
	MIRROR_SLACK_BYTES = 4096,
};

/* What count/ keeps for each thread. */
struct counting {
	struct counters_extent *extent;
	struct counter *table; /* In that. recorder->counters is this, or its mirror. */
	bool is_impossible;

	/* For mirror.c: the mapping that the recorder owns, and the table's address in it. */
	char *mirror;
	const void *mirrored_at;
	bool mirror_is_live, has_tried_mirror;

	/* For watch.c: when the innermost frames opened, by their depth; the calls of functions
	 * that must stay timed; and what timing has lately cost, in steps of a walk. */
	struct remembered_entry {
		uint64_t ticks, named_calls;
	} entries[REMEMBERED_ENTRIES];
	uint64_t named_calls;
	uint32_t exits, effort;
	bool has_left_first_call;
	uint64_t effort_since;
};

/* Counts a call if the calling thread's counter has some of its grant left. */
static inline bool counter_try(struct counter *table, const struct call_pair *pair)
{
	_Atomic uint64_t *calls = (void *)((char *)table + pair->counter_offset);
	for (uint64_t word;
	     (int32_t)(word = atomic_load_explicit(calls, memory_order_relaxed)) < -1;)
		if (cpu_swap(calls, word, word + 1))
			return true;
	return false;
}

/* Counts a call, and lets more be counted. Returns how many, this one included; 0 when there is no
 * room for a counter. */
uint32_t counter_grant(struct call_pair *pair);

/* In the shelter. Moves the counts of the lane's earlier thread into its events. */
void counters_hand_over(uint32_t thread_serial);

/* With the lock held. False when memory has run out. */
bool counting_attach(struct recorder *recorder);
/* In a forked child: lets go of the parent's table. */
void counting_disown(struct recorder *recorder);
