/* Tells from a survey of a binary how it was built. */
#pragma once
#include "symbols/program_survey.h"

enum probing {
	PROBING_NONE,
	PROBING_SOURCE,
	PROBING_OPTIMIZED,
	PROBING_MIXED,
	PROBING_UNKNOWN
};

bool lacks_probes(const struct probe_source *source);

/* Of one of the survey's tallies, and of the whole binary. */
enum probing tally_probing(const struct probe_survey *survey, const struct probe_tally *tally);
enum probing module_probing(const struct probe_survey *survey);

/* Whether some module has probes whose calls reach instprof. */
bool any_module_records(const struct surveyed_modules *modules);
