/* The profile as the formats see it that spell out every call path. */
#pragma once
#include "export/focus.h"
#include "util/memory.h"

/* Spelling out N levels of recursion takes N^2 frames, so below this depth a function that is
 * already on the path is not repeated. Each function keeps its calls and exclusive time. */
enum {
	STACKS_EXACT_DEPTH = 512
};

struct stack {
	uint32_t function, parent, depth;
};

struct stacks {
	ARRAY(struct stack) list; /* The first is the empty stack. */
	uint32_t *of_node;        /* For the nodes that are shown. */
	struct focus focus;
	uint32_t *frames; /* Filled by stacks_frames(). */
};

struct stack_cost {
	uint64_t calls, own;
};

/* Warns when recursion was folded, or when viewers will struggle with the result. */
struct stacks stacks_create(const struct export_request *request);
void stacks_free(struct stacks *stacks);

/* The stack that gets a node's own cost, or PROFILE_NONE when it is out of focus. */
uint32_t stacks_owner(const struct stacks *stacks, uint32_t node);
/* Every stack's calls and its amount of an exclusive measure, over all threads. Free it. */
struct stack_cost *stacks_costs(const struct stacks *stacks, const struct export_request *request,
                                enum measure measure);
/* A stack's functions, root first. They last until the next call. */
const uint32_t *stacks_frames(struct stacks *stacks, uint32_t stack);
