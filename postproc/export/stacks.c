#include "export/stacks.h"

#include "text/terminal.h"
#include "text/units.h"
#include "util/cleanup.h"
#include "util/hash.h"

/* Around here a browser or flamegraph.pl needs gigabytes. */
enum {
	VIEWER_FRAMES = 50 * 1000 * 1000
};

struct deep_step {
	uint64_t key; /* The stack before the step, and the function called. */
	uint32_t stack;
	UT_hash_handle hh;
};

static uint32_t push_stack(struct stacks *stacks, uint32_t parent, uint32_t function)
{
	struct stack stack = {function, parent, stacks->list.items[parent].depth + 1};
	*ARRAY_PUSH(stacks->list) = stack;
	return (uint32_t)stacks->list.count - 1;
}

static uint32_t step_deep(struct stacks *stacks, struct deep_step **steps, uint32_t parent,
                          uint32_t function)
{
	uint64_t key = (uint64_t)parent << 32 | function;
	struct deep_step *step;
	HASH_FIND(hh, *steps, &key, sizeof(key), step);
	if (step)
		return step->stack;

	const struct stack *list = stacks->list.items;
	uint32_t earlier = parent;
	while (list[earlier].depth > STACKS_EXACT_DEPTH && list[earlier].function != function)
		earlier = list[earlier].parent;
	step = xcalloc(1, sizeof(*step));
	step->key = key;
	step->stack =
	        list[earlier].function == function ? earlier : push_stack(stacks, parent, function);
	HASH_ADD(hh, *steps, key, sizeof(key), step);
	return step->stack;
}

static void free_steps(struct deep_step **steps)
{
	struct deep_step *step = *steps;
	HASH_CLEAR(hh, *steps);
	for (struct deep_step *next; step; step = next) {
		next = step->hh.next;
		free(step);
	}
}

struct stacks stacks_create(const struct export_request *request)
{
	const struct profile *profile = request->profile;
	struct stacks stacks = {.of_node = xcalloc(profile->node_count, sizeof(uint32_t)),
	                        .focus = focus_create(request)};
	*ARRAY_PUSH(stacks.list) = (struct stack){PROFILE_NONE, PROFILE_NONE, 0};
	CLEANUP(free_steps) struct deep_step *steps = NULL;
	size_t shown = 0;
	for (uint32_t id = 1; id < profile->node_count; id++) {
		const struct profile_node *node = &profile->nodes[id];
		if (!stacks.focus.shown[id])
			continue;
		uint32_t parent = stacks.of_node[node->parent];
		stacks.of_node[id] = node->depth <= STACKS_EXACT_DEPTH
		                             ? push_stack(&stacks, parent, node->function)
		                             : step_deep(&stacks, &steps, parent, node->function);
		shown++;
	}

	uint64_t frames = 0;
	uint32_t deepest = 0;
	for (size_t i = 0; i < stacks.list.count; i++) {
		uint32_t depth = stacks.list.items[i].depth;
		frames += depth;
		deepest = depth > deepest ? depth : deepest;
	}
	stacks.frames = xcalloc(deepest, sizeof(*stacks.frames));
	if (stacks.list.count <= shown)
		print_note("recursion deeper than %d calls is folded", STACKS_EXACT_DEPTH);
	if (frames > VIEWER_FRAMES)
		print_warning("the stacks hold %s frames, more than viewers handle well; trim them "
		              "with --depth, -f or --hide",
		              format_count(frames).text);
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	free(stacks->list.items);
	free(stacks->of_node);
	free(stacks->frames);
	focus_free(&stacks->focus);
}

uint32_t stacks_owner(const struct stacks *stacks, uint32_t node)
{
	uint32_t owner = stacks->focus.owner[node];
	return owner == PROFILE_NONE ? PROFILE_NONE : stacks->of_node[owner];
}

struct stack_cost *stacks_costs(const struct stacks *stacks, const struct export_request *request,
                                enum measure measure)
{
	struct stack_cost *costs = xcalloc(stacks->list.count, sizeof(*costs));
	for (uint32_t id = 1; id < request->profile->node_count; id++) {
		const struct profile_totals *totals = &request->profile->nodes[id].totals;
		uint32_t owner = stacks_owner(stacks, id);
		if (owner != PROFILE_NONE)
			costs[owner].own += measure_of(totals, measure, request->cpu_time);
		if (stacks->focus.shown[id])
			costs[stacks->of_node[id]].calls += totals->calls;
	}
	return costs;
}

const uint32_t *stacks_frames(struct stacks *stacks, uint32_t stack)
{
	const struct stack *list = stacks->list.items;
	for (const struct stack *at = &list[stack]; at->depth; at = &list[at->parent])
		stacks->frames[at->depth - 1] = at->function;
	return stacks->frames;
}
