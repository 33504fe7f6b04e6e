/* Finds the slowest calls of some functions during a replay, in memory that does not grow with
 * the number of calls, and what a typical call of each is like. */
#pragma once
#include "analysis/excess.h"
#include "analysis/matching.h"
#include "model/listener.h"

/* Only so many of the slowest calls are explained, since that takes room for each. */
#define EXPLAINED_CALLS 100

/* Stands for a function's own time among its callees. */
#define OWN_TIME PROFILE_NONE
/* Stands for the whole call. */
#define WHOLE_CALL (PROFILE_NONE - 1)
/* Stands for the call's inclusive count of a counter, in place of a time. */
#define COUNTER_PART(counter) (WHOLE_CALL - 1 - (uint32_t)(counter))

struct call_part {
	uint32_t function; /* A direct callee, or OWN_TIME. */
	uint64_t calls, ns;
};

struct call_parts {
	struct call_part *items;
	size_t count, capacity;
};

struct slow_call {
	struct replay_call call;
	struct call_counts counts;
	uint64_t ns;   /* The duration, or its part on a CPU. */
	uint64_t rank; /* That, or its count of the event that ranks. */
	char *tag;     /* May be NULL. */
	struct call_parts parts;
	bool changed_thread; /* Its fiber moved. */
	uint64_t serial;     /* Among the calls that were compared. */
};

struct slow_calls;

/* Borrows the patterns. `limit` may be SIZE_MAX. `event` ranks the calls; COUNTER_EVENTS for their
 * time. */
struct slow_calls *slow_calls_create(const char *const *patterns, size_t pattern_count,
                                     size_t limit, bool cpu_time, enum counter_event event);
void slow_calls_cleanup(struct slow_calls **search);
struct replay_listener slow_calls_listener(struct slow_calls *search);

/* After the replay: the calls, slowest first. They belong to the search. */
struct slow_call *slow_calls_sorted(struct slow_calls *search, size_t *count);
/* How many calls were compared. */
uint64_t slow_calls_seen(const struct slow_calls *search);
/* The medians, over all calls of `function`, of one part's time and calls. */
struct call_part slow_calls_typical(const struct slow_calls *search, uint32_t function,
                                    uint32_t part);
/* After slow_calls_sorted(). False if the call is not among the EXPLAINED_CALLS. */
bool slow_calls_explain(struct slow_calls *search, const struct profile *profile,
                        const struct slow_call *slow, struct excess *excess);
