/* Turns what threads measured, counted and sampled into their final costs, for one snapshot. The
 * threads' own cells stay as they were measured. */
#pragma once
#include "model/stack.h"

struct thread_estimate {
	struct routine_cost *routines;
	size_t routine_count;
	struct cell_costs cells; /* Empty unless they were asked for. */
};

struct estimate {
	struct profile_sampling sampling;
	/* By thread; only those with tally_thread.estimated are filled in. */
	struct thread_estimate *threads;
	size_t thread_count;
	ARRAY(struct cost) sum; /* Over those threads, by cell. May be shorter than the cells. */
	struct id_map doubted_edges; /* See path_doubts.h. */
};

/* Adds paths to the replay's tally, which must have no pending costs. */
struct estimate estimate_make(const struct replay *replay, bool with_cells);
void estimate_clear(struct estimate *estimate);
