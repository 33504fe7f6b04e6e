/* The functions and edges of `instprof report --json`. */
#include <sys/param.h>

#include "analysis/unprobed.h"
#include "report/profile_json.h"
#include "report/report.h"
#include "util/cleanup.h"

static void json_function_row(struct json *json, const struct profile *profile, uint32_t id)
{
	const struct profile_function *function = &profile->functions[id];
	const struct histogram *durations = &function->durations;
	bool known = function->timed && durations->length;
	json_begin_object(json, NULL);
	json_function(json, profile, id);
	json_string(json, "kind", function_kind_name(function->kind));
	json_totals(json, profile, &function->totals);
	json_uint(json, "root_calls", function->root_calls);
	json_uint(json, "untimed_calls", function->untimed_calls);
	json_bool(json, "timed", function->timed);
	json_optional_uint(json, "self_ns", profile_has_samples(profile), function->self_ns);
	json_uint(json, "samples", function->samples);
	json_optional_uint(json, "exclusive_margin_ns", function->exclusive_sampled,
	                   profile_margin_ns(profile, function->totals.exclusive[METRIC_TIME]));
	json_optional_uint(json, "inclusive_margin_ns", function->inclusive_sampled,
	                   profile_margin_ns(profile, function->totals.inclusive[METRIC_TIME]));
	json_bool(json, "distorted", function->distorted);
	json_optional_uint(json, "cycle", function->cycle != 0, function->cycle);
	json_optional_uint(json, "min_ns", known, durations->min_ns);
	json_optional_uint(json, "p50_ns", known, histogram_percentile(durations, 50));
	json_optional_uint(json, "p90_ns", known, histogram_percentile(durations, 90));
	json_optional_uint(json, "p99_ns", known, histogram_percentile(durations, 99));
	json_optional_uint(json, "max_ns", known, durations->max_ns);
	json_uint(json, "tail_ns", function->tail_ns);
	json_end_object(json);
}

static void json_edge(struct json *json, const struct profile *profile,
                      const struct profile_edge *edge)
{
	json_begin_object(json, NULL);
	json_uint(json, "caller", edge->caller);
	json_uint(json, "callee", edge->callee);
	json_bool(json, "exact", edge->exact);
	json_totals(json, profile, &edge->totals);
	json_end_object(json);
}

enum presence {
	ABSENT,
	LISTED,
	NEIGHBOUR
};

static void json_unprobed(struct json *json, const struct profile *profile,
                          const struct profile_unprobed *code, enum presence *presence)
{
	json_begin_object(json, NULL);
	json_string(json, "name", code->name);
	json_string(json, "module", profile->modules[code->module].name);
	json_uint(json, "self_ns", code->self_ns);
	json_uint(json, "samples", code->samples);
	json_begin_array(json, "callers");
	for (size_t i = 0; i < code->caller_count; i++) {
		const struct profile_unprobed_caller *caller = &code->callers[i];
		if (presence[caller->function] == ABSENT)
			presence[caller->function] = NEIGHBOUR;
		json_begin_object(json, NULL);
		json_uint(json, "id", caller->function);
		json_uint(json, "self_ns", caller->self_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void json_functions_and_edges(struct json *json, const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(ranking_cleanup) struct ranking ranking = view_rank_functions(view);
	CLEANUP(free_cleanup)
	enum presence *presence = xcalloc(profile->function_count, sizeof(*presence));
	json_begin_array(json, "functions");
	for (size_t i = 0; i < MIN(ranking.count, view->limit); i++) {
		presence[ranking.items[i].id] = LISTED;
		json_function_row(json, profile, ranking.items[i].id);
	}
	json_end_array(json);

	json_begin_array(json, "edges");
	for (size_t i = 0; i < profile->edge_count; i++) {
		const struct profile_edge *edge = &profile->edges[i];
		if (presence[edge->caller] != LISTED && presence[edge->callee] != LISTED)
			continue;
		json_edge(json, profile, edge);
		uint32_t other = presence[edge->caller] == LISTED ? edge->callee : edge->caller;
		if (presence[other] == ABSENT)
			presence[other] = NEIGHBOUR;
	}
	json_end_array(json);

	json_begin_array(json, "unprobed");
	struct query query = view_query(view);
	CLEANUP(ranking_cleanup) struct ranking unprobed = rank_unprobed(&query);
	for (size_t i = 0; i < MIN(unprobed.count, view->limit); i++)
		json_unprobed(json, profile, &profile->unprobed[unprobed.items[i].id], presence);
	json_end_array(json);

	/* So that every id in an edge has a name, whatever -f and --limit left out. */
	json_begin_array(json, "neighbours");
	for (uint32_t i = 0; i < profile->function_count; i++) {
		if (presence[i] == NEIGHBOUR)
			json_function_row(json, profile, i);
	}
	json_end_array(json);
}
