#include "model/deposit.h"

#include <stdlib.h>

/* Past the limit on paths, a chain's time is kept as that of folded calls is: see enum cell_kind.
 */
static void deposit_folded(struct depositor *depositor, struct cell_costs *costs, uint32_t caller,
                           size_t from, const struct cost *cost)
{
	struct tally *tally = depositor->tally;
	const routine_list *routines = &depositor->routines;
	struct id_map paid = {0};
	id_map_intern(&paid, cell_key(CELL_FOLDED_SPAN, 0, caller), 0);
	for (size_t i = 0; i < from; i++)
		id_map_intern(&paid, cell_key(CELL_FOLDED_SPAN, 0, routines->items[i]), 0);
	for (size_t i = from; i < routines->count; caller = routines->items[i++]) {
		uint32_t routine = routines->items[i];
		const struct cell spans[] = {
		        {.kind = CELL_FOLDED_SPAN, .routine = routine},
		        {.kind = CELL_FOLDED_EDGE, .owner = caller, .routine = routine}};
		for (const struct cell *span = spans; span < spans + COUNT_OF(spans); span++) {
			uint64_t key = cell_key(span->kind, span->owner, routine);
			if (id_map_find(&paid, key) == ID_NONE)
				cell_costs_add(costs,
				               tally_cell(tally, span->kind, span->owner, routine),
				               cost);
			id_map_intern(&paid, key, 0);
		}
		if (i + 1 == routines->count)
			cell_costs_add(costs, tally_cell(tally, CELL_FOLDED_CALLS, caller, routine),
			               cost);
	}
	id_map_clear(&paid);
}

void deposit(struct depositor *depositor, struct cell_costs *costs, uint32_t path, uint32_t chain,
             const struct cost *cost)
{
	struct tally *tally = depositor->tally;
	chain_routines(&tally->sample_names, chain, &depositor->routines);
	if (chain == EMPTY_CHAIN && path != ROOT_CELL)
		cell_costs_add(costs, path, cost);
	for (size_t i = 0; i < depositor->routines.count; i++) {
		struct cell caller = tally->cells.items[path];
		uint32_t routine = depositor->routines.items[i];
		uint64_t limit = depositor->max_paths;
		if (caller.kind != CELL_PATH ||
		    (limit && tally->path_count >= limit &&
		     id_map_find(&tally->index, cell_key(CELL_PATH, path, routine)) == ID_NONE)) {
			if (caller.kind == CELL_PATH)
				cell_costs_add(costs,
				               tally_cell(tally, CELL_PATH, path, FOLDED_ROUTINE),
				               cost);
			deposit_folded(depositor, costs,
			               path == ROOT_CELL ? NO_CALLER : caller.routine, i, cost);
			return;
		}
		path = tally_cell(tally, CELL_PATH, path, routine);
		cell_costs_add(costs, path,
		               i + 1 == depositor->routines.count ? cost : &(struct cost){0});
	}
}

void depositor_clear(struct depositor *depositor)
{
	free(depositor->routines.items);
}
