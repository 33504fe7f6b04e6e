#include "analysis/unprobed.h"

bool unprobed_matches(const struct profile_unprobed *code, const char *const *patterns,
                      size_t count)
{
	struct filter_subject subject = {
	        .name = code->name, .signature = code->signature, .symbol = code->symbol};
	for (size_t i = 0; i < count; i++)
		if (filter_view_pattern_matches(patterns[i], &subject))
			return true;
	return false;
}

bool query_selects_call(const struct query *query, const struct profile_unprobed *code,
                        const struct profile_unprobed_caller *caller)
{
	return query_selects(query, caller->function) ||
	       unprobed_matches(code, query->patterns, query->pattern_count);
}

struct ranking rank_unprobed(const struct query *query)
{
	struct ranking ranking = {0};
	for (uint32_t i = 0; i < query->profile->unprobed_count; i++) {
		const struct profile_unprobed *code = &query->profile->unprobed[i];
		struct ranked row = {i, 0, code->name};
		bool selected = false;
		for (size_t j = 0; j < code->caller_count; j++) {
			if (!query_selects_call(query, code, &code->callers[j]))
				continue;
			selected = true;
			row.value += code->callers[j].self_ns;
		}
		if (selected)
			*ARRAY_PUSH(ranking) = row;
	}
	ranking_sort(&ranking);
	return ranking;
}
