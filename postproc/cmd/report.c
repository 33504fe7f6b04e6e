/* instprof report */
#include "report/report.h"

#include "analysis/unprobed.h"
#include "cmd/by_value.h"
#include "cmd/load.h"
#include "report/overview.h"
#include "report/profile_json.h"
#include "report/ranks.h"
#include "util/cleanup.h"

/* What fits a screen or two. */
enum {
	FLAT_ROWS = 20,
	FLAT_ROWS_ALONE = 40,
	FLAT_ROWS_ABOVE_WAITS = 12,
	WAITS = 4,
	GRAPH_ENTRIES = 6,
	GRAPH_ENTRIES_ALONE = 12,
	GRAPH_NEIGHBOURS = 3,
	GROUPS = 12,
	GROUP_FUNCTIONS = 5,
	FIGURE_COLUMNS = 48,
	PERCENTILE_COLUMNS = 40,
	UNPROBED_ROWS = 5,
	UNPROBED_CALLERS = 2,
};

/* Details are cut only in the default view. */
static size_t detail_limit(const struct invocation *inv, size_t usual)
{
	return inv->functions.count || option_given(inv, "limit") ? SIZE_MAX : usual;
}

static void write_json(const struct invocation *inv, const struct view *view)
{
	struct json json = {.out = inv->out};
	json_begin_document(&json);
	json_profile_status(&json, view->profile);
	json_profile_totals(&json, view->profile);
	json_processes_and_threads(&json, view->profile);
	json_functions_and_edges(&json, view);
	if (option_given(inv, "by")) {
		enum grouping grouping = option_choice(inv, "by", 0);
		if (grouping == GROUP_BY_RANK)
			json_ranks(&json, view);
		else
			json_groups(&json, view, grouping);
	}
	json_end_object(&json);
}

static void print_grouped(const struct invocation *inv, struct view *view)
{
	enum grouping grouping = option_choice(inv, "by", 0);
	if (grouping == GROUP_BY_RANK) {
		print_ranks(view);
		return;
	}
	view->limit = command_limit(inv, GROUPS);
	print_groups(view, grouping, command_limit(inv, GROUP_FUNCTIONS));
}

/* Any option that says what to rank or how leaves the report in elapsed time. */
static bool leads_with_cpu(const struct invocation *inv, const struct activity *activity)
{
	static const char *const choices[] = {"time", "sort", "function", "by", "percentiles"};
	for (size_t i = 0; i < COUNT_OF(choices); i++) {
		if (option_given(inv, choices[i]))
			return false;
	}
	return activity->waiting_dominates &&
	       (option_given(inv, "flat") || !option_given(inv, "graph"));
}

/* `waits` is NULL unless they are to be shown beside the flat profile. */
static void print_functions(const struct invocation *inv, struct view *view,
                            const struct activity *waits)
{
	bool percentiles = option_given(inv, "percentiles");
	bool flat = option_given(inv, "flat") || percentiles || !option_given(inv, "graph");
	bool graph = option_given(inv, "graph") || !(option_given(inv, "flat") || percentiles);
	CLEANUP(ranking_cleanup) struct ranking selected = view_rank_functions(view);
	if (flat && selected.count) {
		view->limit = command_limit(inv, !graph  ? FLAT_ROWS_ALONE
		                                 : waits ? FLAT_ROWS_ABOVE_WAITS
		                                         : FLAT_ROWS);
		print_flat_profile(view, percentiles);
	}
	if (waits) {
		view->limit = command_limit(inv, WAITS);
		print_waiting(view, waits);
	}
	if (flat || view->pattern_count) {
		view->limit = command_limit(inv, view->pattern_count ? FLAT_ROWS : UNPROBED_ROWS);
		print_unprobed(view, detail_limit(inv, UNPROBED_CALLERS), flat && selected.count);
	}
	graph &= selected.count != 0;
	if (flat && graph)
		putc('\n', view->out);
	if (graph) {
		/* A small program's graph is worth seeing whole. */
		bool alone = !flat || view->profile->function_count <= GRAPH_ENTRIES_ALONE;
		view->limit = command_limit(inv, alone ? GRAPH_ENTRIES_ALONE : GRAPH_ENTRIES);
		print_call_graph(
		        view, detail_limit(inv, alone ? 2 * GRAPH_NEIGHBOURS : GRAPH_NEIGHBOURS));
	}
}

/* Here a pattern may also name unprobed code. */
static bool require_matches(const struct invocation *inv, const struct profile *profile,
                            struct error *err)
{
	CLEANUP(free_cleanup) const char **others = xcalloc(inv->functions.count, sizeof(*others));
	size_t count = 0;
	for (size_t i = 0; i < inv->functions.count; i++) {
		const char *pattern = inv->functions.items[i];
		bool found = false;
		for (size_t j = 0; j < profile->unprobed_count && !found; j++)
			found = unprobed_matches(&profile->unprobed[j], &pattern, 1);
		if (!found)
			others[count++] = pattern;
	}
	return functions_require_match(profile, others, count, err);
}

