/* Calls that --lean only counted. A count knows its thread and at best its caller, but no path: it
 * is shared out among the caller's paths, so function and edge totals are exact and the tree's
 * share of them is an estimate. */
#pragma once
#include "format/event.h"
#include "model/tally.h"

/* Adds a row to a thread's cells. call_ns is what counting one call cost. */
void counts_add(struct tally *tally, const struct catalog *catalog, struct cell_costs *costs,
                const struct counts_note *row, double call_ns);
/* Forgets the rows that have been added. */
void counts_reset(const struct tally *tally, struct cell_costs *costs);

/* For a profile without samples. Moves the rows to paths, takes their cost out of the callers'
 * time, and gives the time of untimed routines to their nearest timed callers. Doing it again
 * changes nothing. */
void counts_spread(struct tally *tally, const struct symbol_table *symbols,
                   struct cell_costs *costs);

struct sampled_spread {
	double period_ns; /* The time that a sample stands for. */
	/* For each of the first bill_count entries, what counting cost while it was the innermost
	 * timed frame. It is added up here, and not taken out. */
	uint64_t *bills;
	size_t bill_count;
	bool only_known_paths; /* Add a path only for calls that would otherwise have none. */
};

/* Moves the rows to paths that have their sampled time already, in proportion to it. */
void counts_spread_by_time(struct tally *tally, const struct symbol_table *symbols,
                           struct cell_costs *costs, const struct sampled_spread *sampled);
