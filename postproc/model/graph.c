#include "model/graph.h"

#include <stdlib.h>

#include "util/cleanup.h"
#include "util/memory.h"

static int compare_edges(const void *left, const void *right)
{
	const struct profile_edge *a = left, *b = right;
	if (a->caller != b->caller)
		return a->caller < b->caller ? -1 : 1;
	return (a->callee > b->callee) - (a->callee < b->callee);
}

static void index_edges(struct profile *profile)
{
	struct profile_function *functions = profile->functions;
	if (profile->edge_count)
		qsort(profile->edges, profile->edge_count, sizeof(*profile->edges), compare_edges);
	for (size_t i = 0; i < profile->edge_count; i++) {
		const struct profile_edge *edge = &profile->edges[i];
		functions[edge->caller].callee_count++;
		functions[edge->callee].caller_count++;
		functions[edge->caller].recursive |= edge->caller == edge->callee;
	}

	uint32_t callees = 0, callers = 0;
	for (size_t i = 0; i < profile->function_count; i++) {
		functions[i].first_callee = callees;
		functions[i].first_caller = callers;
		callees += functions[i].callee_count;
		callers += functions[i].caller_count;
		functions[i].caller_count = 0;
	}
	profile->caller_edges = xcalloc(profile->edge_count, sizeof(*profile->caller_edges));
	for (size_t i = 0; i < profile->edge_count; i++) {
		struct profile_function *callee = &functions[profile->edges[i].callee];
		profile->caller_edges[callee->first_caller + callee->caller_count++] = i;
	}
}

/* Tarjan's strongly connected components, with the recursion kept in `caller`. */
struct visit {
	uint32_t order, lowest; /* From 1; 0 is not yet visited. */
	uint32_t caller, next_callee;
	bool placed;
};

struct cycle_search {
	struct profile *profile;
	struct visit *visits;
	uint32_t *unplaced;
	uint32_t unplaced_count, visited;
};

static uint32_t visit(struct cycle_search *search, uint32_t function, uint32_t caller)
{
	uint32_t order = ++search->visited;
	search->visits[function] =
	        (struct visit){.order = order, .lowest = order, .caller = caller};
	search->unplaced[search->unplaced_count++] = function;
	return function;
}

static void place_component(struct cycle_search *search, uint32_t head)
{
	bool alone = search->unplaced[search->unplaced_count - 1] == head;
	uint32_t cycle = alone ? 0 : ++search->profile->cycle_count, member;
	do {
		member = search->unplaced[--search->unplaced_count];
		search->visits[member].placed = true;
		search->profile->functions[member].cycle = cycle;
		search->profile->functions[member].recursive |= !alone;
	} while (member != head);
}

static void search_from(struct cycle_search *search, uint32_t start)
{
	for (uint32_t at = visit(search, start, PROFILE_NONE); at != PROFILE_NONE;) {
		const struct profile_function *function = &search->profile->functions[at];
		struct visit *here = &search->visits[at];
		if (here->next_callee == function->callee_count) {
			if (here->lowest == here->order)
				place_component(search, at);
			at = here->caller;
			continue;
		}
		uint32_t callee =
		        search->profile->edges[function->first_callee + here->next_callee].callee;
		const struct visit *there = &search->visits[callee];
		if (!there->order) {
			at = visit(search, callee, at);
			continue;
		}
		if (!there->placed && there->lowest < here->lowest)
			here->lowest = there->lowest;
		here->next_callee++;
	}
}

void graph_link(struct profile *profile)
{
	index_edges(profile);
	CLEANUP(free_cleanup)
	struct visit *visits = xcalloc(profile->function_count, sizeof(*visits));
	CLEANUP(free_cleanup)
	uint32_t *unplaced = xcalloc(profile->function_count, sizeof(*unplaced));
	struct cycle_search search = {.profile = profile, .visits = visits, .unplaced = unplaced};
	for (size_t i = 0; i < profile->function_count; i++)
		if (!visits[i].order)
			search_from(&search, i);
}
