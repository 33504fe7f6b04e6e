/* Gives a profile's call graph its shape: the order of edges, and the cycles. */
#pragma once
#include "model/profile.h"

/* Sorts the edges, then fills in caller_edges, cycle_count and each function's edge ranges, `cycle`
 * and `recursive`. */
void graph_link(struct profile *profile);
