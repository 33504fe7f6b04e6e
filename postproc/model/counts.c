#include "model/counts.h"

#include <sys/param.h>

#include "model/rollup.h"
#include "util/cleanup.h"

enum {
	/* Paths that weigh less than this fraction of the heaviest get no share, and nor do those
	 * past the limit. Otherwise the estimates would multiply the tree. */
	LEAST_SHARE = 64,
	MAX_SHARES = 256,
	/* With samples, a path that none has seen gets calls only for this fraction or more. */
	LEAST_UNSEEN_SHARE = 16,
	/* How far up a path is searched for a call of its own routine. */
	RECURSION_REACH = 32,
};

struct share {
	uint32_t cell; /* The caller's path. */
	double weight;
	bool seen;       /* The callee has a path there. */
	bool needs_call; /* That path has no call yet. */
};

struct spreading {
	struct tally *tally;
	const struct symbol_table *symbols;
	struct cell_costs *costs;
	/* Lists each routine's paths, as indices into `costs`. */
	struct id_map first_path;
	ARRAY(uint32_t) next_path;
	ARRAY(struct share) shares;           /* Of the row in hand. */
	const struct sampled_spread *sampled; /* NULL without samples. */
	ARRAY(double) times; /* With samples, by entry: the time that its calls took. */
};

void counts_add(struct tally *tally, const struct catalog *catalog, struct cell_costs *costs,
                const struct counts_note *row, double call_ns)
{
	uint32_t callee = catalog_routine(catalog, row->function);
	uint32_t caller = catalog_routine(catalog, row->caller);
	if (callee & ENTRY_HIDDEN || !row->calls)
		return;
	uint32_t owner = caller & (ENTRY_HIDDEN | ENTRY_UNKNOWN) ? NO_CALLER : caller & ENTRY_INDEX;
	double probe_ns = call_ns * (double)row->calls;
	cell_costs_add(
	        costs, tally_cell(tally, CELL_COUNTED, owner, callee & ENTRY_INDEX),
	        &(struct cost){{[METRIC_CALLS] = row->calls,
	                        [METRIC_UNTIMED_CALLS] = row->calls,
	                        [METRIC_PROBES] = probe_ns < (double)INT64_MAX ? probe_ns : 0}});
}

void counts_reset(const struct tally *tally, struct cell_costs *costs)
{
	for (size_t i = 0; i < costs->list.count; i++)
		if (tally->cells.items[costs->list.items[i].cell].kind == CELL_COUNTED)
			costs->list.items[i].cost = (struct cost){0};
}

static const struct cell *cell_at(const struct spreading *spreading, uint32_t entry)
{
	return &spreading->tally->cells.items[spreading->costs->list.items[entry].cell];
}

static bool is_untimed(const struct spreading *spreading, uint32_t routine)
{
	return spreading->symbols->routines.items[routine].untimed_in;
}

/* The entry of the nearest timed path at or above a path; ID_NONE if there is none. */
static uint32_t timed_entry(const struct spreading *spreading, uint32_t path)
{
	const struct cell *cells = spreading->tally->cells.items;
	while (path != ROOT_CELL && is_untimed(spreading, cells[path].routine))
		path = cells[path].owner;
	return id_map_find(&spreading->costs->index, path);
}

static void pass_time_upwards(const struct spreading *spreading)
{
	struct cell_costs *costs = spreading->costs;
	for (size_t i = costs->list.count; i-- > 0;) {
		const struct cell *cell = cell_at(spreading, i);
		if (cell->kind != CELL_PATH || !is_untimed(spreading, cell->routine))
			continue;
		struct cost *own = &costs->list.items[i].cost;
		struct cost time = cost_part(own, SUM_INTO_CALLER);
		*own = cost_part(own, SUM_OWN);
		uint32_t parent = id_map_find(&costs->index, cell->owner);
		if (parent != ID_NONE)
			cost_add(&costs->list.items[parent].cost, &time);
	}
}

static void list_new_paths(struct spreading *spreading)
{
	while (spreading->next_path.count < spreading->costs->list.count) {
		uint32_t entry = spreading->next_path.count;
		const struct cell *cell = cell_at(spreading, entry);
		uint32_t *next = ARRAY_PUSH(spreading->next_path);
		if (cell->kind != CELL_PATH)
			continue;
		*next = id_map_find(&spreading->first_path, cell->routine);
		id_map_intern(&spreading->first_path, cell->routine, entry);
		id_map_slot(&spreading->first_path, cell->routine)->id = entry;
	}
}

