/* instprof export: picks a format, and loads the profile for it. */
#include <string.h>
#include <sys/stat.h>

#include "analysis/unprobed.h"
#include "cmd/load.h"
#include "export/exporter.h"
#include "report/counters.h"
#include "report/functions.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "text/units.h"
#include "util/cleanup.h"

struct export_run {
	struct export_request request; /* First, so that the two pointers convert. */
	const struct invocation *inv;
	const struct exporter *exporter;
	ARRAY(char *) patterns; /* Those of -f, with unprobed code replaced by its callers. */
};

static const char *format_at(size_t index, const char **summary)
{
	const struct exporter *exporter = exporter_at(index);
	if (exporter && summary)
		*summary = exporter->summary;
	return exporter ? exporter->name : NULL;
}

static const struct exporter *choose_exporter(const struct invocation *inv, struct error *err)
{
	if (option_given(inv, "format"))
		return exporter_at(option_choice(inv, "format", 0));

	const char *path = option_text(inv, "output", "");
	const struct exporter *exporter;
	for (size_t i = 0; (exporter = exporter_at(i)); i++) {
		size_t length = strlen(exporter->ending);
		if (strlen(path) >= length &&
		    strcmp(path + strlen(path) - length, exporter->ending) == 0)
			return exporter;
	}
	struct text_builder builder;
	FILE *list = text_builder_open(&builder);
	for (size_t i = 0; (exporter = exporter_at(i)); i++)
		fprintf(list, "%s%s", i ? ", " : "", exporter->name);
	CLEANUP(free_cleanup) char *names = text_builder_finish(&builder);
	fail_usage(err, "export needs --format");
	fail_hint(err, "the formats are %s", names);
	return NULL;
}

static bool check_options(const struct invocation *inv, const struct exporter *exporter,
                          struct error *err)
{
	static const struct {
		const char *name;
		unsigned needs; /* Any of these traits. */
	} options[] = {
	        {"limit", EXPORTER_LIMITS},
	        {"min-time", EXPORTER_TIMELINE | EXPORTER_DATABASE},
	        {"no-source", EXPORTER_SOURCE},
	        {"sort", EXPORTER_WEIGHS},
	};
	if ((exporter->traits & EXPORTER_BINARY) && isatty(fileno(inv->out))) {
		fail_usage(err, "the %s format is binary, and is not written to a terminal",
		           exporter->name);
		return fail_hint(err, "add -o %s%s", *exporter->ending == '.' ? "profile" : "",
		                 exporter->ending);
	}
	if (!inv->depth)
		return fail_usage(err, "--depth must be at least 1");
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (option_given(inv, options[i].name) && !(exporter->traits & options[i].needs))
			print_warning("--%s has no effect on the %s format", options[i].name,
			              exporter->name);
	}
	if (inv->cpu_time && (exporter->traits & EXPORTER_TIMELINE))
		print_warning(
		        "--time cpu has no effect on a timeline, which follows the wall clock");
	if (inv->cpu_time && (exporter->traits & EXPORTER_DATABASE))
		print_warning("--time cpu has no effect on a database, which has the time off the "
		              "CPU in columns of its own");
	return true;
}

/* Most formats cannot mark these, and would pass their zero off as a time. */
static void note_untimed_functions(const struct profile *profile)
{
	size_t untimed = 0;
	for (size_t i = 0; i < profile->function_count; i++)
		untimed += !profile_has_time(profile, i) && profile->functions[i].totals.calls;
	if (untimed)
		print_note("--lean only counted the calls of %zu function%s, whose time is in the "
		           "callers'",
		           untimed, plural(untimed));
}

static void note_secrets(const struct profile *profile)
{
	for (size_t i = 0; i < profile->function_count; i++)
		if (profile->functions[i].recipe) {
			print_note(
			        "the export holds values that --args kept, which can be secrets");
			return;
		}
}

/* Code that only samples saw is part of its callers in every format. Returns whether it has any. */
static bool add_callers_of_unprobed(struct export_run *run, const char *pattern)
{
	const struct profile *profile = run->request.profile;
	for (size_t i = 0; i < profile->function_count; i++) {
		if (function_matches(&profile->functions[i], &pattern, 1))
			return false;
	}
	size_t before = run->patterns.count;
	for (size_t i = 0; i < profile->unprobed_count; i++) {
		const struct profile_unprobed *code = &profile->unprobed[i];
		size_t callers = unprobed_matches(code, &pattern, 1) ? code->caller_count : 0;
		for (size_t k = 0; k < callers; k++)
			*ARRAY_PUSH(run->patterns) =
			        xstrdup(profile->functions[code->callers[k].function].signature);
	}
	return run->patterns.count > before;
}

static bool choose_functions(struct export_run *run, struct error *err)
{
	for (size_t i = 0; i < run->inv->functions.count; i++) {
		const char *pattern = run->inv->functions.items[i];
		if (add_callers_of_unprobed(run, pattern))
			print_note("only samples saw '%s', so -f takes the functions that call it",
			           pattern);
		else
			*ARRAY_PUSH(run->patterns) = xstrdup(pattern);
	}
	struct profile_patterns *chosen = &run->request.functions;
	*chosen = (struct profile_patterns){(const char *const *)run->patterns.items,
	                                    run->patterns.count};
	return functions_require_match(run->request.profile, chosen->items, chosen->count, err);
}

