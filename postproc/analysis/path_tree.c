/* Grows the tree from its heaviest branch outwards, so a short view of a huge profile is cheap. */
#include "analysis/path_tree.h"

#include <string.h>

#include "text/units.h"
#include "util/cleanup.h"

/* Bottom-up, every path is followed to its root, which deep recursion makes quadratic. */
#define MAX_BOTTOM_UP_STEPS 20000000
/* Children that were left out matter from one part in this many of their parent. */
#define CUT_MATTERS 5

/* A path of the profile that a branch stands for: the node whose figures count, and the node that
 * the branch has reached. Top-down they are the same. */
struct member {
	uint32_t origin, at;
};

struct members {
	struct member *items;
	size_t count, capacity;
};

struct branch {
	struct tree_row row;
	uint64_t weight;
	struct members members;            /* Until it is expanded. */
	uint32_t first_child, child_count; /* Children are adjacent, heaviest first. */
	bool kept;
};

struct builder {
	const struct query *query;
	const struct tree_request *request;
	ARRAY(struct branch) branches; /* The first stands above the top rows. */
	ARRAY(uint32_t) frontier;      /* A max-heap of the branches that could be kept next. */
	bool *is_used;                 /* By node. */
	bool *is_nested; /* By function: top-down, its top row lacks some of its paths. */
};

static bool outweighs(const struct builder *builder, uint32_t a, uint32_t b)
{
	const struct branch *branches = builder->branches.items;
	return branches[a].weight != branches[b].weight ? branches[a].weight > branches[b].weight
	                                                : a < b;
}