/* A timed caller's time shows where it made its counted calls; else its calls must do. */
static double weight_of(const struct spreading *spreading, uint32_t entry, bool by_time)
{
	const struct cost *cost = &spreading->costs->list.items[entry].cost;
	return (double)(by_time ? cost->of[METRIC_TIME] + cost->of[METRIC_PROBES]
	                        : cost->of[METRIC_CALLS]) +
	       1e-3;
}

/* Finds the paths from which a row's calls were likely made. */
static void find_shares(struct spreading *spreading, const struct cell *row)
{
	bool proved = row->owner != NO_CALLER;
	bool by_time = proved && !is_untimed(spreading, row->owner);
	uint32_t first = id_map_find(&spreading->first_path, proved ? row->owner : row->routine);
	double heaviest = 0;
	for (uint32_t at = first; at != ID_NONE; at = spreading->next_path.items[at])
		if (weight_of(spreading, at, by_time) > heaviest)
			heaviest = weight_of(spreading, at, by_time);

	for (uint32_t at = first; at != ID_NONE && spreading->shares.count < MAX_SHARES;
	     at = spreading->next_path.items[at]) {
		double weight = weight_of(spreading, at, by_time);
		uint32_t path = spreading->costs->list.items[at].cell;
		if (weight * LEAST_SHARE >= heaviest)
			*ARRAY_PUSH(spreading->shares) = (struct share){
			        .cell = proved ? path : cell_at(spreading, at)->owner,
			        .weight = weight};
	}
}

/* A path's time with its callees', less that of the calls of its routine that are nested in it. */
static void measure_paths(struct spreading *spreading)
{
	const struct cell_costs *costs = spreading->costs;
	const struct cell *cells = spreading->tally->cells.items;
	CLEANUP(free_cleanup) struct cost *inclusive = rollup_inclusive(spreading->tally, costs);
	spreading->times.count = costs->list.count;
	double *times = ARRAY_RESERVE(spreading->times, costs->list.count);
	for (size_t i = 0; i < costs->list.count; i++) {
		const struct cell *cell = cell_at(spreading, i);
		if (cell->kind != CELL_PATH)
			continue;
		times[i] = (double)(inclusive[i].of[METRIC_TIME] - inclusive[i].of[METRIC_OFF_CPU]);
		uint32_t outer = cell->owner;
		for (unsigned left = RECURSION_REACH;
		     left && outer != ROOT_CELL && cells[outer].routine != cell->routine; left--)
			outer = cells[outer].owner;
		uint32_t entry = id_map_find(&costs->index, outer);
		if (cells[outer].routine == cell->routine && entry != ID_NONE)
			times[entry] -= times[i];
	}
}

/* Never 0, so that paths without time go by their calls. */
static double time_of(const struct spreading *spreading, uint32_t entry)
{
	return (entry < spreading->times.count ? MAX(spreading->times.items[entry], 0) : 0) +
	       1e-3 * weight_of(spreading, entry, false);
}

/* Each of the caller's paths weighs what the callee took under it. One more sample's time goes by
 * the paths' own weights, which decides for a callee that few samples met. */
static void weigh_paths(struct spreading *spreading, const struct cell *row, bool only_known)
{
	bool proved = row->owner != NO_CALLER;
	uint32_t first = id_map_find(&spreading->first_path, proved ? row->owner : row->routine);
	double callers_time = 0;
	for (uint32_t at = first; at != ID_NONE; at = spreading->next_path.items[at])
		callers_time += time_of(spreading, at);

	for (uint32_t at = first; at != ID_NONE; at = spreading->next_path.items[at]) {
		uint32_t caller = proved ? spreading->costs->list.items[at].cell
		                         : cell_at(spreading, at)->owner;
		uint32_t path = id_map_find(&spreading->tally->index,
		                            cell_key(CELL_PATH, caller, row->routine));
		if (path == ID_NONE && only_known)
			continue;
		uint32_t callee = id_map_find(&spreading->costs->index, path);
		struct share share = {.cell = caller,
		                      .weight = spreading->sampled->period_ns *
		                                time_of(spreading, at) / callers_time,
		                      .seen = callee != ID_NONE};
		if (share.seen) {
			share.weight += time_of(spreading, callee);
			share.needs_call =
			        !spreading->costs->list.items[callee].cost.of[METRIC_CALLS];
		}
		*ARRAY_PUSH(spreading->shares) = share;
	}
}

