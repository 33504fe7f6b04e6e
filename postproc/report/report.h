/* The parts of `instprof report`. The json_ functions write members of the open document. */
#pragma once
#include "report/view.h"
#include "text/json.h"

void print_flat_profile(struct view *view, bool percentiles);
/* Entries for the first view->limit functions, each with at most `neighbours` callers and as many
 * callees. */
void print_call_graph(struct view *view, size_t neighbours);
void json_functions_and_edges(struct json *json, const struct view *view);

enum grouping {
	GROUP_BY_THREAD,
	GROUP_BY_PROCESS,
	GROUP_BY_MODULE,
	GROUP_BY_FILE,
	GROUP_BY_RANK, /* Served by the rank functions below. */
};

/* By enum grouping, as --by takes them. Ends with NULL. */
extern const char *const grouping_keys[];

/* view->limit groups, each with at most `functions` of its own. */
void print_groups(struct view *view, enum grouping grouping, size_t functions);
void json_groups(struct json *json, const struct view *view, enum grouping grouping);

/* These two need a profile that passed require_ranks(). */
void print_ranks(struct view *view);
void json_ranks(struct json *json, const struct view *view);
