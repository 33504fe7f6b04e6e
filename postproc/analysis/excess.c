#include "analysis/excess.h"

#include <math.h>
#include <sys/param.h>

#include "util/cleanup.h"

/* A call is much like a typical one unless it has more by one part in this many. */
#define NOTABLE_EXCESS 16
#define MAIN_ROUTE_SHARE 0.6

struct call_pool {
	uint64_t amount;
	struct breakdown breakdown;
	bool settled;
};

/* Two pools to each doubling, and one for each of the smallest amounts. */
static uint64_t pool_key(uint32_t function, uint64_t amount)
{
	const uint32_t even_buckets = 1 << HISTOGRAM_STEP_BITS;
	uint32_t bucket = histogram_bucket(amount);
	return id_pair(function,
	               bucket < even_buckets ? bucket : even_buckets + bucket / (even_buckets / 2));
}

void typical_calls_add(struct typical_calls *typical, const struct profile *profile,
                       uint32_t function, uint64_t amount, const struct breakdown *breakdown)
{
	uint32_t at =
	        id_map_intern(&typical->index, pool_key(function, amount), typical->pools.count);
	if (at == typical->pools.count)
		*ARRAY_PUSH(typical->pools) = (struct call_pool){0};
	struct call_pool *pool = &typical->pools.items[at];
	pool->amount += amount;
	breakdown_add_to_pool(&pool->breakdown, breakdown, &typical->routes, profile);
}

void typical_calls_clear(struct typical_calls *typical)
{
	for (size_t i = 0; i < typical->pools.count; i++)
		breakdown_clear(&typical->pools.items[i].breakdown);
	free(typical->pools.items);
	id_map_clear(&typical->index);
	routes_clear(&typical->routes);
}

/* A row for each function, with its own amount in a typical call. */
static struct breakdown typical_amounts(struct typical_calls *typical, uint32_t function,
                                        uint64_t median)
{
	struct breakdown amounts = {0};
	uint32_t at = id_map_find(&typical->index, pool_key(function, median));
	if (at == ID_NONE || !typical->pools.items[at].amount)
		return amounts;
	struct call_pool *pool = &typical->pools.items[at];
	if (!pool->settled)
		breakdown_settle(&pool->breakdown);
	pool->settled = true;
	double scale = (double)median / (double)pool->amount;
	for (size_t i = 0; i < pool->breakdown.rows.count; i++) {
		const struct breakdown_row *row = &pool->breakdown.rows.items[i];
		uint32_t owner =
		        row->route ? route_end(&typical->routes, row->route).function : row->anchor;
		struct use_amounts *own = &breakdown_row(&amounts, owner, NO_STEPS)->own;
		for (enum use use = 0; use < USES; use++)
			own->of[use] += llround(scale * (double)row->own.of[use]);
	}
	return amounts;
}

struct explanation {
	const struct excess_question *question;
	const struct routes *row_routes;
	struct excess *excess;
	struct id_map route_of_node, owner_of_function;
	ARRAY(uint32_t) pending;
	ARRAY(int64_t) heaviest; /* By owner: the amount on its `route`. */
};

static void explanation_cleanup(struct explanation *work)
{
	id_map_clear(&work->route_of_node);
	id_map_clear(&work->owner_of_function);
	free(work->pending.items);
	free(work->heaviest.items);
}

static int64_t counted(const struct explanation *work, const struct use_amounts *uses)
{
	return work->question->cpu_time ? uses->of[USE_WORK] : use_amounts_sum(uses);
}

static uint32_t route_to_node(struct explanation *work, uint32_t node)
{
	const struct profile_node *nodes = work->question->profile->nodes;
	uint32_t call_depth = nodes[work->question->call->node].depth;
	for (; nodes[node].depth > call_depth && id_map_find(&work->route_of_node, node) == ID_NONE;
	     node = nodes[node].parent)
		*ARRAY_PUSH(work->pending) = node;
	uint32_t route =
	        nodes[node].depth > call_depth ? id_map_find(&work->route_of_node, node) : NO_STEPS;
	while (work->pending.count) {
		node = work->pending.items[--work->pending.count];
		route = route_extend(&work->excess->routes, route, nodes[node].function);
		id_map_intern(&work->route_of_node, node, route);
	}
	return route;
}

/* A function that was timed at first and counted later has two rows, and one route. */
static uint32_t route_to_row(struct explanation *work, const struct breakdown_row *row)
{
	uint32_t route = route_to_node(work, row->anchor);
	for (uint32_t at = row->route; at; at = route_end(work->row_routes, at).outer)
		*ARRAY_PUSH(work->pending) = route_end(work->row_routes, at).function;
	while (work->pending.count)
		route = route_extend(&work->excess->routes, route,
		                     work->pending.items[--work->pending.count]);
	return route;
}