static void find_sampled_shares(struct spreading *spreading, const struct cell *row)
{
	if (spreading->sampled->only_known_paths)
		weigh_paths(spreading, row, true);
	if (!spreading->shares.count)
		weigh_paths(spreading, row, false);
	double total = 0, heaviest = 0;
	for (size_t i = 0; i < spreading->shares.count; i++) {
		total += spreading->shares.items[i].weight;
		heaviest = MAX(heaviest, spreading->shares.items[i].weight);
	}

	size_t kept = 0;
	bool has_heaviest = false;
	for (size_t i = 0; i < spreading->shares.count; i++) {
		struct share share = spreading->shares.items[i];
		bool is_heaviest = !has_heaviest && share.weight == heaviest;
		has_heaviest |= is_heaviest;
		if (share.seen || is_heaviest || share.weight * LEAST_UNSEEN_SHARE >= total)
			spreading->shares.items[kept++] = share;
	}
	spreading->shares.count = kept;
}

static void give_share(struct spreading *spreading, uint32_t caller, uint32_t routine,
                       uint64_t calls, uint64_t probe_ns)
{
	cell_costs_add(spreading->costs, tally_cell(spreading->tally, CELL_PATH, caller, routine),
	               &(struct cost){{[METRIC_CALLS] = calls, [METRIC_UNTIMED_CALLS] = calls}});
	uint32_t entry = timed_entry(spreading, caller);
	if (entry == ID_NONE)
		return;
	if (spreading->sampled) {
		if (entry < spreading->sampled->bill_count)
			spreading->sampled->bills[entry] += probe_ns;
		return;
	}
	struct cost *payer = &spreading->costs->list.items[entry].cost;
	uint64_t taken = MIN(probe_ns, payer->of[METRIC_TIME] - payer->of[METRIC_OFF_CPU]);
	payer->of[METRIC_TIME] -= taken;
	payer->of[METRIC_PROBES] += taken;
}

/* A row with no path to go to stays as it is, and still counts for its routine and its edge. */
static void spread_row(struct spreading *spreading, uint32_t entry)
{
	struct cell row = *cell_at(spreading, entry);
	struct cost left = spreading->costs->list.items[entry].cost;
	list_new_paths(spreading);
	spreading->shares.count = 0;
	(spreading->sampled ? find_sampled_shares : find_shares)(spreading, &row);
	const struct share *shares = spreading->shares.items;
	size_t count = spreading->shares.count;
	double weight_left = 0;
	uint64_t needed = 0;
	for (size_t i = 0; i < count; i++) {
		weight_left += shares[i].weight;
		needed += shares[i].needs_call;
	}
	bool has_enough = needed <= left.of[METRIC_CALLS];

	for (size_t i = 0; i < count && left.of[METRIC_CALLS]; i++) {
		uint64_t spare = left.of[METRIC_CALLS] - (has_enough ? needed : 0);
		double exact = (double)spare * shares[i].weight / weight_left + 0.5;
		bool takes_all = i + 1 == count || !(exact >= 0 && exact < (double)spare);
		uint64_t calls = (takes_all ? spare : (uint64_t)exact) +
		                 (has_enough && shares[i].needs_call);
		uint64_t probe_ns =
		        (unsigned __int128)left.of[METRIC_PROBES] * calls / left.of[METRIC_CALLS];
		if (calls)
			give_share(spreading, shares[i].cell, row.routine, calls, probe_ns);
		left.of[METRIC_CALLS] -= calls;
		left.of[METRIC_PROBES] -= probe_ns;
		weight_left -= shares[i].weight;
		needed -= shares[i].needs_call;
	}
	spreading->costs->list.items[entry].cost =
	        (struct cost){{[METRIC_CALLS] = left.of[METRIC_CALLS],
	                       [METRIC_UNTIMED_CALLS] = left.of[METRIC_CALLS]}};
}

