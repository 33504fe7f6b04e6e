/* instprof slowest */
#include "cmd/load.h"
#include "report/slow_calls.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define CALLS_SHOWN 5
#define FIGURE_COLUMNS 42

/* --timed takes no labels, so one is replaced by the symbol that it stands for. */
static char *timed_pattern(const struct view *view, const struct profile_function *function)
{
	struct filter_subject subject = function_subject(function);
	for (size_t i = 0; i < view->pattern_count; i++) {
		if (filter_pattern_matches(view->patterns[i], &subject))
			return text_shell_word(view->patterns[i]);
	}
	return text_shell_word(function->symbol);
}

static char *way_to_time(const struct view *view)
{
	for (uint32_t i = 0; i < view->profile->function_count; i++) {
		const struct profile_function *function = &view->profile->functions[i];
		if (!function->untimed_calls || function->is_asked_timed || !view_selects(view, i))
			continue;
		CLEANUP(free_cleanup) char *pattern = timed_pattern(view, function);
		return xasprintf("to time them all, record with --timed %s", pattern);
	}
	return xstrdup("no probe fits at their ends; to time them all, build with instprof-cc");
}

/* A ranking of calls would mislead without a word about those that were not timed. */
static bool explain_untimed(const struct view *view, uint64_t seen, struct error *err)
{
	uint64_t untimed = 0;
	for (uint32_t i = 0; i < view->profile->function_count; i++)
		untimed += view_selects(view, i) ? view->profile->functions[i].untimed_calls : 0;
	if (!untimed)
		return true;
	CLEANUP(free_cleanup) char *way = way_to_time(view);
	if (!seen) {
		fail(err, "the calls of '%s' were only counted, so none has a duration",
		     view->patterns[0]);
		return fail_hint(err, "%s", way);
	}
	print_warning(
	        "%s of the calls were only counted (--lean), so slower ones may be missing; %s",
	        format_count(untimed).text, way);
	return true;
}

static bool run_slowest(struct invocation *inv, struct error *err)
{
	if (!inv->functions.count) {
		fail_usage(err, "slowest needs a function: -f NAME");
		return fail_hint(
		        err,
		        "'instprof report --percentiles' shows which functions have slow calls");
	}
	CLEANUP(slow_calls_cleanup)
	struct slow_calls *search = slow_calls_create(
	        inv->functions.items, inv->functions.count, command_limit(inv, CALLS_SHOWN),
	        inv->cpu_time, counter_find(option_text(inv, "sort", "")));
	struct replay_listener listener = slow_calls_listener(search);
	struct load_request request = {.listener = &listener,
	                               .needs_events = true,
	                               .with_unchosen_callers = true,
	                               .durations = DURATIONS_OF_NAMED};
	CLEANUP(profile_cleanup) struct profile *profile = NULL;
	if (!command_load_with(inv, &request, &profile, err) ||
	    !command_require_functions(inv, profile, err))
		return false;

	if (!slow_calls_seen(search) && option_given(inv, "where") && !inv->json) {
		fail(err, "--where keeps no call of '%s'", inv->functions.items[0]);
		return fail_hint(err, "'instprof replay -f NAME' shows the values of each call");
	}

	CLEANUP(view_cleanup) struct view view = command_view(inv, profile, CALLS_SHOWN);
	if (!view_sort_by_counter(&view, command_sort_event(inv), true, err) ||
	    !explain_untimed(&view, slow_calls_seen(search), err))
		return false;
	view_set_labels(&view, FIGURE_COLUMNS);
	struct profile_patterns hidden = {inv->hidden.items, inv->hidden.count};
	if (inv->json)
		json_slow_calls(&view, search, hidden);
	else
		print_slow_calls(&view, search, hidden);
	return true;
}

const struct command slowest_command = {
        .name = "slowest",
        .summary = "Find a function's slowest calls, and what made them slow",
        .usage = "-f PATTERN [OPTIONS] [PROFILE]",
        .description =
                "For each call: when it began, on which thread and by what path, and its callees' "
                "time beside that in a typical (median) call. Then the functions, however deep, "
                "that own the excess as work or as waiting, and a command that opens the call in "
                "'instprof tree'.\n"
                "A call is labelled with the values that 'record --args' kept, and with the text "
                "that it, or else a call around or inside it, gave to instprof_tag().",
        .examples =
                (const struct example[]){
                        {"instprof slowest -f handle_request", "The five slowest requests"},
                        {"instprof slowest -f draw_frame --time cpu --limit 20",
                         "The twenty that computed longest"},
                        {"instprof slowest -f load --sort page-faults",
                         "The most of an event of --counters, and whose it was"},
                        {0},
                },
        .shared = SHARED_SELECTION | SHARED_FUNCTION | SHARED_LIMIT | SHARED_TIME | SHARED_JSON |
                  SHARED_OUTPUT | SHARED_SORT | SHARED_SORT_BY_COUNTER,
        .sort_keys = CHOICES("time"),
        .options = (const struct option_row[]){WHERE_OPTION, {0}},
        .paged = true,
        .run = run_slowest,
};
