/* Finds the slowest calls of some functions during a replay, in memory that does not grow with
 * the number of calls, and what a typical call of each is like. */
#pragma once
#include "analysis/call_parts.h"
#include "analysis/excess.h"
#include "analysis/matching.h"
#include "model/listener.h"

/* Only so many of the slowest calls are explained, since that takes room for each. */
#define EXPLAINED_CALLS 100

struct slow_call {
	struct replay_call call;
	struct call_counts counts;
	uint64_t amounts[GAUGES];
	uint64_t rank; /* One of those. */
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
/* The medians, over all calls of `function`, of one part's figures. */
struct call_part slow_calls_typical(const struct slow_calls *search, uint32_t function,
                                    uint32_t part);
/* After slow_calls_sorted(). False if the call is not among the EXPLAINED_CALLS. */
bool slow_calls_explain(struct slow_calls *search, const struct profile *profile,
                        const struct slow_call *slow, enum gauge gauge, struct excess *excess);