/* The rows as a graph of routines. */
struct row_graph {
	struct id_map first_row; /* By caller: an entry. */
	uint32_t *next_row;      /* By entry. */
	struct id_map visited;
	routine_list finished; /* Callees before their callers, except around cycles. */
};

struct visit {
	uint32_t routine, row;
};

static void visit(const struct spreading *spreading, struct row_graph *graph, uint32_t start)
{
	if (id_map_find(&graph->visited, start) != ID_NONE)
		return;
	ARRAY(struct visit) open = {0};
	id_map_intern(&graph->visited, start, 0);
	*ARRAY_PUSH(open) = (struct visit){start, id_map_find(&graph->first_row, start)};
	while (open.count) {
		struct visit *top = &open.items[open.count - 1];
		if (top->row == ID_NONE) {
			*ARRAY_PUSH(graph->finished) = top->routine;
			open.count--;
			continue;
		}
		uint32_t callee = cell_at(spreading, top->row)->routine;
		top->row = graph->next_row[top->row];
		if (id_map_find(&graph->visited, callee) != ID_NONE)
			continue;
		id_map_intern(&graph->visited, callee, 0);
		*ARRAY_PUSH(open) = (struct visit){callee, id_map_find(&graph->first_row, callee)};
	}
	free(open.items);
}

/* A routine's calls of itself go first, since they add to its paths. */
static void spread_rows_of(struct spreading *spreading, const struct row_graph *graph,
                           uint32_t caller)
{
	uint32_t first = id_map_find(&graph->first_row, caller);
	for (int own = 1; own >= 0; own--)
		for (uint32_t row = first; row != ID_NONE; row = graph->next_row[row])
			if ((cell_at(spreading, row)->routine == caller) == own)
				spread_row(spreading, row);
}

/* Callers go before their callees, so that each has its paths when its turn comes. A cycle of
 * recursion is entered at a routine that has a path already. */
static void spread_rows(struct spreading *spreading)
{
	size_t count = spreading->costs->list.count;
	struct row_graph graph = {.next_row = xcalloc(count, sizeof(*graph.next_row))};
	for (size_t i = count; i-- > 0;) {
		const struct cell *cell = cell_at(spreading, i);
		if (cell->kind != CELL_COUNTED ||
		    !spreading->costs->list.items[i].cost.of[METRIC_CALLS])
			continue;
		graph.next_row[i] = id_map_find(&graph.first_row, cell->owner);
		id_map_intern(&graph.first_row, cell->owner, i);
		id_map_slot(&graph.first_row, cell->owner)->id = i;
	}
	for (size_t i = 0; i < count && graph.first_row.count; i++)
		if (cell_at(spreading, i)->kind == CELL_PATH)
			visit(spreading, &graph, cell_at(spreading, i)->routine);

	spread_rows_of(spreading, &graph, NO_CALLER);
	for (size_t i = graph.finished.count; i-- > 0;)
		if (graph.finished.items[i] != NO_CALLER)
			spread_rows_of(spreading, &graph, graph.finished.items[i]);
	for (size_t i = 0; i < count; i++)
		if (cell_at(spreading, i)->kind == CELL_COUNTED)
			spreading->costs->list.items[i].cost.of[METRIC_PROBES] = 0;

	free(graph.next_row);
	free(graph.finished.items);
	id_map_clear(&graph.first_row);
	id_map_clear(&graph.visited);
	free(spreading->next_path.items);
	free(spreading->shares.items);
	free(spreading->times.items);
	id_map_clear(&spreading->first_path);
}

void counts_spread(struct tally *tally, const struct symbol_table *symbols,
                   struct cell_costs *costs)
{
	struct spreading spreading = {.tally = tally, .symbols = symbols, .costs = costs};
	pass_time_upwards(&spreading);
	spread_rows(&spreading);
}

void counts_spread_by_time(struct tally *tally, const struct symbol_table *symbols,
                           struct cell_costs *costs, const struct sampled_spread *sampled)
{
	struct spreading spreading = {
	        .tally = tally, .symbols = symbols, .costs = costs, .sampled = sampled};
	measure_paths(&spreading);
	spread_rows(&spreading);
}
