#include "model/snapshot.h"

#include <string.h>
#include <sys/param.h>

#include "model/account.h"
#include "model/graph.h"
#include "model/path_doubts.h"
#include "model/places.h"
#include "model/rollup.h"
#include "util/cleanup.h"

struct snapshot {
	struct profile *profile;
	const struct tally *tally;
	const struct estimate *estimate;
	const uint32_t *node_of_cell, *function_of_routine;
	struct cell_costs all; /* Of all threads. Entry i is cell i + 1. */
	ARRAY(struct profile_edge) edges;
	struct id_map edge_index;
	uint64_t *doubtful_ns; /* By function; see doubtful_cost(). */
};

static void *duplicate(const void *items, size_t count, size_t size)
{
	void *copy = xcalloc(count, size);
	return count ? memcpy(copy, items, count * size) : copy;
}

#define DUPLICATE(items, count) ((items) = duplicate(items, count, sizeof(*(items))))

static struct profile *copy_outline(struct profile *outline, bool last)
{
	struct profile *profile = duplicate(outline, 1, sizeof(*outline));
	symbol_table_share(profile->symbols);
	DUPLICATE(profile->processes, profile->process_count);
	DUPLICATE(profile->threads, profile->thread_count);
	DUPLICATE(profile->modules, profile->module_count);
	DUPLICATE(profile->functions, profile->function_count);
	if (last) {
		outline->nodes = NULL;
		outline->node_count = 0;
	} else {
		DUPLICATE(profile->nodes, profile->node_count);
	}
	profile->warnings = NULL;
	profile->warning_count = 0;
	for (size_t i = 0; i < outline->warning_count; i++)
		profile_warn(profile, outline->warnings[i].code, "%s",
		             outline->warnings[i].message);
	return profile;
}

static struct profile_totals to_totals(const struct profile *profile, const struct cost *own,
                                       const struct cost *inclusive)
{
	struct profile_totals totals = {.calls = own->of[METRIC_CALLS]};
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
		totals.exclusive[metric] = own->of[metric];
		totals.inclusive[metric] = inclusive->of[metric];
	}
	totals.exclusive[METRIC_TIME] = cost_time(own, profile->raw);
	totals.inclusive[METRIC_TIME] = cost_time(inclusive, profile->raw);
	if (profile->raw)
		account_restore_waits(&totals, own, inclusive);
	return totals;
}

static void sum_threads(struct snapshot *snapshot)
{
	const struct tally *tally = snapshot->tally;
	struct cell_cost *all = ARRAY_RESERVE(snapshot->all.list, tally->cells.count);
	snapshot->all.list.count = tally->cells.count - 1;
	for (size_t i = ROOT_CELL + 1; i < tally->cells.count; i++) {
		all[i - 1].cell = i;
		if (i < tally->retired.count)
			all[i - 1].cost = tally->retired.items[i];
		if (i < snapshot->estimate->sum.count)
			cost_add(&all[i - 1].cost, &snapshot->estimate->sum.items[i]);
	}
	for (size_t i = 0; i < tally->threads.count; i++) {
		const struct tally_thread *thread = &tally->threads.items[i];
		if (thread->retired || thread->estimated)
			continue;
		for (size_t j = 0; j < thread->cells.list.count; j++)
			cost_add(&all[thread->cells.list.items[j].cell - 1].cost,
			         &thread->cells.list.items[j].cost);
	}
}