static size_t owner_of_row(struct explanation *work, const struct breakdown_row *row)
{
	struct excess *excess = work->excess;
	uint32_t function = breakdown_owner(row, work->row_routes, work->question->profile);
	uint32_t at = id_map_intern(&work->owner_of_function, function, excess->owners.count);
	if (at == excess->owners.count) {
		*ARRAY_PUSH(excess->owners) = (struct excess_owner){.function = function};
		*ARRAY_PUSH(work->heaviest) = -1;
	}
	return at;
}

static void sum_by_owner(struct explanation *work)
{
	const struct breakdown *breakdown = work->question->breakdown;
	for (size_t i = 0; i < breakdown->rows.count; i++) {
		const struct breakdown_row *row = &breakdown->rows.items[i];
		size_t at = owner_of_row(work, row);
		struct excess_owner *owner = &work->excess->owners.items[at];
		uint32_t route = route_to_row(work, row);
		int64_t amount = counted(work, &row->own);
		use_amounts_add(&owner->excess, &row->own);
		owner->own += amount;
		owner->samples += row->samples;
		owner->unprobed_samples += row->unprobed_samples;
		if (amount > work->heaviest.items[at]) {
			work->heaviest.items[at] = amount;
			owner->route = route;
		}
	}
}

static void subtract_typical(struct explanation *work, struct breakdown *typical)
{
	struct excess *excess = work->excess;
	for (size_t i = 0; i < excess->owners.count; i++) {
		struct excess_owner *owner = &excess->owners.items[i];
		struct use_amounts usual = breakdown_row(typical, owner->function, NO_STEPS)->own;
		owner->typical = counted(work, &usual);
		for (enum use use = 0; use < USES; use++) {
			int64_t *amount = &owner->excess.of[use];
			if (work->question->cpu_time && use != USE_WORK)
				*amount = 0;
			else if (excess->over_typical)
				*amount -= MIN(*amount, usual.of[use]);
		}
		use_amounts_add(&excess->total, &owner->excess);
	}
}

/* A function's excess is spread over its routes as its own amount is. */
static void find_main_route(struct explanation *work)
{
	struct excess *excess = work->excess;
	const struct breakdown *breakdown = work->question->breakdown;
	CLEANUP(free_cleanup)
	double *below = xcalloc(excess->routes.list.count + 1, sizeof(*below));
	for (size_t i = 0; i < breakdown->rows.count; i++) {
		const struct breakdown_row *row = &breakdown->rows.items[i];
		size_t at = owner_of_row(work, row);
		const struct excess_owner *owner = &excess->owners.items[at];
		if (owner->own)
			below[route_to_row(work, row)] += (double)use_amounts_sum(&owner->excess) *
			                                  (double)counted(work, &row->own) /
			                                  (double)owner->own;
	}
	int64_t total = use_amounts_sum(&excess->total);
	uint32_t route = excess->routes.list.count;
	for (; route; route--) {
		struct route end = route_end(&excess->routes, route);
		if (below[route] > MAIN_ROUTE_SHARE * (double)total && end.function != ROUTE_GAP)
			break;
		below[end.outer] += below[route];
	}
	excess->main_route = route;
	excess->main_route_amount = route ? MIN((int64_t)below[route], total) : total;
}

static int compare_owners(const void *left, const void *right)
{
	const struct excess_owner *a = left, *b = right;
	int64_t a_excess = use_amounts_sum(&a->excess), b_excess = use_amounts_sum(&b->excess);
	if (a_excess != b_excess)
		return a_excess < b_excess ? 1 : -1;
	return (a->function > b->function) - (a->function < b->function);
}

static void rank_owners(struct excess *excess)
{
	size_t count = 0;
	for (size_t i = 0; i < excess->owners.count; i++) {
		const struct excess_owner *owner = &excess->owners.items[i];
		if (owner->function != ROUTE_GAP && use_amounts_sum(&owner->excess))
			excess->owners.items[count++] = *owner;
	}
	excess->owners.count = count;
	if (count)
		qsort(excess->owners.items, count, sizeof(struct excess_owner), compare_owners);
}

struct excess excess_explain(struct typical_calls *typical, const struct excess_question *question)
{
	uint64_t median = question->median;
	struct excess excess = {.over_typical =
	                                question->amount > median + median / NOTABLE_EXCESS};
	CLEANUP(explanation_cleanup)
	struct explanation work = {question, &typical->routes, .excess = &excess};
	CLEANUP(breakdown_clear)
	struct breakdown usual = typical_amounts(typical, question->call->function, median);
	breakdown_settle(question->breakdown);
	sum_by_owner(&work);
	subtract_typical(&work, &usual);
	find_main_route(&work);
	rank_owners(&excess);
	return excess;
}

void excess_cleanup(struct excess *excess)
{
	free(excess->owners.items);
	routes_clear(&excess->routes);
}
