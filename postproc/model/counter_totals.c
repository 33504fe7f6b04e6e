#include "model/counter_totals.h"

#include "model/bridges.h"
#include "model/counter_list.h"
#include "model/deposit.h"
#include "model/rollup.h"
#include "util/cleanup.h"

_Static_assert((int)MAX_COUNTERS <= METRICS, "a cost has room for every counter");

/* A path must come after its parent. */
static void add_ancestors(const struct tally *tally, struct cell_costs *costs, uint32_t path)
{
	ARRAY(uint32_t) missing = {0};
	for (; path != ROOT_CELL && id_map_find(&costs->index, path) == ID_NONE;
	     path = tally->cells.items[path].owner)
		*ARRAY_PUSH(missing) = path;
	while (missing.count)
		cell_costs_add(costs, missing.items[--missing.count], &(struct cost){0});
	free(missing.items);
}

static void add_thread(struct session *session, const struct tally_thread *thread,
                       struct cell_costs *costs)
{
	struct tally *tally = &session->tally;
	const struct profile *profile = session->publisher.profile;
	CLEANUP(depositor_clear)
	struct depositor depositor = {.tally = tally, .max_paths = session->replay.max_paths};
	CLEANUP(bridges_clear) struct bridges bridges = {.tally = tally, .costs = &thread->cells};

	for (size_t i = 0; i < thread->samples.list.count; i++) {
		const struct sample_row *row = &thread->samples.list.items[i];
		enum place_kind kind = tally->sample_names.places.items[row->place].kind;
		uint32_t slot = place_is_counter(kind)
		                        ? profile_find_counter(profile, kind - PLACE_FIRST_COUNTER)
		                        : PROFILE_NONE;
		if (slot == PROFILE_NONE)
			continue;
		/* Under a folded path, the chain starts with the folded frames. */
		const struct cell *cell = &tally->cells.items[row->path];
		uint32_t path = cell->routine == FOLDED_ROUTINE ? cell->owner : row->path;
		uint32_t chain = bridge_chain(&bridges, cell->routine, row->chain);
		struct cost cost = {0};
		cost.of[slot] = counter_scaled(profile, thread->process, slot, row->weight_ns);
		add_ancestors(tally, costs, path);
		deposit(&depositor, costs, path, chain, &cost);
	}
}

struct counter_costs counter_costs_make(struct session *session)
{
	const struct tally *tally = &session->tally;
	if (!session->publisher.profile->counter_count)
		return (struct counter_costs){0};
	struct counter_costs costs = {xcalloc(tally->threads.count, sizeof(*costs.threads)),
	                              tally->threads.count};
	for (size_t i = 0; i < costs.thread_count; i++)
		add_thread(session, &tally->threads.items[i], &costs.threads[i]);
	return costs;
}

/* Either cost may be NULL. */
static void add_amounts(struct profile_totals *totals, const struct cost *own,
                        const struct cost *inclusive)
{
	for (size_t i = 0; i < MAX_COUNTERS; i++) {
		totals->counters[i].exclusive += own ? own->of[i] : 0;
		totals->counters[i].inclusive += inclusive ? inclusive->of[i] : 0;
	}
}

static void fill_functions(const struct cell_costs *costs, const struct publisher *publisher,
                           struct profile *profile, struct profile_thread *thread)
{
	size_t count;
	CLEANUP(free_cleanup)
	struct routine_cost *rows = rollup_routines(publisher->tally, costs, &count);
	struct id_map listed = {0};
	for (size_t i = 0; i < thread->function_count; i++)
		id_map_intern(&listed, thread->functions[i].function, i);
	thread->functions = xreallocarray(thread->functions, thread->function_count + count + 1,
	                                  sizeof(*thread->functions));
	for (const struct routine_cost *row = rows; row < rows + count; row++) {
		uint32_t function = publisher->function_of_routine.items[row->routine];
		uint32_t at = id_map_intern(&listed, function, thread->function_count);
		if (at == thread->function_count)
			thread->functions[thread->function_count++] =
			        (struct profile_thread_function){.function = function};
		add_amounts(&thread->functions[at].totals, &row->own, &row->inclusive);
		add_amounts(&profile->functions[function].totals, &row->own, &row->inclusive);
		add_amounts(&thread->totals, &row->own, &row->own);
		add_amounts(&profile->processes[thread->process].totals, &row->own, &row->own);
		add_amounts(&profile->totals, &row->own, &row->own);
		add_amounts(&profile->nodes[PROFILE_ROOT].totals, NULL, &row->own);
	}
	id_map_clear(&listed);
}

