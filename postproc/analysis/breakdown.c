#include "analysis/breakdown.h"

#include <sys/param.h>

#include "util/cleanup.h"

enum {
	/* Up to this many rows, a search is quicker than an index. */
	FEW_ROWS = 8,
	/* An inner call passes on at most about this many rows with their routes, */
	ROUTES_KEPT = 64,
	/* and this many functions. */
	FUNCTIONS_KEPT = 512,
};

uint32_t route_extend(struct routes *routes, uint32_t outer, uint32_t function)
{
	uint32_t route =
	        id_map_intern(&routes->index, id_pair(outer, function), routes->list.count + 1);
	if (route > routes->list.count)
		*ARRAY_PUSH(routes->list) = (struct route){outer, function};
	return route;
}

void routes_clear(struct routes *routes)
{
	free(routes->list.items);
	id_map_clear(&routes->index);
	*routes = (struct routes){0};
}

/* The index of a row, or the count of rows if it is new. */
static size_t find_row(struct breakdown *breakdown, uint32_t anchor, uint32_t route)
{
	const struct breakdown_row *rows = breakdown->rows.items;
	size_t count = breakdown->rows.count;
	if (count <= FEW_ROWS) {
		size_t at = 0;
		while (at < count && (rows[at].anchor != anchor || rows[at].route != route))
			at++;
		return at;
	}
	uint32_t known = id_map_find(&breakdown->index, id_pair(route, anchor));
	if (known != ID_NONE)
		return known;
	for (uint32_t i = breakdown->index.count; i < count; i++)
		id_map_intern(&breakdown->index, id_pair(rows[i].route, rows[i].anchor), i);
	return id_map_intern(&breakdown->index, id_pair(route, anchor), count);
}

struct breakdown_row *breakdown_row(struct breakdown *breakdown, uint32_t anchor, uint32_t route)
{
	size_t at = find_row(breakdown, anchor, route);
	if (at == breakdown->rows.count)
		*ARRAY_PUSH(breakdown->rows) =
		        (struct breakdown_row){.anchor = anchor, .route = route};
	return &breakdown->rows.items[at];
}

static void add_row(struct breakdown *breakdown, uint32_t anchor, uint32_t route,
                    const struct breakdown_row *part)
{
	struct breakdown_row *row = breakdown_row(breakdown, anchor, route);
	use_amounts_add(&row->own, &part->own);
	row->samples += part->samples;
	row->unprobed_samples += part->unprobed_samples;
	row->running_weight += part->running_weight;
	row->blocked_weight += part->blocked_weight;
}

static void add_rows(struct breakdown *sum, const struct breakdown *part)
{
	for (size_t i = 0; i < part->rows.count; i++) {
		const struct breakdown_row *row = &part->rows.items[i];
		add_row(sum, row->anchor, row->route, row);
	}
}

void breakdown_add_sample(struct breakdown *breakdown, struct routes *routes,
                          const struct replay_sample *sample)
{
	uint32_t route = NO_STEPS;
	for (size_t i = 0; i < sample->function_count; i++)
		route = route_extend(routes, route, sample->functions[i]);
	struct breakdown_row *row = breakdown_row(breakdown, sample->node, route);
	row->samples++;
	row->unprobed_samples += sample->is_unprobed;
	*(sample->is_wait ? &row->blocked_weight : &row->running_weight) += sample->weight;
}

/* A thread is preempted where it runs. */
static uint64_t weight_for(const struct breakdown_row *row, enum use use)
{
	return use == USE_BLOCKED ? row->blocked_weight : row->running_weight;
}

void breakdown_settle(struct breakdown *breakdown)
{
	CLEANUP(breakdown_clear) struct breakdown anchors = {0};
	for (size_t i = 0; i < breakdown->rows.count; i++) {
		struct breakdown_row row = breakdown->rows.items[i];
		if (row.route)
			row.own = (struct use_amounts){0};
		add_row(&anchors, row.anchor, NO_STEPS, &row);
	}
	for (size_t i = 0; i < breakdown->rows.count; i++) {
		struct breakdown_row *row = &breakdown->rows.items[i];
		const struct breakdown_row *anchor = breakdown_row(&anchors, row->anchor, NO_STEPS);
		for (enum use use = 0; use < USES; use++) {
			if (weight_for(anchor, use)) {
				/* In this order, a count of events comes out whole. */
				double part = (double)weight_for(row, use) *
				              (double)anchor->own.of[use] /
				              (double)weight_for(anchor, use);
				row->own.of[use] =
				        (row->route ? row->own.of[use] : 0) + (int64_t)part;
			}
			row->own.of[use] = MAX(row->own.of[use], 0);
		}
		row->running_weight = row->blocked_weight = 0;
	}
}

void breakdown_add_inner(struct breakdown *outer, const struct breakdown *inner, uint32_t node,
                         struct routes *routes, const struct profile *profile)
{
	if (inner->rows.count <= ROUTES_KEPT) {
		add_rows(outer, inner);
		return;
	}
	CLEANUP(breakdown_clear) struct breakdown settled = {0};
	CLEANUP(breakdown_clear) struct breakdown light = {0};
	add_rows(&settled, inner);
	breakdown_settle(&settled);
	int64_t total = 0;
	for (size_t i = 0; i < settled.rows.count; i++)
		total += use_amounts_sum(&settled.rows.items[i].own);
	for (size_t i = 0; i < settled.rows.count; i++) {
		const struct breakdown_row *row = &settled.rows.items[i];
		if (use_amounts_sum(&row->own) > total / ROUTES_KEPT * 2)
			add_row(outer, row->anchor, row->route, row);
		else
			add_row(&light, breakdown_owner(row, routes, profile), NO_STEPS, row);
	}
	uint32_t gap = route_extend(routes, NO_STEPS, ROUTE_GAP);
	for (size_t i = 0; i < light.rows.count; i++) {
		const struct breakdown_row *row = &light.rows.items[i];
		bool named = row->anchor != ROUTE_GAP &&
		             use_amounts_sum(&row->own) > total / FUNCTIONS_KEPT;
		add_row(outer, node, named ? route_extend(routes, gap, row->anchor) : gap, row);
	}
}

void breakdown_add_to_pool(struct breakdown *pool, const struct breakdown *call,
                           struct routes *routes, const struct profile *profile)
{
	for (size_t i = 0; i < call->rows.count; i++) {
		const struct breakdown_row *row = &call->rows.items[i];
		uint32_t route = row->route ? route_extend(routes, NO_STEPS,
		                                           route_end(routes, row->route).function)
		                            : NO_STEPS;
		add_row(pool, profile->nodes[row->anchor].function, route, row);
	}
}

void breakdown_reset(struct breakdown *breakdown)
{
	breakdown->rows.count = 0;
	if (breakdown->index.count)
		id_map_clear(&breakdown->index);
}

void breakdown_clear(struct breakdown *breakdown)
{
	free(breakdown->rows.items);
	id_map_clear(&breakdown->index);
	*breakdown = (struct breakdown){0};
}
