/* instprof diff */
#include "cmd/diff_sides.h"
#include "cmd/load.h"
#include "html/diff_page.h"
#include "html/flame_profile.h"
#include "report/counters.h"
#include "util/cleanup.h"

#define ROWS 25

enum format {
	FORMAT_TABLE,
	FORMAT_SVG,
	FORMAT_HTML
};

/* Without --gate, it is the event that sorts. NULL for time or calls. */
static const char *gated_event(const struct invocation *inv)
{
	const char *figure = option_text(inv, "gate", NULL);
	return !figure ? command_sort_event(inv) : option_names_counter(figure) ? figure : NULL;
}

/* One run at a time, so memory does not grow with their number. `flame` may be NULL.
 * Sets *sort and *gated to the own counts of the events that the options name. */
static bool read_runs(const struct invocation *inv, const struct sides *sides,
                      struct comparison *comparison, struct flame *flame, enum measure *sort,
                      enum measure *gated, struct error *err)
{
	for (enum side side = 0; side < SIDES; side++) {
		struct flame_selection drawn = {
		        .runs = sides->of[side].count,
		        .cpu_time = inv->cpu_time,
		        .functions = {inv->functions.items, inv->functions.count},
		};
		for (size_t i = 0; i < sides->of[side].count; i++) {
			struct load_request request = {.argument = sides->of[side].items[i],
			                               .quiet = true};
			CLEANUP(profile_cleanup) struct profile *profile = NULL;
			if (!command_load_with(inv, &request, &profile, err))
				return false;
			struct view view = command_view(inv, profile, ROWS);
			enum measure checked = *gated;
			if (!view_sort_by_counter(&view, command_sort_event(inv), false, err) ||
			    !measure_by_counter(profile, gated_event(inv), &checked, err))
				return false;
			if (view.sort >= MEASURE_COUNTER)
				drawn.weight = view.sort;
			/* The comparison numbers the counters as its first run does. */
			if (side == SIDE_OLD && !i) {
				*sort = view.sort >= MEASURE_COUNTER ? view.sort : *sort;
				*gated = checked;
			}
			struct query query = view_query(&view);
			comparison_add(comparison, side, &query);
			if (flame)
				flame_add_selection(flame, profile,
				                    side == SIDE_OLD ? FLAME_OLD : FLAME_NEW,
				                    &drawn);
		}
	}
	for (size_t i = 0; i < comparison->functions.count; i++) {
		if (comparison->functions.items[i].selected)
			return true;
	}
	return !inv->functions.count ||
	       fail(err, "no function in these runs matches '%s'", inv->functions.items[0]);
}

static struct gate make_gate(const struct invocation *inv, const struct comparison *comparison,
                             enum measure gated)
{
	return (struct gate){
	        .measure =
	                option_choice(inv, "gate", 0) ? MEASURE_CALLS : measure_with_callees(gated),
	        .by_function = inv->functions.count > 0,
	        .percent = option_percent(inv, "fail-over", 0),
	        .counter = gated >= MEASURE_COUNTER ? &comparison->counters[measure_counter(gated)]
	                                            : NULL,
	};
}

