/* Each thread's table of the places that it has called from under --lean, and their counts. The
 * counts are in the image's file, so they outlive the process. */
#pragma once
#include "state.h"

#ifndef COUNTER_SLOTS
#define COUNTER_SLOTS 8192
#endif

/* Set in a counter's probe while its calls are timed, so that the counting path misses it. */
#define COUNTER_TIMED (1ULL << 63)

/* The private half of a counter. */
struct counter_links {
	struct function *host; /* Whose machine code makes the call, if that is known. */
};

static inline struct counter *counters_of(struct counters_extent *extent)
{
	return (struct counter *)(extent + 1);
}

/* The counter, or the empty slot where it belongs. `ignored` has the bits of the probe that need
 * not agree. The table never wraps and always ends in an empty slot. stubs.S does the same. */
static inline struct counter *counter_find(struct counter *table, const void *probe,
                                           const void *return_address, uint64_t ignored)
{
	uint32_t hash = (uint32_t)((uintptr_t)probe + (uintptr_t)return_address) * 0x9e3779b1U;
	struct counter *counter = table + hash / ((1ULL << 32) / COUNTER_SLOTS);
	while (counter->probe && ((counter->probe & ~ignored) != (uintptr_t)probe ||
	                          counter->return_address != (uintptr_t)return_address))
		counter++;
	return counter;
}

/* Signal-safe. Finds or adds the counter for a call; NULL when there is no room. */
struct counter *counter_get(const struct frame *call);

static inline struct function *counter_host(const struct counter *counter)
{
	const struct recorder *recorder = self.recorder;
	return recorder->counter_links[counter - counters_of(recorder->counters)].host;
}

/* In the shelter. Moves the counts of the lane's earlier thread into its events. */
void counters_hand_over(uint32_t thread_serial);
/* With the lock held. Stops all threads' counting at addresses that are being unloaded. */
void counters_forget(uintptr_t start, uintptr_t end);