static void fill_nodes(struct snapshot *snapshot)
{
	struct profile *profile = snapshot->profile;
	CLEANUP(free_cleanup)
	struct cost *inclusive = rollup_inclusive(snapshot->tally, &snapshot->all);
	struct cost total = {0};
	for (size_t i = 0; i < snapshot->all.list.count; i++) {
		const struct cell_cost *entry = &snapshot->all.list.items[i];
		uint32_t node = snapshot->node_of_cell[entry->cell];
		if (node == ID_NONE)
			continue;
		profile->nodes[node].totals = to_totals(profile, &entry->cost, &inclusive[i]);
		profile->nodes[node].calls_estimated = path_is_doubted(
		        &snapshot->estimate->doubted_edges, snapshot->tally, entry->cell);
		profile->folded |=
		        snapshot->tally->cells.items[entry->cell].routine == FOLDED_ROUTINE;
		cost_add(&total, &entry->cost);
	}

	profile->totals = to_totals(profile, &total, &total);
	profile->nodes[PROFILE_ROOT].totals = to_totals(profile, &(struct cost){0}, &total);
	profile->nodes[PROFILE_ROOT].totals.calls = total.of[METRIC_CALLS];
	profile->totals.calls =
	        0; /* The functions have them all; the tree may lack counted ones. */
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++)
		profile->has_metric[metric] |= total.of[metric] != 0;
	account_overhead(profile, &total);
}

/* Being preempted must not clear a tiny function's mark, but one that truly waits needs none. */
static bool outweighs(uint64_t probes_ns, const struct cost *own)
{
	enum {
		WAITING_RATIO = 50
	};
	return probes_ns > own->of[METRIC_TIME] - own->of[METRIC_OFF_CPU] &&
	       probes_ns > own->of[METRIC_TIME] / WAITING_RATIO;
}

/* By routine, the calibrated cost of counting its calls, which only threads' own cells keep. */
static uint64_t *sum_counting_costs(const struct snapshot *snapshot)
{
	const struct tally *tally = snapshot->tally;
	uint64_t *sums = xcalloc(snapshot->profile->symbols->routines.count, sizeof(*sums));
	for (size_t i = 0; i < tally->threads.count; i++) {
		const struct cell_costs *costs = &tally->threads.items[i].cells;
		for (size_t j = 0; j < costs->list.count; j++) {
			const struct cell_cost *entry = &costs->list.items[j];
			const struct cell *cell = &tally->cells.items[entry->cell];
			if (cell->kind == CELL_COUNTED)
				sums[cell->routine] += entry->cost.of[METRIC_PROBES];
		}
	}
	return sums;
}

/* The probe cost that puts a function's time in doubt: what was taken out of its timed calls, or
 * what counting may have left in. Samples find only the part of a count that runs in our code. */
static uint64_t doubtful_cost(const struct profile *profile,
                              const struct profile_function *function, uint64_t counting_ns)
{
	uint64_t left_ns = profile_has_samples(profile)
	                           ? counting_ns - MIN(function->probe_ns, counting_ns)
	                           : 0;
	return MAX(function->timed ? function->probe_ns : 0, left_ns);
}

static void fill_functions(struct snapshot *snapshot)
{
	struct profile *profile = snapshot->profile;
	size_t count;
	CLEANUP(free_cleanup)
	struct routine_cost *rows = rollup_routines(snapshot->tally, &snapshot->all, &count);
	CLEANUP(free_cleanup) uint64_t *counting_ns = sum_counting_costs(snapshot);
	snapshot->doubtful_ns = xcalloc(profile->function_count, sizeof(*snapshot->doubtful_ns));
	for (const struct routine_cost *row = rows; row < rows + count; row++) {
		uint32_t id = snapshot->function_of_routine[row->routine];
		struct profile_function *function = &profile->functions[id];
		function->totals = to_totals(profile, &row->own, &row->inclusive);
		function->untimed_calls = row->own.of[METRIC_UNTIMED_CALLS];
		function->probe_ns = row->own.of[METRIC_PROBES];
		function->timed =
		        !profile->symbols->routines.items[row->routine].untimed_in &&
		        (row->own.of[METRIC_UNTIMED_CALLS] < row->own.of[METRIC_CALLS] ||
		         !row->own.of[METRIC_CALLS] ||
		         (!profile_has_samples(profile) && cost_time(&row->inclusive, true)));
		profile->totals.calls += row->own.of[METRIC_CALLS];
		if (!function->timed && !profile_has_samples(profile)) {
			struct cost own = cost_part(&row->own, SUM_OWN);
			function->totals = to_totals(profile, &own, &row->inclusive);
		}
		snapshot->doubtful_ns[id] =
		        doubtful_cost(profile, function, counting_ns[row->routine]);
		function->distorted = outweighs(snapshot->doubtful_ns[id], &row->own);
		if (function->timed && row->routine < snapshot->tally->durations.count)
			histogram_merge(&function->durations,
			                &snapshot->tally->durations.items[row->routine]);
	}
}

