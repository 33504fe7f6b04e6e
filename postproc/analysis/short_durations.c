#include "analysis/short_durations.h"

#include "analysis/matching.h"
#include "text/units.h"
#include "util/cleanup.h"

void warn_of_short_durations(struct profile *profile, const struct profile *source,
                             struct profile_patterns patterns)
{
	const struct profile_function *worst = NULL;
	size_t count = 0;
	for (size_t i = 0; i < source->function_count; i++) {
		const struct profile_function *function = &source->functions[i];
		if (!function->tail_ns ||
		    (patterns.count && !function_matches(function, patterns.items, patterns.count)))
			continue;
		count++;
		if (!worst || function->tail_ns > worst->tail_ns)
			worst = function;
	}
	if (!worst)
		return;
	CLEANUP(free_cleanup)
	char *others = count == 1 ? xstrdup("")
	                          : xasprintf(", and likewise for %zu more function%s", count - 1,
	                                      plural(count - 1));
	profile_warn(profile, "tail-calls",
	             "single calls of %s are timed only up to its tail call, which leaves out "
	             "%.0f%% of its time%s; build with -fno-optimize-sibling-calls, or with "
	             "instprof-cc",
	             worst->name,
	             100 * (double)worst->tail_ns / (double)worst->totals.inclusive[METRIC_TIME],
	             others);
}
