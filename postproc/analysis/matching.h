/* What functions are known by, and which functions and paths patterns such as those of -f mean. */
#pragma once
#include "filter/filter.h"
#include "model/profile.h"
#include "text/names.h"
#include "util/memory.h"

/* The module's base name, or "" when it has none. */
const char *function_module(const struct profile *profile, const struct profile_function *function);
struct name_parts function_name_parts(const struct profile *profile, uint32_t function);

/* Whether any of the patterns matches. */
bool function_matches(const struct profile_function *function, const char *const *patterns,
                      size_t count);

/* Remembers function_matches() for a listener, which meets functions one at a time. Set the
 * patterns; use with CLEANUP(selection_cleanup). */
struct selection {
	const char *const *patterns;
	size_t pattern_count;
	ARRAY(signed char) answers; /* By function: 0 until it is met, then 1 or -1. */
};
/* The slow part of selection_has(). */
bool selection_learn(struct selection *selection, const struct profile *profile, uint32_t function);
void selection_cleanup(struct selection *selection);

static inline bool selection_has(struct selection *selection, const struct profile *profile,
                                 uint32_t function)
{
	if (function < selection->answers.capacity && selection->answers.items[function])
		return selection->answers.items[function] > 0;
	return selection_learn(selection, profile, function);
}

/* Marks, by node id, the paths that have a function that is marked in `wanted`, or with NULL all
 * paths. Free it. */
bool *paths_through(const struct profile *profile, const bool *wanted);

/* The innermost frame of a path that is not the C++ library's, or else the node itself. */
uint32_t path_own_node(const struct profile *profile, uint32_t node);
/* Whether it belongs to the C++ library, which only passes on the program's requests. */
bool function_is_standard(const struct profile_function *function);
