/* Shares out measured time by samples. Events measure the own time of each path of open frames, an
 * *anchor*. The samples that fell there say how much of it was our probes', and how the rest
 * divides among the anchor itself and the chains of counted functions under it. */
#pragma once
#include "model/tally.h"

struct sharing_rules {
	struct tally *tally;
	const struct symbol_table *symbols;
	uint64_t max_paths; /* 0 is no limit. */
	double period_ns;   /* The time that a sample stands for. */
};

struct sharing;

/* Turns `costs`, as they were measured and counted, into estimates, in place. They belong to one
 * thread or to a pool of threads, and `rows` are their samples. Borrows the rules. */
struct sharing *sharing_create(const struct sharing_rules *rules, struct cell_costs *costs,
                               const struct sample_row *rows, size_t row_count);
void sharing_destroy(struct sharing *sharing);

/* Does the same for one of the pool's threads, by the pool's proportions among the functions that
 * the thread called. Once every thread has been through this, their times add up to the pool's. */
void sharing_apply(struct sharing *pool, struct cell_costs *costs);
