/* Cost against input size, from the calls labelled with instprof_size(), as plain data. */
#pragma once
#include "analysis/fit.h"
#include "model/profile.h"
#include "util/memory.h"

/* The calls of one function that had one size. */
struct growth_point {
	uint64_t size;
	uint64_t samples;
	double calls; /* Made inside one of them, at any depth: the mean. */
	uint64_t min_calls, max_calls;
	uint64_t inclusive_ns, cpu_ns; /* Medians. */
	/* As in growth_results.counters. Means, since most calls may get none of a sampled event.
	 */
	double events[MAX_COUNTERS];
};

enum growth_cost {
	GROWTH_CALLS,
	GROWTH_WALL_TIME,
	GROWTH_CPU_TIME,
	GROWTH_EVENT, /* Add an index into growth_results.counters. */
	GROWTH_COSTS = GROWTH_EVENT + MAX_COUNTERS
};

struct growth_series {
	/* Copies, since a series may span several runs. `file` may be NULL. */
	char *name, *signature, *symbol, *file, *module;
	uint32_t function; /* Its id in the last profile that had it. */
	uint64_t samples;
	/* In some run it may have made calls that were only counted, which its points lack. */
	bool lacks_calls;
	struct growth_point *points; /* By size. */
	size_t point_count;
	struct fit fits[GROWTH_COSTS];
};

double growth_point_cost(const struct growth_point *point, enum growth_cost cost);
/* One cost of each of the series' points. Free it. */
struct fit_point *growth_costs(const struct growth_series *series, enum growth_cost cost);

struct growth_results {
	struct growth_series *series; /* By name. */
	size_t series_count;
	/* Those of the first run with sizes. A later run that lacks one has none of it. */
	struct profile_counter counters[MAX_COUNTERS];
	size_t counter_count;
};

/* Fits each of the series' costs. Its points are sorted. */
void growth_fit_series(struct growth_series *series, const struct growth_results *results,
                       double call_cost_ns);

/* Borrows the series. Use with CLEANUP(chosen_series_cleanup). */
struct chosen_series {
	ARRAY(const struct growth_series *) list;
};

/* The series whose functions match a pattern, or all without patterns. `results` may be NULL. */
struct chosen_series growth_choose(const struct growth_results *results,
                                   const char *const *patterns, size_t pattern_count);
void chosen_series_cleanup(struct chosen_series *chosen);