static void fill_thread_nodes(const struct cell_costs *costs, const struct publisher *publisher,
                              struct profile_thread *thread)
{
	CLEANUP(free_cleanup) struct cost *inclusive = rollup_inclusive(publisher->tally, costs);
	struct id_map listed = {0};
	for (size_t i = 0; i < thread->node_count; i++)
		id_map_intern(&listed, thread->nodes[i].node, i);
	thread->nodes = xreallocarray(thread->nodes, thread->node_count + costs->list.count,
	                              sizeof(*thread->nodes));
	for (size_t i = 0; i < costs->list.count; i++) {
		uint32_t node = publisher->node_of_cell.items[costs->list.items[i].cell];
		if (node == ID_NONE)
			continue;
		uint32_t at = id_map_intern(&listed, node, thread->node_count);
		if (at == thread->node_count)
			thread->nodes[thread->node_count++] =
			        (struct profile_thread_node){.node = node};
		add_amounts(&thread->nodes[at].totals, &costs->list.items[i].cost, &inclusive[i]);
	}
	id_map_clear(&listed);
}

/* The edge by which a cell is entered, or ID_NONE. */
static uint32_t find_edge(const struct publisher *publisher, const struct profile *profile,
                          const struct cell *cell)
{
	uint32_t owner = cell->owner;
	if (cell->kind == CELL_PATH)
		owner = owner == ROOT_CELL ? NO_CALLER
		                           : publisher->tally->cells.items[owner].routine;
	if (cell->kind == CELL_FOLDED_SPAN || owner == NO_CALLER)
		return ID_NONE;
	const uint32_t *functions = publisher->function_of_routine.items;
	const struct profile_function *caller = &profile->functions[functions[owner]];
	uint32_t low = caller->first_callee, high = low + caller->callee_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (profile->edges[middle].callee == functions[cell->routine])
			return middle;
		if (profile->edges[middle].callee < functions[cell->routine])
			low = middle + 1;
		else
			high = middle;
	}
	return ID_NONE;
}

static void fill_nodes_and_edges(const struct cell_costs *costs, const struct publisher *publisher,
                                 struct profile *profile)
{
	const struct tally *tally = publisher->tally;
	size_t count = costs->list.count;
	CLEANUP(free_cleanup) uint32_t *parents = xcalloc(count, sizeof(*parents));
	CLEANUP(free_cleanup) uint32_t *edges = xcalloc(count, sizeof(*edges));
	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &tally->cells.items[costs->list.items[i].cell];
		parents[i] =
		        cell->kind == CELL_PATH ? id_map_find(&costs->index, cell->owner) : ID_NONE;
		edges[i] = find_edge(publisher, profile, cell);
	}
	CLEANUP(free_cleanup)
	bool *outermost = rollup_outermost(parents, edges, count, profile->edge_count);
	CLEANUP(free_cleanup) struct cost *inclusive = rollup_inclusive(tally, costs);
	for (size_t i = 0; i < count; i++) {
		const struct cell_cost *entry = &costs->list.items[i];
		enum cell_kind kind = tally->cells.items[entry->cell].kind;
		if (kind == CELL_PATH)
			add_amounts(
			        &profile->nodes[publisher->node_of_cell.items[entry->cell]].totals,
			        &entry->cost, &inclusive[i]);
		if (edges[i] != ID_NONE)
			add_amounts(&profile->edges[edges[i]].totals,
			            kind == CELL_FOLDED_EDGE ? NULL : &entry->cost,
			            outermost[i] && kind != CELL_FOLDED_CALLS ? &inclusive[i]
			                                                      : NULL);
	}
}

void counter_costs_publish(struct counter_costs *costs, const struct publisher *publisher,
                           struct profile *profile, bool thread_nodes)
{
	struct cell_costs all = {0};
	for (size_t i = 0; i < costs->thread_count; i++) {
		struct cell_costs *own = &costs->threads[i];
		if (!own->list.count)
			continue;
		fill_functions(own, publisher, profile, &profile->threads[i]);
		if (thread_nodes)
			fill_thread_nodes(own, publisher, &profile->threads[i]);
		cell_costs_add_all(&all, own);
		cell_costs_clear(own);
	}
	if (all.list.count)
		fill_nodes_and_edges(&all, publisher, profile);
	cell_costs_clear(&all);
	free(TAKE(costs->threads));
}
