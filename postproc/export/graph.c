/* Recomputes totals from the paths in focus, counting a stretch once under recursion. */
#include "export/graph.h"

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
		uint32_t owner = focus->owner[id];
		if (owner != PROFILE_NONE) {
			totals[owner].exclusive_ns += node->totals.exclusive_ns;
			totals[owner].exclusive_off_cpu_ns += node->totals.exclusive_off_cpu_ns;
		}
		struct profile_totals *own = &totals[id];
		own->calls = focus->shown[id] ? node->totals.calls : 0;
		own->inclusive_ns += own->exclusive_ns;
		own->inclusive_off_cpu_ns += own->exclusive_off_cpu_ns;
		totals[node->parent].inclusive_ns += own->inclusive_ns;
		totals[node->parent].inclusive_off_cpu_ns += own->inclusive_off_cpu_ns;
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
	if (edge) {
		edge->calls += part.calls;
		edge->exclusive_ns += part.exclusive_ns;
		edge->exclusive_off_cpu_ns += part.exclusive_off_cpu_ns;
	}
	if (edge && !recount->open_on_edge[edge - profile->edges]++) {
		edge->inclusive_ns += part.inclusive_ns;
		edge->inclusive_off_cpu_ns += part.inclusive_off_cpu_ns;
	}
	if (!node->outermost)
		part.inclusive_ns = part.inclusive_off_cpu_ns = 0;
	struct profile_function *function = &profile->functions[node->function];
	profile_totals_add(&function->totals, &part);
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

static void narrow(const struct export_job *job)
{
	struct profile *profile = job->profile;
	CLEANUP(focus_free) struct focus focus = focus_create(job);
	CLEANUP(free_cleanup) struct profile_totals *totals = focused_node_totals(profile, &focus);
	CLEANUP(free_cleanup)
	uint32_t *open_on_edge = xcalloc(profile->edge_count, sizeof(uint32_t));
	profile->totals = totals[PROFILE_ROOT];
	profile->totals.exclusive_ns = profile->totals.inclusive_ns;
	profile->totals.exclusive_off_cpu_ns = profile->totals.inclusive_off_cpu_ns;
	for (size_t i = 0; i < profile->function_count; i++) {
		profile->functions[i].totals = (struct profile_totals){0};
		profile->functions[i].root_calls = 0;
	}
	for (size_t i = 0; i < profile->edge_count; i++) {
		struct profile_edge *edge = &profile->edges[i];
		*edge = (struct profile_edge){
		        .caller = edge->caller, .callee = edge->callee, .exact = edge->exact};
	}

	struct recount recount = {profile, totals, open_on_edge};
	for (uint32_t id = profile->nodes[PROFILE_ROOT].first_child; id != PROFILE_NONE;) {
		enter_node(&recount, id);
		uint32_t child = profile->nodes[id].first_child;
		id = child != PROFILE_NONE ? child : leave_nodes(&recount, id);
	}
}

bool graph_load(struct export_job *job, struct error *err)
{
	if (!job->load(job, &(struct export_load){0}, err))
		return false;
	if (focus_is_narrowed(job))
		narrow(job);
	return true;
}

struct rank_context {
	const struct export_job *job;
	enum graph_order order;
};

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct rank_context *rank = context;
	uint32_t ids[] = {*(const uint32_t *)left, *(const uint32_t *)right};
	uint64_t ns[2];
	uint64_t calls[2];
	for (size_t i = 0; i < 2; i++) {
		const struct profile_totals *totals = &rank->job->profile->functions[ids[i]].totals;
		ns[i] = rank->order == BY_SELF_TIME ? EXPORT_SELF_NS(rank->job, totals)
		                                    : EXPORT_TOTAL_NS(rank->job, totals);
		calls[i] = totals->calls;
	}
	if (ns[0] != ns[1])
		return ns[0] > ns[1] ? -1 : 1;
	if (calls[0] != calls[1])
		return calls[0] > calls[1] ? -1 : 1;
	return ids[0] < ids[1] ? -1 : 1;
}

struct ranking graph_rank(const struct export_job *job, enum graph_order order)
{
	const struct profile *profile = job->profile;
	struct ranking ranking = {.ids = xcalloc(profile->function_count, sizeof(uint32_t))};
	for (uint32_t id = 0; id < profile->function_count; id++) {
		if (graph_has_function(&profile->functions[id]))
			ranking.ids[ranking.count++] = id;
	}
	qsort_r(ranking.ids, ranking.count, sizeof(uint32_t), compare_functions,
	        &(struct rank_context){job, order});
	return ranking;
}

void ranking_free(struct ranking *ranking)
{
	free(ranking->ids);
}
