#include "analysis/short_durations.h"

#include "analysis/matching.h"
#include "format/record.h"
#include "text/safe.h"
#include "text/units.h"
#include "util/cleanup.h"

static bool is_worse(const struct profile_function *function, const struct profile_function *other)
{
	if (function->tail_ns != other->tail_ns)
		return function->tail_ns > other->tail_ns;
	return function->totals.inclusive[METRIC_TIME] > other->totals.inclusive[METRIC_TIME];
}

static void put_cure(FILE *out, const struct profile_function *function)
{
	if (function->cuts != CUT_BY_LEAN) {
		fputs("build with -fno-optimize-sibling-calls, or with instprof-cc", out);
		return;
	}
	CLEANUP(free_cleanup) char *pattern = text_shell_word(function->name);
	fprintf(out, "record with --timed %s", pattern);
}

void warn_of_short_durations(struct profile *profile, const struct profile *source,
                             struct profile_patterns patterns)
{
	const struct profile_function *worst = NULL;
	size_t count = 0;
	for (size_t i = 0; i < source->function_count; i++) {
		const struct profile_function *function = &source->functions[i];
		if (patterns.count ? !function->cuts || !function_matches(function, patterns.items,
		                                                          patterns.count)
		                   : !function->tail_ns)
			continue;
		count++;
		if (!worst || is_worse(function, worst))
			worst = function;
	}
	if (!worst)
		return;
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	fprintf(out, "some calls of %s are timed only up to a tail call", worst->name);
	if (worst->tail_ns)
		fprintf(out, ", which leaves out %.0f%% of its time",
		        100 * (double)worst->tail_ns /
		                (double)worst->totals.inclusive[METRIC_TIME]);
	else
		fputs(", and so may read too short", out);
	if (count > 1)
		fprintf(out, ", and likewise for %zu more function%s", count - 1,
		        plural(count - 1));
	fputs("; ", out);
	put_cure(out, worst);
	CLEANUP(free_cleanup) char *message = text_builder_finish(&builder);
	profile_warn(profile, "tail-calls", "%s", message);
}
