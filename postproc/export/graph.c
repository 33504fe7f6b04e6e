/* Recomputes totals from the paths in focus, counting a stretch once under recursion. */
#include "export/graph.h"

#include <string.h>

#include "export/focus.h"
#include "util/cleanup.h"
#include "util/memory.h"

struct recount {
	struct profile *profile;
	const struct profile_totals *totals; /* By node. */
	uint32_t *open_on_edge;              /* How often each edge is on the current path. */
};

static struct profile_totals *focused_node_totals(const struct profile *profile,
                                                  const struct focus *focus)
{
	struct profile_totals *totals = xcalloc(profile->node_count, sizeof(*totals));
	for (size_t id = profile->node_count; id-- > 1;) {
		const struct profile_node *node = &profile->nodes[id];
		totals[id].calls = focus->shown[id] ? node->totals.calls : 0;
		for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
			uint32_t owner = focus_owner(focus, id, metric);
			if (owner != PROFILE_NONE)
				totals[owner].exclusive[metric] += node->totals.exclusive[metric];
			totals[id].inclusive[metric] += totals[id].exclusive[metric];
		}
		uint32_t owner = focus_owner(focus, id, METRIC_TIME);
		for (size_t i = 0; i < profile->counter_count; i++) {
			if (owner != PROFILE_NONE)
				totals[owner].counters[i].exclusive +=
				        node->totals.counters[i].exclusive;
			totals[id].counters[i].inclusive += totals[id].counters[i].exclusive;
		}
		profile_totals_add_inclusive(&totals[node->parent], &totals[id]);
	}
	return totals;
}

static int compare_callee(const void *callee, const void *edge)
{
	uint32_t a = *(const uint32_t *)callee;
	uint32_t b = ((const struct profile_edge *)edge)->callee;
	return (a > b) - (a < b);
}

static struct profile_edge *edge_into(const struct profile *profile, uint32_t id)
{
	const struct profile_node *node = &profile->nodes[id];
	if (node->parent == PROFILE_ROOT)
		return NULL;
	const struct profile_function *caller =
	        &profile->functions[profile->nodes[node->parent].function];
	if (!caller->callee_count)
		return NULL;
	return bsearch(&node->function, &profile->edges[caller->first_callee], caller->callee_count,
	               sizeof(struct profile_edge), compare_callee);
}

static void enter_node(struct recount *recount, uint32_t id)
{
	struct profile *profile = recount->profile;
	const struct profile_node *node = &profile->nodes[id];
	struct profile_totals part = recount->totals[id];
	struct profile_edge *edge = edge_into(profile, id);
	if (edge)
		profile_totals_add_own(&edge->totals, &part);
	if (edge && !recount->open_on_edge[edge - profile->edges]++)
		profile_totals_add_inclusive(&edge->totals, &part);
	struct profile_function *function = &profile->functions[node->function];
	profile_totals_add_own(&function->totals, &part);
	if (node->outermost)
		profile_totals_add_inclusive(&function->totals, &part);
	function->root_calls += node->parent == PROFILE_ROOT ? part.calls : 0;
	profile->totals.calls += part.calls;
}

/* Returns the node to enter next, or PROFILE_NONE. */
static uint32_t leave_nodes(struct recount *recount, uint32_t id)
{
	const struct profile *profile = recount->profile;
	for (; id != PROFILE_ROOT; id = profile->nodes[id].parent) {
		const struct profile_edge *edge = edge_into(profile, id);
		if (edge)
			recount->open_on_edge[edge - profile->edges]--;
		if (profile->nodes[id].next_sibling != PROFILE_NONE)
			return profile->nodes[id].next_sibling;
	}
	return PROFILE_NONE;
}

static void narrow(const struct export_request *request)
{
	struct profile *profile = request->profile;
	CLEANUP(focus_free) struct focus focus = focus_create(request);
	CLEANUP(free_cleanup) struct profile_totals *totals = focused_node_totals(profile, &focus);
	CLEANUP(free_cleanup)
	uint32_t *open_on_edge = xcalloc(profile->edge_count, sizeof(uint32_t));
	profile->totals = totals[PROFILE_ROOT];
	memcpy(profile->totals.exclusive, profile->totals.inclusive,
	       sizeof(profile->totals.exclusive));
	for (size_t i = 0; i < profile->counter_count; i++)
		profile->totals.counters[i].exclusive = profile->totals.counters[i].inclusive;
	for (size_t i = 0; i < profile->function_count; i++) {
		profile->functions[i].totals = (struct profile_totals){0};
		profile->functions[i].root_calls = 0;
	}
	for (size_t i = 0; i < profile->edge_count; i++)
		profile->edges[i].totals = (struct profile_totals){0};

	struct recount recount = {profile, totals, open_on_edge};
	for (uint32_t id = profile->nodes[PROFILE_ROOT].first_child; id != PROFILE_NONE;) {
		enter_node(&recount, id);
		uint32_t child = profile->nodes[id].first_child;
		id = child != PROFILE_NONE ? child : leave_nodes(&recount, id);
	}
}

bool graph_load(struct export_request *request, struct error *err)
{
	if (!request->load(request, &(struct export_load){0}, err))
		return false;
	if (focus_is_narrowed(request))
		narrow(request);
	return true;
}

struct rank_context {
	const struct export_request *request;
	enum graph_order order;
};

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct rank_context *rank = context;
	uint32_t ids[] = {*(const uint32_t *)left, *(const uint32_t *)right};
	uint64_t weights[2];
	uint64_t calls[2];
	for (size_t i = 0; i < 2; i++) {
		const struct profile_totals *totals =
		        &rank->request->profile->functions[ids[i]].totals;
		weights[i] = rank->order == BY_SELF_WEIGHT
		                     ? export_self_weight(rank->request, totals)
		                     : export_total_weight(rank->request, totals);
		calls[i] = totals->calls;
	}
	if (weights[0] != weights[1])
		return weights[0] > weights[1] ? -1 : 1;
	if (calls[0] != calls[1])
		return calls[0] > calls[1] ? -1 : 1;
	return ids[0] < ids[1] ? -1 : 1;
}

struct graph_ranking graph_rank(const struct export_request *request, enum graph_order order)
{
	const struct profile *profile = request->profile;
	struct graph_ranking ranking = {.ids = xcalloc(profile->function_count, sizeof(uint32_t))};
	for (uint32_t id = 0; id < profile->function_count; id++) {
		if (graph_has_function(&profile->functions[id]))
			ranking.ids[ranking.count++] = id;
	}
	qsort_r(ranking.ids, ranking.count, sizeof(uint32_t), compare_functions,
	        &(struct rank_context){request, order});
	return ranking;
}

void graph_ranking_free(struct graph_ranking *ranking)
{
	free(ranking->ids);
}