static uint32_t find_edge(struct snapshot *snapshot, uint32_t caller, uint32_t callee)
{
	uint32_t id = id_map_intern(&snapshot->edge_index, id_pair(caller, callee),
	                            snapshot->edges.count);
	if (id == snapshot->edges.count)
		*ARRAY_PUSH(snapshot->edges) =
		        (struct profile_edge){.caller = caller, .callee = callee, .exact = true};
	return id;
}

static void fill_edges_from_tree(struct snapshot *snapshot)
{
	struct profile *profile = snapshot->profile;
	size_t count = profile->node_count;
	CLEANUP(free_cleanup) uint32_t *parents = xcalloc(count, sizeof(*parents));
	CLEANUP(free_cleanup) uint32_t *functions = xcalloc(count, sizeof(*functions));
	CLEANUP(free_cleanup) uint32_t *edges = xcalloc(count, sizeof(*edges));
	for (size_t i = 0; i < count; i++) {
		const struct profile_node *node = &profile->nodes[i];
		parents[i] = node->parent;
		functions[i] = node->function;
		edges[i] = ID_NONE;
		if (i == PROFILE_ROOT || profile->functions[node->function].kind == FUNCTION_FOLDED)
			continue;
		if (node->parent == PROFILE_ROOT)
			profile->functions[node->function].root_calls += node->totals.calls;
		else
			edges[i] = find_edge(snapshot, functions[node->parent], node->function);
	}

	CLEANUP(free_cleanup)
	bool *first_of_function =
	        rollup_outermost(parents, functions, count, profile->function_count);
	CLEANUP(free_cleanup)
	bool *first_of_edge = rollup_outermost(parents, edges, count, snapshot->edges.count);
	for (size_t i = 0; i < count; i++) {
		profile->nodes[i].outermost = first_of_function[i];
		if (edges[i] == ID_NONE)
			continue;
		struct profile_totals *sum = &snapshot->edges.items[edges[i]].totals;
		profile_totals_add_own(sum, &profile->nodes[i].totals);
		if (first_of_edge[i])
			profile_totals_add_inclusive(sum, &profile->nodes[i].totals);
	}
}

static void fill_edges_without_paths(struct snapshot *snapshot)
{
	const struct cost nothing = {0};
	for (size_t i = 0; i < snapshot->all.list.count; i++) {
		const struct cell_cost *entry = &snapshot->all.list.items[i];
		const struct cell *cell = &snapshot->tally->cells.items[entry->cell];
		if (cell->kind == CELL_PATH || cell->kind == CELL_SITE ||
		    cell->kind == CELL_FOLDED_SPAN)
			continue;
		struct profile_totals totals =
		        cell->kind == CELL_FOLDED_EDGE
		                ? to_totals(snapshot->profile, &nothing, &entry->cost)
		                : to_totals(snapshot->profile, &entry->cost, &nothing);
		uint32_t callee = snapshot->function_of_routine[cell->routine];
		if (cell->owner == NO_CALLER) {
			if (cell->kind != CELL_COUNTED)
				snapshot->profile->functions[callee].root_calls += totals.calls;
			continue;
		}
		uint32_t edge =
		        find_edge(snapshot, snapshot->function_of_routine[cell->owner], callee);
		profile_totals_add(&snapshot->edges.items[edge].totals, &totals);
	}
}

/* Calls whose caller is not proved could have been made on any edge into the function. Those that
 * found no path are guessed to be on its busiest. */
