/* Sums the costs of paths into inclusive costs, counting a stretch once under recursion. */
#pragma once
#include "model/tally.h"

/* In a forest whose parents come before their children (ID_NONE for a root), finds the members
 * that have no ancestor with the same key. Keys are below key_count, or ID_NONE. Free the result.
 */
bool *rollup_outermost(const uint32_t *parents, const uint32_t *keys, size_t count,
                       size_t key_count);

/* Each entry's cost with that of the paths under it. Free the result. */
struct cost *rollup_inclusive(const struct tally *tally, const struct cell_costs *costs);

/* One cost for each routine that the cells mention. Free the result. */
struct routine_cost *rollup_routines(const struct tally *tally, const struct cell_costs *costs,
                                     size_t *count);
