/* Each thread's counts of the calls that --lean does not time. They are in the image's file, so
 * they outlive the process. */
#pragma once
#include "lean/pairs.h"

static inline struct counter *counters_of(struct counters_extent *extent)
{
	return (struct counter *)(extent + 1);
}

static inline struct counter *counter_at(struct counter *table, const struct call_pair *pair)
{
	return (struct counter *)((char *)table + atomic_load_explicit(&pair->counter_offset,
	                                                               memory_order_relaxed));
}

/* Signal-safe. The calling thread's counter for a pair; NULL when there is no room. */
struct counter *counter_get(struct call_pair *pair);

/* In the shelter. Moves the counts of the lane's earlier thread into its events. */
void counters_hand_over(uint32_t thread_serial);