static bool run_report(struct invocation *inv, struct error *err)
{
	bool grouped = option_given(inv, "by");
	bool percentiles = option_given(inv, "percentiles");
	if (grouped && (percentiles || option_given(inv, "graph")))
		return fail_usage(err, "--by does not go with --%s",
		                  percentiles ? "percentiles" : "graph");
	if (by_value_name(inv))
		return report_by_value(inv, err);

	CLEANUP(profile_cleanup) struct profile *profile = NULL;
	struct load_request request = {.durations =
	                                       percentiles ? DURATIONS_OF_NAMED : DURATIONS_NONE};
	if (!command_load_with(inv, &request, &profile, err) || !require_matches(inv, profile, err))
		return false;
	if (option_choice(inv, "by", 0) == GROUP_BY_RANK && !require_ranks(profile, err))
		return false;

	CLEANUP(view_cleanup) struct view view = command_view(inv, profile, FLAT_ROWS);
	if (!view_sort_by_counter(&view, command_sort_event(inv), false, err))
		return false;
	if (inv->json) {
		write_json(inv, &view);
		return true;
	}
	CLEANUP(activity_cleanup) struct activity activity = activity_of(profile);
	bool with_waits = leads_with_cpu(inv, &activity);
	view.cpu_time |= with_waits;
	view_set_labels(&view, FIGURE_COLUMNS + (percentiles ? PERCENTILE_COLUMNS : 0));
	print_header(&view);
	print_endings(&view, false);
	if (grouped)
		print_grouped(inv, &view);
	else
		print_functions(inv, &view, with_waits ? &activity : NULL);
	print_unseen_endings(&view);
	view_print_legend(&view);
	return true;
}

static const char *grouping_at(size_t index, const char **summary)
{
	(void)summary;
	size_t count = 0;
	while (grouping_keys[count])
		count++;
	return index < count        ? grouping_keys[index]
	       : index == count     ? "result"
	       : index == count + 1 ? "arg:NAME"
	                            : NULL;
}

const struct command report_command = {
        .name = "report",
        .summary = "Show the flat profile and the call graph",
        .usage = "[OPTIONS] [PROFILE]",
        .description =
                "Exclusive time is spent in a function itself and in unprobed code that it calls. "
                "Inclusive time adds its callees, and counts a stretch once under recursion. "
                "The mean is inclusive time for each call. Times are summed over threads. Where "
                "waiting dominates, the report shows CPU time, and then the waits and the idle "
                "threads; --time wall ranks them all together.\n"
                "In the call graph a function's callers stand above it and its callees below, each "
                "with the callee's time and calls as measured on that edge.",
        .examples =
                (const struct example[]){
                        {"instprof report", "Where the newest run spent its time"},
                        {"instprof report -f 'parse_*' 3",
                         "Every caller and callee of these functions, in run 3"},
                        {"instprof report --flat --sort calls --hide 'std::*'",
                         "The most called functions, with the library's time given to its callers"},
                        {"instprof report --by thread --time cpu", "What kept each thread busy"},
                        {0},
                },
        .shared = SHARED_SELECTION | SHARED_FUNCTION | SHARED_LIMIT | SHARED_SORT | SHARED_TIME |
                  SHARED_JSON | SHARED_OUTPUT | SHARED_SORT_BY_COUNTER,
        .sort_keys = measure_keys,
        .options =
                (const struct option_row[]){
                        {"flat", .help = "Show only the flat profile"},
                        {"graph", .help = "Show only the call graph"},
                        {"percentiles", .help = "Show the flat profile with the min, p50, p90, p99 "
                                                "and max of a call's duration"},
                        {"by", 0, OPTION_CHOICE, "GROUP",
                         .help = "Show each group's totals and functions; for MPI ranks, each "
                                 "function's min, mean and max; with -f, the calls for each value",
                         .choice_at = grouping_at},
                        WHERE_OPTION,
                        {0},
                },
        .gprof_flags =
                (const struct foreign_flag[]){
                        {'p', "write --flat"},
                        {'Q', "write --flat"},
                        {'q', "write --graph"},
                        {'P', "write --graph"},
                        {'b', "write nothing: the report is always brief"},
                        {'A', "use 'instprof annotate'"},
                        {'l', "use 'instprof annotate'"},
                        {'e', "write --hide PATTERN"},
                        {'s', "record each run with INSTPROF_OUTPUT=DIR"},
                        {0},
                },
        .paged = true,
        .run = run_report,
};
