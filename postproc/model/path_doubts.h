/* Tells on which paths the calls are an estimate. Counted calls are certain on their path only if
 * their caller is proved, and in each thread can have run on just one. */
#pragma once
#include "model/tally.h"

/* Adds to a set the edges whose calls had a choice of paths in one thread. `measured` has the
 * thread's counted rows, and `spread` its costs after counts.h has moved those to paths. */
void path_doubts_add(struct id_map *edges, const struct tally *tally,
                     const struct cell_costs *measured, const struct cell_costs *spread);

/* Every path of such an edge is doubted: one that got no share may have deserved it. */
bool path_is_doubted(const struct id_map *edges, const struct tally *tally, uint32_t cell);
