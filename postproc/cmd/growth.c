/* instprof growth: cost against input size. */
#include "report/growth.h"

#include <sys/param.h>

#include "analysis/value_sizes.h"
#include "analysis/where.h"
#include "cmd/analyse.h"
#include "cmd/load.h"
#include "report/counters.h"
#include "util/cleanup.h"

#define TEXT_SIZES 16

/* Yields the last profile, with the warnings of all, and its measure for --sort. Sets
 * `has_values` if some call had the value of --size. */
static bool load_runs(const struct invocation *inv, struct analysed *analysed, enum measure *sort,
                      bool *has_values, struct error *err)
{
	analysed->analysis = analysis_create(ANALYSIS_GROWTH, NULL);
	for (size_t i = 0; i < MAX(inv->operand_count, 1); i++) {
		CLEANUP(selection_cleanup)
		struct selection selection = {.patterns = inv->functions.items,
		                              .pattern_count = inv->functions.count};
		struct value_sizes sizes = {.name = option_text(inv, "size", NULL),
		                            .growth = analysis_listener(analysed->analysis),
		                            .selection = &selection};
		struct replay_listener by_value = value_sizes_listener(&sizes);
		CLEANUP(profile_cleanup) struct profile *before = TAKE(analysed->profile);
		struct load_request request = {.argument = inv->operands[i],
		                               .listener = sizes.name ? &by_value : sizes.growth,
		                               .needs_events = true,
		                               .durations = DURATIONS_OF_NAMED,
		                               .quiet = true};
		if (!command_load_with(inv, &request, &analysed->profile, err) ||
		    (sizes.name && !require_value(analysed->profile, inv->functions.items,
		                                  inv->functions.count, sizes.name, err)) ||
		    !measure_by_counter(analysed->profile, command_sort_event(inv), sort, err))
			return false;
		*has_values |= sizes.was_known;
		struct profile *profile = analysed->profile;
		analysed->results = analysis_finish(analysed->analysis, profile);
		if (!before)
			continue;
		profile->complete &= before->complete;
		profile->lost_calls += before->lost_calls;
		for (size_t k = 0; k < before->warning_count; k++)
			profile_warn(profile, before->warnings[k].code, "%s",
			             before->warnings[k].message);
	}
	return true;
}

static bool fail_without_sizes(const struct invocation *inv, const struct analysed *analysed,
                               bool has_values, struct error *err)
{
	const char *name = option_text(inv, "size", NULL);
	const struct word_list *patterns = &inv->functions;
	if (name && !has_values)
		return fail_without_values(analysed->profile, patterns->items, patterns->count,
		                           name, err);
	if (name) {
		fail(err, "in no call is %s a size", name);
		return fail_hint(err,
		                 "a size is a number that is not negative, or a whole text's "
		                 "length; in a structure, name a member: %s.MEMBER",
		                 name);
	}
	const struct growth_results *results = analysed->results->growth;
	if (!patterns->count)
		fail(err, "no call was labelled with its size");
	else if (functions_require_match(analysed->profile, patterns->items, patterns->count, err))
		fail(err, "no call of %s was labelled with its size", patterns->items[0]);
	else
		return false;
	if (results)
		return fail_hint(err,
		                 "%s has sizes; a function that was inlined passes its size to "
		                 "its caller, unless built with --instprof-probes=source",
		                 results->series[0].name);
	return fail_hint(err, "include <instprof.h> and call instprof_size(n) in the function, or "
	                      "record with --args and name an argument with --size");
}

static void warn_of_counted_calls(struct profile *profile, const struct chosen_series *chosen)
{
	for (size_t i = 0; i < chosen->list.count; i++)
		if (chosen->list.items[i]->lacks_calls)
			profile_warn(
			        profile, "calls-inside-unknown",
			        "the calls inside %s are not shown, since some may have been only "
			        "counted; record with --timed '*' to time every call",
			        chosen->list.items[i]->name);
}

static bool run(struct invocation *inv, struct error *err)
{
	CLEANUP(analysed_cleanup) struct analysed analysed = {0};
	enum measure sort = MEASURE_EXCLUSIVE;
	bool has_values = false;
	if (!load_runs(inv, &analysed, &sort, &has_values, err))
		return false;
	CLEANUP(chosen_series_cleanup)
	struct chosen_series chosen =
	        growth_choose(analysed.results->growth, inv->functions.items, inv->functions.count);
	warn_of_counted_calls(analysed.profile, &chosen);
	command_begin_output(inv, analysed.profile);
	if (!chosen.list.count)
		return fail_without_sizes(inv, &analysed, has_values, err);
	struct view view = command_view(inv, analysed.profile, TEXT_SIZES);
	view.sort = sort;
	struct shown_cost shown = growth_shown_cost(&view, analysed.results->growth);
	if (inv->json)
		json_growth(&view, &chosen, shown);
	else
		print_growth(&view, &chosen, shown);
	return true;
}

const struct command growth_command = {
        .name = "growth",
        .summary = "Show how a function's cost grows with the size of its input",
        .usage = "[OPTIONS] [PROFILE...]",
        .description = "Takes the calls that were labelled with instprof_size(n), or whose size is "
                       "an argument, in one run or "
                       "several, and fits 1, log n, n, n log n, n^2, n^3 and c^n to their time and "
                       "to the exact number of calls made inside them. Says so when the data "
                       "cannot decide.",
        .examples =
                (const struct example[]){
                        {"instprof growth -f merge_sort", "One function, in the newest run"},
                        {"instprof growth -f solve 1 2 3 4 5", "Five runs with different inputs"},
                        {"instprof growth -f load --sort page-faults",
                         "An event of --counters in place of the time"},
                        {0}},
        .operands = OPERANDS_PROFILES,
        .shared = SHARED_FUNCTION | SHARED_SELECTION | SHARED_LIMIT | SHARED_TIME | SHARED_JSON |
                  SHARED_OUTPUT,
        .options =
                (const struct option_row[]){
                        {"size", 0, OPTION_TEXT, "NAME",
                         .help = "Take the size from this argument, which --args kept"},
                        WEIGHT_OPTION("Fit an event of --counters, or the time"),
                        {0},
                },
        .paged = true,
        .run = run,
};
