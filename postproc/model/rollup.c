#include "model/rollup.h"

#include <stdlib.h>

#include "util/cleanup.h"

bool *rollup_outermost(const uint32_t *parents, const uint32_t *keys, size_t count,
                       size_t key_count)
{
	CLEANUP(free_cleanup) uint32_t *sizes = xcalloc(count, sizeof(*sizes));
	for (size_t i = count; i-- > 0;) {
		sizes[i]++;
		if (parents[i] != ID_NONE)
			sizes[parents[i]] += sizes[i];
	}

	/* In depth-first order a subtree is one range, so no stack is needed. */
	CLEANUP(free_cleanup) uint32_t *order = xcalloc(count, sizeof(*order));
	CLEANUP(free_cleanup) uint32_t *next_child = xcalloc(count, sizeof(*next_child));
	uint32_t next_root = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t *next = parents[i] == ID_NONE ? &next_root : &next_child[parents[i]];
		order[*next] = i;
		next_child[i] = *next + 1;
		*next += sizes[i];
	}

	bool *outermost = xcalloc(count, sizeof(*outermost));
	CLEANUP(free_cleanup) uint32_t *covered_until = xcalloc(key_count, sizeof(*covered_until));
	for (size_t at = 0; at < count; at++) {
		uint32_t member = order[at], key = keys[member];
		if (key != ID_NONE && at >= covered_until[key]) {
			outermost[member] = true;
			covered_until[key] = at + sizes[member];
		}
	}
	return outermost;
}

/* For each entry, the entry of its parent path. */
static uint32_t *find_parents(const struct tally *tally, const struct cell_costs *costs)
{
	const struct cell_cost *list = costs->list.items;
	struct id_map seen = {0};
	uint32_t *parents = xcalloc(costs->list.count, sizeof(*parents));
	for (size_t i = 0; i < costs->list.count; i++) {
		const struct cell *cell = &tally->cells.items[list[i].cell];
		/* Long lists are mostly in the tally's own order, where no map is needed. */
		if (cell->kind != CELL_PATH || cell->owner == ROOT_CELL)
			parents[i] = ID_NONE;
		else if (cell->owner <= i && list[cell->owner - 1].cell == cell->owner)
			parents[i] = cell->owner - 1;
		else
			parents[i] = id_map_find(&seen, cell->owner);
		if (list[i].cell != i + 1)
			id_map_intern(&seen, list[i].cell, i);
	}
	id_map_clear(&seen);
	return parents;
}

static struct cost *sum_upwards(const struct cell_costs *costs, const uint32_t *parents)
{
	struct cost *inclusive = xcalloc(costs->list.count, sizeof(*inclusive));
	for (size_t i = costs->list.count; i-- > 0;) {
		cost_add(&inclusive[i], &costs->list.items[i].cost);
		if (parents[i] != ID_NONE)
			cost_add(&inclusive[parents[i]], &inclusive[i]);
	}
	return inclusive;
}

struct cost *rollup_inclusive(const struct tally *tally, const struct cell_costs *costs)
{
	CLEANUP(free_cleanup) uint32_t *parents = find_parents(tally, costs);
	return sum_upwards(costs, parents);
}

static bool counts_for_routine(const struct cell *cell)
{
	return cell->routine != FOLDED_ROUTINE && cell->kind != CELL_FOLDED_EDGE &&
	       cell->kind != CELL_SITE;
}

struct routine_cost *rollup_routines(const struct tally *tally, const struct cell_costs *costs,
                                     size_t *count)
{
	size_t entries = costs->list.count;
	struct id_map rows = {0};
	CLEANUP(free_cleanup) uint32_t *row_of = xcalloc(entries, sizeof(*row_of));
	for (size_t i = 0; i < entries; i++) {
		const struct cell *cell = &tally->cells.items[costs->list.items[i].cell];
		row_of[i] = counts_for_routine(cell)
		                    ? id_map_intern(&rows, cell->routine, rows.count)
		                    : ID_NONE;
	}
	*count = rows.count;
	id_map_clear(&rows);

	CLEANUP(free_cleanup) uint32_t *parents = find_parents(tally, costs);
	CLEANUP(free_cleanup) struct cost *inclusive = sum_upwards(costs, parents);
	CLEANUP(free_cleanup) bool *outermost = rollup_outermost(parents, row_of, entries, *count);
	struct routine_cost *result = xcalloc(*count, sizeof(*result));
	for (size_t i = 0; i < entries; i++) {
		if (row_of[i] == ID_NONE)
			continue;
		const struct cell *cell = &tally->cells.items[costs->list.items[i].cell];
		struct routine_cost *row = &result[row_of[i]];
		row->routine = cell->routine;
		if (cell->kind != CELL_FOLDED_SPAN)
			cost_add(&row->own, &costs->list.items[i].cost);
		if (cell->kind != CELL_FOLDED_CALLS && cell->kind != CELL_COUNTED && outermost[i])
			cost_add(&row->inclusive, &inclusive[i]);
	}
	return result;
}