static bool run_diff(struct invocation *inv, struct error *err)
{
	enum format format = option_choice(inv, "format", FORMAT_TABLE);
	bool drawing = format != FORMAT_TABLE, is_gated = option_given(inv, "fail-over");
	if (drawing && inv->json)
		return fail_usage(err, "--format %s does not go with --json",
		                  option_text(inv, "format", ""));
	if (!is_gated && option_given(inv, "gate"))
		return fail_usage(err, "--gate needs --fail-over");
	CLEANUP(sides_cleanup) struct sides sides = {0};
	if (!choose_sides(inv, &sides, err))
		return false;

	CLEANUP(free_cleanup)
	char *title = xasprintf("From %s to %s", sides.of[SIDE_OLD].items[0],
	                        sides.of[SIDE_NEW].items[0]);
	CLEANUP(flame_cleanup)
	struct flame *flame = drawing ? flame_create(title, FLAME_NANOSECONDS) : NULL;
	CLEANUP(comparison_cleanup) struct comparison comparison = {0};
	struct view view = command_view(inv, NULL, ROWS);
	view.sort = inv->sort;
	enum measure gated = MEASURE_EXCLUSIVE;
	if (!read_runs(inv, &sides, &comparison, flame, &view.sort, &gated, err))
		return false;
	if (flame && view.sort >= MEASURE_COUNTER)
		flame_weigh_by(flame, &comparison.counters[measure_counter(view.sort)]);

	struct gate gate = make_gate(inv, &comparison, gated);
	if (is_gated && !gate_accepts(&gate, &comparison, err))
		return false;
	CLEANUP(regressions_cleanup)
	struct regressions regressions =
	        is_gated ? find_regressions(&gate, &comparison) : (struct regressions){0};
	inv->status = regressions.list.count ? STATUS_REGRESSION : STATUS_DONE;

	command_start_pager(inv);
	comparison_warn_of_differences(&comparison);
	if (regressions.is_undecided && !regressions.list.count)
		*ARRAY_PUSH(comparison.warnings) = (struct profile_warning){
		        xstrdup("too-noisy"),
		        xasprintf("the noise could hide a regression of %g%%; make more runs%s",
		                  gate.percent,
		                  comparison_ran_together(&comparison)
		                          ? ""
		                          : ", or record them with --together")};
	for (size_t i = 0; i < comparison.warnings.count; i++) {
		print_warning("%s", comparison.warnings.items[i].message);
		if (format == FORMAT_SVG)
			flame_note(flame, comparison.warnings.items[i].message);
	}
	if (format == FORMAT_HTML)
		diff_page_write(&view, &comparison, &regressions, flame);
	else if (format == FORMAT_SVG)
		flame_write_svg(flame, inv->out);
	else if (inv->json)
		json_comparison(&view, &comparison, inv->status == STATUS_REGRESSION);
	else
		print_comparison(&view, &comparison);
	for (size_t i = 0; i < regressions.list.count; i++) {
		CLEANUP(free_cleanup) char *text = regression_text(&regressions, i);
		print_note("%s", text);
	}
	return true;
}

const struct command diff_command = {
        .name = "diff",
        .summary = "Show what got faster or slower between runs",
        .usage = "[OPTIONS] [OLD [NEW]]",
        .description =
                "Shows each function's change in time, calls and counters, largest first; faster "
                "is negative. "
                "Functions are matched by signature and file, so the runs may come from different "
                "builds.\n"
                "OLD and NEW are run numbers or directories. NEW defaults to the newest run, and "
                "with neither the newest two runs of the same program are compared.\n"
                "To tell change from noise, make several runs with `instprof record --repeat 5 "
                "--versus ./old ./new`, and compare them with --runs 5.",
        .examples =
                (const struct example[]){
                        {"instprof diff", "What the last edit did"},
                        {"instprof diff --runs 5 --time cpu --fail-over 10%",
                         "Fail a CI job that got more than 10% slower"},
                        {"instprof diff --gate calls --fail-over 0% -f parse baseline current",
                         "Fail one that calls a function more often"},
                        {"instprof diff --format html -o diff.html", "A page with a flame graph"},
                        {0},
                },
        .operands = OPERANDS_PROFILES,
        .shared = SHARED_SELECTION | SHARED_FUNCTION | SHARED_LIMIT | SHARED_SORT | SHARED_TIME |
                  SHARED_JSON | SHARED_OUTPUT | SHARED_SORT_BY_COUNTER,
        .sort_keys = CHOICES("exclusive", "inclusive", "calls"), /* In the order of enum measure. */
        .options =
                (const struct option_row[]){
                        {"old", 0, OPTION_DIRECTORY, "PROFILE",
                         .help = "A run from before the change; repeatable"},
                        {"new", 0, OPTION_DIRECTORY, "PROFILE",
                         .help = "A run from after it; repeatable"},
                        {"runs", 0, OPTION_COUNT, "N",
                         .help = "Compare the newest N runs of each side; OLD and NEW are then "
                                 "folders of runs"},
                        {"fail-over", 0, OPTION_PERCENT, "PERCENT",
                         .help = "Exit 3 if the total time, or with -f a matching function's "
                                 "inclusive time, grew by more than this and beyond noise"},
                        {"gate", 0, OPTION_CHOICE, "FIGURE",
                         .help = "What --fail-over checks; also an event of --counters, and by "
                                 "default the one that sorts",
                         .choices = CHOICES("time", "calls"), .also_takes = option_names_counter},
                        {"format", 0, OPTION_CHOICE, "FORMAT",
                         .help = "A table, a differential flame graph, or a page with both",
                         .choices = CHOICES("text", "svg", "html")},
                        {0},
                },
        .paged = true,
        .run = run_diff,
};
