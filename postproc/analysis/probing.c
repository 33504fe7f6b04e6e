#include "analysis/probing.h"

#include <string.h>

/* clang calls the same hook before and after inlining, but the wrapper has its source probes
 * carry rules for the system's headers. */
enum probing tally_probing(const struct probe_survey *survey, const struct probe_tally *tally)
{
	if (!tally->probed[PROBE_CYG])
		return probed_functions(tally) ? PROBING_OPTIMIZED : PROBING_NONE;
	if (survey->by_clang && !tally->with_inlined_probes &&
	    !strstr(survey->rules, "# system headers\n"))
		return PROBING_OPTIMIZED;
	return probed_functions(tally) > tally->probed[PROBE_CYG] ? PROBING_MIXED : PROBING_SOURCE;
}

enum probing module_probing(const struct probe_survey *survey)
{
	enum probing kind = tally_probing(survey, &survey->tally);
	bool could_look = survey->has_symbols && survey->code_read;
	if (kind == PROBING_NONE && !could_look &&
	    (survey_refers_to_probes(survey) || survey->has_runtime))
		return PROBING_UNKNOWN;
	return kind;
}

bool lacks_probes(const struct probe_source *source)
{
	return source->tally.functions && !probed_functions(&source->tally);
}

bool any_module_records(const struct surveyed_modules *modules)
{
	for (size_t i = 0; i < modules->count; i++) {
		const struct probe_survey *survey = &modules->items[i].survey;
		if (module_probing(survey) != PROBING_NONE && !survey->foreign_hooks)
			return true;
	}
	return false;
}
