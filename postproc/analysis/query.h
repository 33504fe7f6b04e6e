/* What an analysis of a loaded profile is asked for: which functions, ranked by which figure. */
#pragma once
#include "analysis/matching.h"

enum measure {
	MEASURE_EXCLUSIVE,
	MEASURE_INCLUSIVE,
	MEASURE_CALLS,
	MEASURE_MEAN,
	MEASURE_OFF_CPU,
	MEASURE_NAME,
	/* Add an index into profile.counters to these. */
	MEASURE_COUNTER,
	MEASURE_INCLUSIVE_COUNTER = MEASURE_COUNTER + MAX_COUNTERS,
	MEASURES = MEASURE_INCLUSIVE_COUNTER + MAX_COUNTERS
};

/* The index into profile.counters, for a measure from MEASURE_COUNTER on. */
static inline size_t measure_counter(enum measure measure)
{
	return (measure - MEASURE_COUNTER) % MAX_COUNTERS;
}

/* The figure with the callees' in it, for MEASURE_EXCLUSIVE or a counter's own. */
static inline enum measure measure_with_callees(enum measure own)
{
	return own == MEASURE_EXCLUSIVE ? MEASURE_INCLUSIVE : own + MAX_COUNTERS;
}

/* NULL unless the measure is a counter's. */
static inline const struct profile_counter *measure_event(const struct profile *profile,
                                                          enum measure measure)
{
	return measure >= MEASURE_COUNTER ? &profile->counters[measure_counter(measure)] : NULL;
}

/* With cpu_time, times leave out what was spent off the CPU. MEASURE_NAME gives 0. */
uint64_t measure_of(const struct profile_totals *totals, enum measure measure, bool cpu_time);

/* Borrows everything. */
struct query {
	const struct profile *profile;
	const char *const *patterns; /* None selects every function. */
	size_t pattern_count;
	enum measure sort;
	bool cpu_time;
	size_t limit; /* SIZE_MAX for none. */
};

bool query_selects(const struct query *query, uint32_t function);

struct ranked {
	uint32_t id;
	uint64_t value;
	const char *name; /* Settles ties. */
};

struct ranking {
	struct ranked *items;
	size_t count, capacity;
};

/* Largest first. */
void ranking_sort(struct ranking *ranking);
void ranking_cleanup(struct ranking *ranking);
/* The selected functions, in the order of query->sort. */
struct ranking rank_functions(const struct query *query);