static void doubt_edges(struct snapshot *snapshot)
{
	struct profile *profile = snapshot->profile;
	for (size_t i = 0; i < snapshot->all.list.count; i++) {
		const struct cell_cost *entry = &snapshot->all.list.items[i];
		const struct cell *cell = &snapshot->tally->cells.items[entry->cell];
		if (cell->kind != CELL_COUNTED || cell->owner != NO_CALLER)
			continue;
		const struct profile_function *callee =
		        &profile->functions[snapshot->function_of_routine[cell->routine]];
		struct profile_edge *busiest = NULL;
		for (uint32_t j = 0; j < callee->caller_count; j++) {
			struct profile_edge *edge =
			        &profile->edges[profile->caller_edges[callee->first_caller + j]];
			edge->exact = false;
			if (!busiest || edge->totals.calls > busiest->totals.calls)
				busiest = edge;
		}
		if (busiest)
			busiest->totals.calls += entry->cost.of[METRIC_CALLS];
	}
	/* The caller of a counted function's frame may have reached it through others. */
	for (size_t i = 0; i < profile->edge_count; i++) {
		const struct profile_function *callee =
		        &profile->functions[profile->edges[i].callee];
		if (!profile->edges[i].totals.calls &&
		    (!callee->timed || (callee->untimed_calls && profile_has_samples(profile))))
			profile->edges[i].exact = false;
	}
}

/* A function's own time was measured only if all its calls were, and all its callees'. */
static void mark_sampled_figures(const struct snapshot *snapshot)
{
	struct profile *profile = snapshot->profile;
	for (size_t i = 0; i < profile->function_count; i++) {
		struct profile_function *function = &profile->functions[i];
		function->inclusive_sampled = !function->timed || function->untimed_calls;
		function->exclusive_sampled = function->inclusive_sampled;
	}
	for (size_t i = 0; i < profile->edge_count; i++)
		profile->functions[profile->edges[i].caller].exclusive_sampled |=
		        profile->functions[profile->edges[i].callee].inclusive_sampled;
	/* Where the margin is wider than the probes' cost, it says all that there is to say. */
	for (size_t i = 0; i < profile->function_count; i++) {
		struct profile_function *function = &profile->functions[i];
		if (function->exclusive_sampled &&
		    snapshot->doubtful_ns[i] <
		            profile_margin_ns(profile, function->totals.exclusive[METRIC_TIME]))
			function->distorted = false;
	}
}

static struct profile_call_site *list_call_sites(const struct snapshot *snapshot,
                                                 const struct cell_costs *costs, size_t *count)
{
	struct profile *profile = snapshot->profile;
	ARRAY(struct profile_call_site) sites = {0};
	for (size_t i = 0; i < costs->list.count; i++) {
		const struct cell_cost *entry = &costs->list.items[i];
		const struct cell *cell = &snapshot->tally->cells.items[entry->cell];
		if (cell->kind != CELL_SITE || !entry->cost.of[METRIC_CALLS])
			continue;
		const struct cell *edge = &snapshot->tally->cells.items[cell->owner];
		const struct call_line *call_line =
		        &profile->symbols->call_lines.items[cell->routine];
		*ARRAY_PUSH(sites) = (struct profile_call_site){
		        .caller = edge->owner == NO_CALLER
		                          ? PROFILE_NONE
		                          : snapshot->function_of_routine[edge->owner],
		        .callee = snapshot->function_of_routine[edge->routine],
		        .file = call_line->file,
		        .line = call_line->line,
		        .calls = entry->cost.of[METRIC_CALLS],
		        .inclusive_ns = cost_time(&entry->cost, profile->raw),
		        .off_cpu_ns = entry->cost.of[METRIC_OFF_CPU],
		};
	}
	*count = sites.count;
	return sites.items;
}