static void frontier_push(struct builder *builder, uint32_t branch)
{
	size_t at = builder->frontier.count;
	*ARRAY_PUSH(builder->frontier) = branch;
	uint32_t *heap = builder->frontier.items;
	for (; at && outweighs(builder, branch, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = branch;
}

static uint32_t frontier_pop(struct builder *builder)
{
	uint32_t *heap = builder->frontier.items;
	uint32_t top = heap[0];
	size_t count = --builder->frontier.count;
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && outweighs(builder, heap[child + 1], heap[child]);
		if (!outweighs(builder, heap[child], heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	return top;
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct profile_node *nodes = context;
	uint32_t a = nodes[((const struct member *)left)->at].function;
	uint32_t b = nodes[((const struct member *)right)->at].function;
	return (a > b) - (a < b);
}

static int compare_branches(const void *left, const void *right, void *context)
{
	const struct profile_function *functions = context;
	const struct branch *a = left;
	const struct branch *b = right;
	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return strcmp(functions[a->row.function].name, functions[b->row.function].name);
}

static void add_member(const struct builder *builder, struct branch *branch, struct member member)
{
	const struct profile_node *origin = &builder->query->profile->nodes[member.origin];
	profile_totals_add_own(&branch->row.totals, &origin->totals);
	/* Bottom-up, a recursive call's time is already in that of the outermost one. */
	if (!builder->request->callers || origin->outermost)
		profile_totals_add_inclusive(&branch->row.totals, &origin->totals);
	branch->row.calls_estimated |= origin->calls_estimated;
	*ARRAY_PUSH(branch->members) = member;
}

static bool is_exact_edge(const struct profile *profile, uint32_t caller, uint32_t callee)
{
	const struct profile_function *function = &profile->functions[caller];
	const struct profile_edge *edges = &profile->edges[function->first_callee];
	for (uint32_t i = 0; i < function->callee_count; i++)
		if (edges[i].callee == callee)
			return edges[i].exact;
	return false;
}

/* Estimates add up to exact counts over all of a function's paths, and over all of an edge's. */
static bool sums_to_exact(const struct builder *builder, const struct branch *parent,
                          const struct tree_row *row)
{
	const struct profile *profile = builder->query->profile;
	if (row->depth == 1)
		return !builder->is_nested[row->function];
	uint32_t above = parent->row.function;
	if (row->depth > 2 || builder->is_nested[above])
		return false;
	return builder->request->callers ? is_exact_edge(profile, row->function, above)
	                                 : is_exact_edge(profile, above, row->function);
}

/* Makes one child of `parent` for each function among the members, and frees them. */
static void add_children(struct builder *builder, uint32_t parent, struct members members)
{
	const struct profile *profile = builder->query->profile;
	if (!members.count)
		return;
	qsort_r(members.items, members.count, sizeof(struct member), compare_functions,
	        profile->nodes);
	uint32_t first = builder->branches.count;
	uint32_t depth = builder->branches.items[parent].row.depth + 1;
	struct branch *child = NULL;
	for (size_t i = 0; i < members.count; i++) {
		uint32_t function = profile->nodes[members.items[i].at].function;
		if (!child || child->row.function != function) {
			child = ARRAY_PUSH(builder->branches);
			child->row = (struct tree_row){.function = function, .depth = depth};
		}
		add_member(builder, child, members.items[i]);
		child->weight = measure_of(&child->row.totals, builder->query->sort,
		                           builder->query->cpu_time);
	}
	free(members.items);

	struct branch *branches = builder->branches.items;
	uint32_t count = builder->branches.count - first;
	qsort_r(branches + first, count, sizeof(*branches), compare_branches, profile->functions);
	branches[parent].first_child = first;
	branches[parent].child_count = count;
	for (uint32_t i = first; i < first + count; i++) {
		if (branches[i].row.calls_estimated)
			branches[i].row.calls_estimated =
			        !sums_to_exact(builder, &branches[parent], &branches[i].row);
		if (depth <= builder->request->depth &&
		    measure_of(&branches[i].row.totals, MEASURE_INCLUSIVE,
		               builder->query->cpu_time) >= builder->request->min_ns)
			frontier_push(builder, i);
	}
}

static void expand(struct builder *builder, uint32_t id)
{
	const struct profile_node *nodes = builder->query->profile->nodes;
	struct branch *branch = &builder->branches.items[id];
	CLEANUP(free_cleanup) struct member *members = TAKE(branch->members.items);
	struct members next = {0};
	for (size_t i = 0; i < branch->members.count; i++) {
		const struct profile_node *at = &nodes[members[i].at];
		if (!builder->request->callers) {
			for (uint32_t child = at->first_child; child != PROFILE_NONE;
			     child = nodes[child].next_sibling)
				if (builder->is_used[child])
					*ARRAY_PUSH(next) = (struct member){child, child};
		} else if (at->parent != PROFILE_ROOT) {
			*ARRAY_PUSH(next) = (struct member){members[i].origin, at->parent};
		}
	}
	branch->kept = true;
	add_children(builder, id, next);
}

/* An estimate may have made a path for a counted function, and then put nothing on it. */
static bool *find_used_nodes(const struct profile *profile)
{
	static const struct profile_totals nothing;
	bool *is_used = xcalloc(profile->node_count, sizeof(*is_used));
	for (size_t i = profile->node_count; --i > PROFILE_ROOT;) {
		const struct profile_node *node = &profile->nodes[i];
		is_used[i] |= !profile->functions[node->function].untimed_calls ||
		              memcmp(&node->totals, &nothing, sizeof(nothing)) != 0;
		is_used[node->parent] |= is_used[i];
	}
	return is_used;
}

/* Bottom-up every selected node starts a path; top-down only the outermost ones do. */
static struct members top_members(const struct builder *builder)
{
	const struct query *query = builder->query;
	const struct profile *profile = query->profile;
	CLEANUP(free_cleanup) bool *selected = xcalloc(profile->function_count, sizeof(bool));
	CLEANUP(free_cleanup) bool *covered = xcalloc(profile->node_count, sizeof(bool));
	for (uint32_t i = 0; i < profile->function_count; i++)
		selected[i] = query_selects(query, i);
	struct members members = {0};
	for (uint32_t i = PROFILE_ROOT + 1; i < profile->node_count; i++) {
		const struct profile_node *node = &profile->nodes[i];
		if (!builder->is_used[i])
			continue;
		if (!builder->request->callers && covered[node->parent])
			builder->is_nested[node->function] = true;
		else if (selected[node->function])
			*ARRAY_PUSH(members) = (struct member){i, i};
		covered[i] = covered[node->parent] || selected[node->function];
	}
	return members;
}

static bool check_size(const struct query *query, const struct tree_request *request,
                       const struct members *top, struct error *err)
{
	uint64_t steps = 0;
	for (size_t i = 0; request->callers && query->limit == SIZE_MAX && i < top->count; i++) {
		size_t depth = query->profile->nodes[top->items[i].at].depth;
		steps += depth < request->depth ? depth : request->depth;
	}
	if (steps <= MAX_BOTTOM_UP_STEPS)
		return true;
	fail(err, "the whole bottom-up tree could have %s rows; the limit is %s",
	     format_count(steps).text, format_count(MAX_BOTTOM_UP_STEPS).text);
	return fail_hint(err, "trim it with --depth, --limit or -f");
}

struct pending {
	uint32_t branch, parent_row;
	bool last;
};

static void list_rows(const struct branch *branches, struct path_tree *tree)
{
	ARRAY(struct pending) stack = {0};
	*ARRAY_PUSH(stack) = (struct pending){0, PROFILE_NONE, true};
	while (stack.count) {
		struct pending next = stack.items[--stack.count];
		const struct branch *branch = &branches[next.branch];
		uint32_t row = next.branch ? tree->count : PROFILE_NONE;
		uint32_t kept = 0;
		uint64_t cut_weight = 0;
		for (uint32_t i = branch->child_count; i--;) {
			if (branches[branch->first_child + i].kept)
				*ARRAY_PUSH(stack) =
				        (struct pending){branch->first_child + i, row, kept++ == 0};
			else
				cut_weight += branches[branch->first_child + i].weight;
		}
		tree->cut = tree->cut || kept < branch->child_count;
		if (next.branch) {
			*ARRAY_PUSH(*tree) = branch->row;
			tree->items[row].parent = next.parent_row;
			tree->items[row].last = next.last;
			tree->items[row].cut = kept < branch->child_count;
			tree->items[row].cut_much =
			        kept < branch->child_count &&
			        (!kept || cut_weight > branch->weight / CUT_MATTERS);
		}
	}
	free(stack.items);
}

bool path_tree_build(const struct query *query, const struct tree_request *request,
                     struct path_tree *tree, struct error *err)
{
	CLEANUP(free_cleanup) bool *is_used = find_used_nodes(query->profile);
	CLEANUP(free_cleanup)
	bool *is_nested = xcalloc(query->profile->function_count, sizeof(bool));
	struct builder builder = {
	        .query = query, .request = request, .is_used = is_used, .is_nested = is_nested};
	struct members top = top_members(&builder);
	if (!check_size(query, request, &top, err)) {
		free(top.items);
		return false;
	}
	ARRAY_PUSH(builder.branches)->kept = true;
	add_children(&builder, 0, top);
	for (size_t rows = 0; rows < query->limit && builder.frontier.count; rows++)
		expand(&builder, frontier_pop(&builder));
	list_rows(builder.branches.items, tree);

	for (size_t i = 0; i < builder.branches.count; i++)
		free(builder.branches.items[i].members.items);
	free(builder.branches.items);
	free(builder.frontier.items);
	return true;
}

void path_tree_cleanup(struct path_tree *tree)
{
	free(tree->items);
}
