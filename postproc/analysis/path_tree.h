/* The tree of `instprof tree`: call paths merged top-down or bottom-up, heaviest first. */
#pragma once
#include "analysis/query.h"

struct tree_request {
	bool callers;    /* Bottom-up: a row's children are its callers. */
	size_t depth;    /* SIZE_MAX for no limit. */
	uint64_t min_ns; /* Rows with less inclusive time are left out. */
};

struct tree_row {
	uint32_t function;
	uint32_t parent; /* An index into the rows, or PROFILE_NONE. */
	uint32_t depth;  /* From 1. */
	bool last;       /* No sibling follows it. */
	bool cut;        /* Some of its children were left out. */
	bool cut_much;   /* They weigh enough to look into. */
	bool calls_estimated;
	/* Bottom-up, these are the figures of the top row's function when called along this path.
	 */
	struct profile_totals totals;
};

/* Parents before children, in the order in which they are read. */
struct path_tree {
	struct tree_row *items;
	size_t count, capacity;
	bool cut; /* Some rows were left out. */
};

/* Keeps the query->limit heaviest rows. With -f the matching functions are the top rows. */
bool path_tree_build(const struct query *query, const struct tree_request *request,
                     struct path_tree *tree, struct error *err);
void path_tree_cleanup(struct path_tree *tree);