static void fill_thread_nodes(const struct snapshot *snapshot, const struct cell_costs *costs,
                              struct profile_thread *thread)
{
	CLEANUP(free_cleanup) struct cost *inclusive = rollup_inclusive(snapshot->tally, costs);
	thread->call_sites = list_call_sites(snapshot, costs, &thread->call_site_count);
	thread->nodes = xcalloc(costs->list.count, sizeof(*thread->nodes));
	for (size_t i = 0; i < costs->list.count; i++) {
		const struct cell_cost *entry = &costs->list.items[i];
		if (snapshot->node_of_cell[entry->cell] != ID_NONE)
			thread->nodes[thread->node_count++] = (struct profile_thread_node){
			        .node = snapshot->node_of_cell[entry->cell],
			        .totals = to_totals(snapshot->profile, &entry->cost, &inclusive[i]),
			};
	}
}

static void fill_thread(const struct snapshot *snapshot, uint32_t id, bool with_nodes)
{
	struct profile *profile = snapshot->profile;
	struct profile_thread *thread = &profile->threads[id];
	const struct tally_thread *from = &snapshot->tally->threads.items[id];
	const struct thread_estimate *estimate = &snapshot->estimate->threads[id];
	size_t count = from->estimated ? estimate->routine_count : from->routines.count;
	CLEANUP(free_cleanup)
	struct routine_cost *so_far =
	        from->estimated || from->retired
	                ? NULL
	                : rollup_routines(snapshot->tally, &from->cells, &count);
	const struct routine_cost *rows = from->estimated ? estimate->routines
	                                  : from->retired ? from->routines.items
	                                                  : so_far;
	if (with_nodes)
		fill_thread_nodes(snapshot, from->estimated ? &estimate->cells : &from->cells,
		                  thread);

	struct cost total = {0};
	thread->functions = xcalloc(count, sizeof(*thread->functions));
	thread->function_count = count;
	for (size_t i = 0; i < count; i++) {
		thread->functions[i] = (struct profile_thread_function){
		        .function = snapshot->function_of_routine[rows[i].routine],
		        .totals = to_totals(profile, &rows[i].own, &rows[i].inclusive),
		};
		cost_add(&total, &rows[i].own);
	}
	thread->overhead_cpu_ns = total.of[METRIC_PROBES] + total.of[METRIC_RUNTIME] -
	                          total.of[METRIC_RUNTIME_OFF_CPU];
	thread->totals = to_totals(profile, &total, &total);
	profile_totals_add(&profile->processes[thread->process].totals, &thread->totals);
}

struct profile *snapshot_take(struct publisher *publisher, const struct estimate *estimate,
                              bool thread_nodes, bool last)
{
	const struct tally *tally = publisher->tally;
	publish_cells(publisher);
	for (size_t i = 0; i < tally->threads.count; i++)
		publish_thread(publisher, i);

	struct profile *profile = copy_outline(publisher->profile, last);
	struct snapshot snapshot = {.profile = profile,
	                            .tally = tally,
	                            .estimate = estimate,
	                            .node_of_cell = publisher->node_of_cell.items,
	                            .function_of_routine = publisher->function_of_routine.items};
	profile->sampling = estimate->sampling;
	sum_threads(&snapshot);
	fill_nodes(&snapshot);
	fill_functions(&snapshot);
	fill_edges_from_tree(&snapshot);
	fill_edges_without_paths(&snapshot);
	profile->call_sites = list_call_sites(&snapshot, &snapshot.all, &profile->call_site_count);
	for (size_t i = 0; i < tally->threads.count; i++)
		fill_thread(&snapshot, i, thread_nodes);

	profile->edges = snapshot.edges.items;
	profile->edge_count = snapshot.edges.count;
	graph_link(profile);
	doubt_edges(&snapshot);
	if (profile_has_samples(profile))
		mark_sampled_figures(&snapshot);
	if (profile_has_samples(profile) || profile->counter_count)
		places_fill(profile, publisher);
	cell_costs_clear(&snapshot.all);
	id_map_clear(&snapshot.edge_index);
	free(snapshot.doubtful_ns);
	return profile;
}
