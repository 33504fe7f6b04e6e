#include "analysis/matching.h"

#include <stdlib.h>
#include <string.h>

const char *function_module(const struct profile *profile, const struct profile_function *function)
{
	return function->module < profile->module_count ? profile->modules[function->module].name
	                                                : "";
}

struct name_parts function_name_parts(const struct profile *profile, uint32_t function)
{
	const struct profile_function *named = &profile->functions[function];
	return (struct name_parts){named->name, named->signature, named->file,
	                           function_module(profile, named), named->line};
}

bool function_matches(const struct profile_function *function, const char *const *patterns,
                      size_t count)
{
	struct filter_subject subject = function_subject(function);
	for (size_t i = 0; i < count; i++) {
		if (filter_view_pattern_matches(patterns[i], &subject))
			return true;
	}
	return false;
}

bool selection_learn(struct selection *selection, const struct profile *profile, uint32_t function)
{
	bool selected = function_matches(&profile->functions[function], selection->patterns,
	                                 selection->pattern_count);
	ARRAY_RESERVE(selection->answers, function + 1)[function] = selected ? 1 : -1;
	return selected;
}

void selection_cleanup(struct selection *selection)
{
	free(selection->answers.items);
}

bool *paths_through(const struct profile *profile, const bool *wanted)
{
	bool *marks = xcalloc(profile->node_count, sizeof(*marks));
	marks[PROFILE_ROOT] = !wanted;
	for (size_t id = PROFILE_ROOT + 1; id < profile->node_count; id++) {
		const struct profile_node *node = &profile->nodes[id];
		marks[id] = !wanted || marks[node->parent] || wanted[node->function];
	}
	return marks;
}

bool function_is_standard(const struct profile_function *function)
{
	static const char *const prefixes[] = {"std::", "__gnu_cxx::", "__gthread_"};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (strncmp(function->name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	}
	return false;
}

uint32_t path_own_node(const struct profile *profile, uint32_t node)
{
	for (uint32_t at = node; at != PROFILE_ROOT; at = profile->nodes[at].parent) {
		if (!function_is_standard(&profile->functions[profile->nodes[at].function]))
			return at;
	}
	return node;
}
