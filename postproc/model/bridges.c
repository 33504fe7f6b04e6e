#include "model/bridges.h"

#include <stdlib.h>

#define NO_EDGE UINT64_MAX

enum {
	MAX_SEARCHED = 4096
};

void bridges_clear(struct bridges *bridges)
{
	id_map_clear(&bridges->first_edge);
	id_map_clear(&bridges->known);
	id_map_clear(&bridges->junctions);
	free(bridges->edges.items);
	free(bridges->routines.items);
}

static void index_edges(struct bridges *bridges)
{
	bridges->indexed = true;
	for (size_t i = 0; i < bridges->costs->list.count; i++) {
		const struct cell_cost *entry = &bridges->costs->list.items[i];
		const struct cell *cell = &bridges->tally->cells.items[entry->cell];
		if (cell->kind != CELL_COUNTED || cell->owner == NO_CALLER ||
		    !entry->cost.of[METRIC_CALLS])
			continue;
		uint32_t id = bridges->edges.count;
		*ARRAY_PUSH(bridges->edges) = (struct counted_edge){
		        cell->owner, id_map_find(&bridges->first_edge, cell->routine)};
		id_map_intern(&bridges->first_edge, cell->routine, id);
		id_map_slot(&bridges->first_edge, cell->routine)->id = id;
	}
}

/* Searches breadth first, from the callee towards its callers, and never takes the edge `avoided`.
 * Returns the routines after `caller`, with the callee; none if no way leads there. */
static routine_list find_route(struct bridges *bridges, uint32_t caller, uint32_t callee,
                               uint64_t avoided)
{
	if (!bridges->indexed)
		index_edges(bridges);
	struct id_map leads_to = {0};
	routine_list queue = {0}, route = {0};
	*ARRAY_PUSH(queue) = callee;
	uint32_t first = ID_NONE;
	for (size_t at = 0; first == ID_NONE && at < queue.count && at < MAX_SEARCHED; at++) {
		uint32_t routine = queue.items[at];
		for (uint32_t edge = id_map_find(&bridges->first_edge, routine); edge != ID_NONE;
		     edge = bridges->edges.items[edge].next) {
			uint32_t outer = bridges->edges.items[edge].caller;
			if (id_pair(outer, routine) == avoided)
				continue;
			if (outer == caller)
				first = routine;
			if (outer == callee || id_map_find(&leads_to, outer) != ID_NONE)
				continue;
			id_map_intern(&leads_to, outer, routine);
			*ARRAY_PUSH(queue) = outer;
		}
	}
	for (uint32_t at = first; at != ID_NONE; at = id_map_find(&leads_to, at))
		*ARRAY_PUSH(route) = at;
	free(queue.items);
	id_map_clear(&leads_to);
	return route;
}

static uint32_t find_bridge(struct bridges *bridges, uint32_t caller, uint32_t callee)
{
	routine_list route = find_route(bridges, caller, callee, NO_EDGE);
	uint32_t chain = EMPTY_CHAIN;
	for (size_t i = 0; i + 1 < route.count; i++)
		chain = sample_chain(&bridges->tally->sample_names, chain, route.items[i]);
	free(route.items);
	return chain;
}

static uint32_t find_junction(struct bridges *bridges, uint32_t caller, uint32_t callee)
{
	routine_list route = find_route(bridges, caller, callee, NO_EDGE);
	uint32_t junction = UNKNOWN_ROUTINE;
	for (size_t i = route.count; junction == UNKNOWN_ROUTINE && i-- > 0;) {
		uint64_t edge = id_pair(i ? route.items[i - 1] : caller, route.items[i]);
		routine_list other = find_route(bridges, caller, callee, edge);
		if (other.count)
			junction = route.items[i];
		free(other.items);
	}
	free(route.items);
	return junction;
}

/* Leaves the chain in bridges->routines. */
static bool has_gap(struct bridges *bridges, uint32_t chain)
{
	chain_routines(&bridges->tally->sample_names, chain, &bridges->routines);
	return bridges->routines.count && bridges->routines.items[0] == CHAIN_GAP;
}

uint32_t bridge_chain(struct bridges *bridges, uint32_t caller, uint32_t chain)
{
	const routine_list *routines = &bridges->routines;
	if (!has_gap(bridges, chain))
		return chain;
	if (routines->count == 1)
		return EMPTY_CHAIN;

	uint64_t key = id_pair(caller, routines->items[1]);
	chain = id_map_find(&bridges->known, key);
	if (chain == ID_NONE)
		chain = id_map_intern(&bridges->known, key,
		                      find_bridge(bridges, caller, routines->items[1]));
	for (size_t i = 1; i < routines->count; i++)
		chain = sample_chain(&bridges->tally->sample_names, chain, routines->items[i]);
	return chain;
}

uint32_t bridge_junction(struct bridges *bridges, uint32_t caller, uint32_t chain)
{
	if (!has_gap(bridges, chain) || bridges->routines.count == 1)
		return UNKNOWN_ROUTINE;
	uint32_t callee = bridges->routines.items[1];
	uint32_t junction = id_map_find(&bridges->junctions, id_pair(caller, callee));
	return junction != ID_NONE ? junction
	                           : id_map_intern(&bridges->junctions, id_pair(caller, callee),
	                                           find_junction(bridges, caller, callee));
}
