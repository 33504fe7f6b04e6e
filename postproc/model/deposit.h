/* Puts what samples found in a chain of counted functions on that chain's paths. */
#pragma once
#include "model/tally.h"

struct depositor {
	struct tally *tally;
	uint64_t max_paths;    /* 0 is no limit. */
	routine_list routines; /* Scratch. */
};

/* Adds a cost at the end of a chain under a path, and makes the paths that the limit allows.
 * `costs` must have the path already, unless it is the root. */
void deposit(struct depositor *depositor, struct cell_costs *costs, uint32_t path, uint32_t chain,
             const struct cost *cost);

void depositor_clear(struct depositor *depositor);
