/* The profile as the call-graph formats see it. */
#pragma once
#include "export/exporter.h"

/* Loads the profile, and narrows its function, edge and grand totals to the focus. */
bool graph_load(struct export_request *request, struct error *err);

static inline bool graph_has_function(const struct profile_function *function)
{
	return function->kind != FUNCTION_FOLDED &&
	       (function->totals.calls || function->totals.inclusive[METRIC_TIME]);
}

static inline bool graph_has_edge(const struct profile *profile, const struct profile_edge *edge)
{
	return (edge->totals.calls || edge->totals.inclusive[METRIC_TIME]) &&
	       graph_has_function(&profile->functions[edge->caller]) &&
	       graph_has_function(&profile->functions[edge->callee]);
}

enum graph_order {
	BY_SELF_WEIGHT,
	BY_TOTAL_WEIGHT,
};

/* The ids of the graph's functions, costliest first. Free `ids`. */
struct graph_ranking {
	uint32_t *ids;
	size_t count;
};
struct graph_ranking graph_rank(const struct export_request *request, enum graph_order order);
void graph_ranking_free(struct graph_ranking *ranking);
