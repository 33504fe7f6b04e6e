/* Gathers several runs' figures, matching their functions across rebuilds. */
#pragma once
#include "analysis/query.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDES
};

/* What one run gave, by enum measure. The counters are those of comparison.counters. */
struct figures {
	uint64_t of[MEASURES];
	uint64_t margin[MEASURES]; /* Of a figure that samples gave. */
};

struct compared {
	struct name_parts identity; /* From the latest run that had it. Owned. */
	bool selected;              /* By -f. */
	bool present[SIDES];
	bool counted[SIDES]; /* Some calls were only counted, so their time is elsewhere. */
	bool untimed[SIDES]; /* The same, whether or not samples gave them their time. */
	bool distorted[SIDES];
	ARRAY(struct figures) runs[SIDES]; /* Ends with the last run that had it. */
};

struct compared_run {
	char *path;
	char *arguments; /* Of its first process, without the program. */
	char *filter;    /* The rules that choose which calls are recorded. */
	char *ending;    /* Of a process that crashed, or else of the first. */
	enum process_end end;
	int end_code;
	uint64_t settings;
	uint64_t events; /* A bit for each enum counter_event that it counted. */
	bool crashed, whole, paused;
	size_t launch_count;
	double slowdown;
	bool is_preempted; /* Much of the time that is compared was spent ready to run. */
	int64_t start_unix_ns, end_unix_ns;
};

struct compared_pattern {
	char *text;
	bool matches[SIDES];
};

/* Zero is empty. Use with CLEANUP(comparison_cleanup). */
struct comparison {
	ARRAY(struct compared) functions;
	struct compared total;
	ARRAY(struct compared_pattern) patterns; /* Those of -f. */
	ARRAY(struct compared_run) runs[SIDES];
	ARRAY(struct profile_warning) warnings;
	bool incomplete;
	/* Those of the first run. Each has the worst flags, step and running_share of any run. */
	struct profile_counter counters[MAX_COUNTERS];
	bool all_counted[MAX_COUNTERS];
};

/* Loops over the counters that every run has. */
#define FOR_EACH_SHARED_COUNTER(counter, comparison)                                               \
	for (size_t counter = 0; (counter) < MAX_COUNTERS; (counter)++)                            \
		if ((comparison)->all_counted[counter])

/* Uses the query's profile, patterns and cpu_time, and keeps nothing of them. */
void comparison_add(struct comparison *comparison, enum side side, const struct query *query);
void comparison_cleanup(struct comparison *comparison);

/* Zeros for a run without the function. */
static inline struct figures compared_figures(const struct compared *row, enum side side,
                                              size_t run)
{
	return run < row->runs[side].count ? row->runs[side].items[run] : (struct figures){0};
}