static bool choose_weight(struct export_run *run, struct error *err)
{
	const char *event =
	        run->exporter->traits & EXPORTER_WEIGHS ? command_sort_event(run->inv) : NULL;
	return measure_by_counter(run->request.profile, event, &run->request.weight, err);
}

static bool load(struct export_request *request, const struct export_load *needs, struct error *err)
{
	struct export_run *run = (struct export_run *)request;
	/* A newer run may have begun since the first load. */
	CLEANUP(free_cleanup)
	char *earlier = request->profile ? realpath(request->profile->path, NULL) : NULL;
	bool first = !request->profile;
	profile_destroy(TAKE(request->profile));
	struct load_request settings = {.argument = earlier,
	                                .listener = needs->listener,
	                                .needs_events = needs->needs_events,
	                                .thread_nodes = needs->thread_nodes,
	                                .shows_call_sites = run->exporter->traits & EXPORTER_SOURCE,
	                                .durations = run->exporter->traits & EXPORTER_DURATIONS
	                                                     ? DURATIONS_OF_ALL
	                                                     : DURATIONS_NONE,
	                                .streaming = !first,
	                                .quiet = !first};
	if (!command_load_with(run->inv, &settings, &request->profile, err))
		return false;
	if (!first)
		return true;
	note_untimed_functions(request->profile);
	if (run->exporter->traits & EXPORTER_VALUES)
		note_secrets(request->profile);
	return choose_functions(run, err) && choose_weight(run, err);
}

static const char *output_path(const struct invocation *inv)
{
	struct stat status;
	bool file = inv->out != stdout && fstat(fileno(inv->out), &status) == 0 &&
	            S_ISREG(status.st_mode);
	return file ? option_text(inv, "output", NULL) : NULL;
}

static bool run_export(struct invocation *inv, struct error *err)
{
	const struct exporter *exporter = choose_exporter(inv, err);
	if (!exporter || !check_options(inv, exporter, err))
		return false;
	struct export_run run = {.inv = inv, .exporter = exporter};
	run.request = (struct export_request){
	        .out = inv->out,
	        .out_path = output_path(inv),
	        .functions = {inv->functions.items, inv->functions.count},
	        .depth = inv->depth,
	        .from_ns = inv->from_ns,
	        .to_ns = inv->to_ns,
	        .partial = inv->threads.count || inv->from_ns || inv->to_ns != UINT64_MAX,
	        .limit = option_given(inv, "limit") ? command_limit(inv, 0) : 0,
	        .min_time_ns = option_duration(inv, "min-time", 0),
	        .cpu_time = inv->cpu_time,
	        .time_chosen = option_given(inv, "time"),
	        .without_source = option_given(inv, "no-source"),
	        .load = load,
	};
	bool written = exporter->write(&run.request, err);
	profile_destroy(run.request.profile);
	for (size_t i = 0; i < run.patterns.count; i++)
		free(run.patterns.items[i]);
	free(run.patterns.items);
	return written;
}

const struct command export_command = {
        .name = "export",
        .summary = "Write a profile as a web page, a flame graph, or for another tool",
        .usage = "--format FORMAT [-o FILE] [OPTIONS] [PROFILE]",
        .description =
                "Writes to standard output unless -o is given; a file is replaced only when the "
                "export has succeeded. --format may be left out when the file's name tells it, as "
                "report.html does.\n"
                "-f keeps the matching functions, the calls under them and the paths that lead to "
                "them. --limit applies to dot and csv.",
        .examples =
                (const struct example[]){
                        {"instprof export -o report.html", "a report to open in a browser"},
                        {"instprof export --format dot | dot -Tpdf -o graph.pdf",
                         "the call graph as a PDF"},
                        {"instprof export --format perfetto --min-time 10us -o run.pftrace",
                         "a timeline of the calls that took 10 us or more"},
                        {"instprof export --sort page-faults -o faults.svg",
                         "a flame graph of an event of --counters"},
                        {"instprof export -o run.sqlite", "a database, to ask anything in SQL"},
                        {0},
                },
        .operands = OPERANDS_PROFILE,
        .shared = SHARED_SELECTION | SHARED_FUNCTION | SHARED_DEPTH | SHARED_LIMIT | SHARED_TIME |
                  SHARED_OUTPUT,
        .options =
                (const struct option_row[]){
                        {"format", 0, OPTION_CHOICE, "FORMAT", .help = "what to write",
                         .choice_at = format_at},
                        WEIGHT_OPTION("weigh and rank by an event of --counters, or by time"),
                        {"min-time", 0, OPTION_DURATION, "TIME",
                         .help = "leave shorter calls out of perfetto, chrome or sqlite"},
                        {"no-source", 0, OPTION_FLAG,
                         .help = "leave the source text out of the html report"},
                        {0},
                },
        .run = run_export,
};
