#include "model/path_doubts.h"

#include <stdlib.h>

#include "util/cleanup.h"

struct doubts {
	struct id_map first_row; /* By caller: an entry of the measured costs. */
	uint32_t *next_row;      /* By entry. */
	/* The routines that ran on several paths, or may have; as a list and as a set. */
	routine_list scattered;
	struct id_map is_scattered;
};

static void doubts_cleanup(struct doubts *doubts)
{
	id_map_clear(&doubts->first_row);
	free(doubts->next_row);
	free(doubts->scattered.items);
	id_map_clear(&doubts->is_scattered);
}

static void list_rows(struct doubts *doubts, const struct tally *tally,
                      const struct cell_costs *measured)
{
	doubts->next_row = xcalloc(measured->list.count, sizeof(*doubts->next_row));
	for (uint32_t i = 0; i < measured->list.count; i++) {
		const struct cell *cell = &tally->cells.items[measured->list.items[i].cell];
		if (cell->kind != CELL_COUNTED || !measured->list.items[i].cost.of[METRIC_CALLS])
			continue;
		doubts->next_row[i] = id_map_find(&doubts->first_row, cell->owner);
		id_map_intern(&doubts->first_row, cell->owner, i);
		id_map_slot(&doubts->first_row, cell->owner)->id = i;
	}
}

static void scatter(struct doubts *doubts, uint32_t routine)
{
	size_t count = doubts->scattered.count;
	if (id_map_intern(&doubts->is_scattered, routine, count) == count)
		*ARRAY_PUSH(doubts->scattered) = routine;
}

/* Calls that were folded, or found no path, are somewhere else than on the routine's one path. */
static void find_scattered(struct doubts *doubts, const struct tally *tally,
                           const struct cell_costs *spread)
{
	struct id_map first_path = {0};
	for (uint32_t i = 0; i < spread->list.count; i++) {
		const struct cell *cell = &tally->cells.items[spread->list.items[i].cell];
		bool is_pathless =
		        (cell->kind == CELL_FOLDED_CALLS || cell->kind == CELL_COUNTED) &&
		        spread->list.items[i].cost.of[METRIC_CALLS];
		if (is_pathless ||
		    (cell->kind == CELL_PATH && id_map_intern(&first_path, cell->routine, i) != i))
			scatter(doubts, cell->routine);
	}
	id_map_clear(&first_path);
}

void path_doubts_add(struct id_map *edges, const struct tally *tally,
                     const struct cell_costs *measured, const struct cell_costs *spread)
{
	const struct cell *cells = tally->cells.items;
	CLEANUP(doubts_cleanup) struct doubts doubts = {0};
	list_rows(&doubts, tally, measured);
	if (!doubts.first_row.count)
		return;
	scatter(&doubts, NO_CALLER);
	find_scattered(&doubts, tally, spread);
	/* A callee that got one of the paths may as well have run on the others. */
	for (size_t i = 0; i < doubts.scattered.count; i++) {
		uint32_t caller = doubts.scattered.items[i];
		for (uint32_t row = id_map_find(&doubts.first_row, caller); row != ID_NONE;
		     row = doubts.next_row[row]) {
			uint32_t callee = cells[measured->list.items[row].cell].routine;
			id_map_intern(edges, id_pair(caller, callee), 0);
			scatter(&doubts, callee);
		}
	}
}

bool path_is_doubted(const struct id_map *edges, const struct tally *tally, uint32_t cell)
{
	const struct cell *path = &tally->cells.items[cell];
	uint32_t caller =
	        path->owner == ROOT_CELL ? NO_CALLER : tally->cells.items[path->owner].routine;
	return id_map_find(edges, id_pair(caller, path->routine)) != ID_NONE ||
	       id_map_find(edges, id_pair(NO_CALLER, path->routine)) != ID_NONE;
}
