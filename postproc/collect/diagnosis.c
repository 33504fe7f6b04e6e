/* Finds the cause of an empty profile in the run's settings or in the program's file. */
#include "collect/diagnosis.h"

#include <string.h>

#include "collect/child.h"
#include "plan/coverage.h"
#include "symbols/probe_survey.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "util/cleanup.h"

struct cause {
	const char *what; /* Follows the program's name. */
	const char *fix;
};

#define NO_PROBES "has no probes, and ran no code that has"

#define REBUILD "build it with instprof-cc or instprof-c++, as in `make CC=instprof-cc`"

static struct cause cause_in_binary(const struct probe_survey *survey, const struct launch *launch)
{
	const size_t *probed = survey->tally.probed;
	bool has_probes = probed_functions(&survey->tally) ||
	                  (!survey->has_runtime && survey->refers_to[PROBE_CYG]);
	if (!has_probes && (probed[PROBE_MCOUNT] || survey->refers_to[PROBE_MCOUNT]))
		return (struct cause){"was built for gprof, with -pg", "drop -pg, and " REBUILD};
	if (!has_probes && survey->has_runtime && survey->has_symbols)
		return (struct cause){
		        "was linked with the runtime, but has no probes",
		        "compile its sources with instprof-cc too; `make clean` first"};
	if (!has_probes && !survey->has_runtime)
		return (struct cause){NO_PROBES, REBUILD};
	if (!survey->has_runtime && !survey->dynamic)
		return (struct cause){"is static, and was linked without the runtime",
		                      "link it with instprof-cc"};
	if (*launch->rules || *survey->rules)
		return (struct cause){"ran no function that the filters let through",
		                      "patterns match whole names; try `*` at their ends"};
	if (!survey->has_runtime)
		return (struct cause){"has probes, but they did not reach the runtime",
		                      "link it with instprof-cc, and without hooks of its own"};
	return (struct cause){"ran none of its probed functions",
	                      "`instprof check` lists the sources that have no probes"};
}

static struct cause consider_patching(struct cause cause, const char *path,
                                      const struct launch *launch, bool *patching_helps)
{
	CLEANUP(coverage_clear) struct coverage coverage = {0};
	bool was_asked = launch->record->settings.flags & SETTING_PATCH;
	if (!(was_asked || strcmp(cause.what, NO_PROBES) == 0) ||
	    !coverage_of_file(path, &coverage))
		return cause;
	*patching_helps = !was_asked && coverage.counted;
	if (!was_asked || coverage.refusal == REFUSAL_HAS_PROBES)
		return cause;
	if (coverage.refusal)
		return (struct cause){.what = refusal_text(coverage.refusal),
		                      .fix = refusal_way_out(coverage.refusal)};
	return (struct cause){
	        .what = "ran none of its patched functions",
	        .fix = *launch->rules ? "patterns match whole names; try `*` at their ends"
	                              : "`instprof check` lists those that cannot be patched"};
}

static struct cause find_cause(const char *program, const struct launch *launch,
                               bool *patching_helps)
{
	if (launch->page->paused)
		return (struct cause){"ran with recording paused",
		                      "switch it on with `instprof resume` or instprof_resume()"};
	CLEANUP(free_cleanup) char *path = find_program(program);
	struct stat facts;
	if (path && stat(path, &facts) == 0 &&
	    ((facts.st_mode & S_ISUID && facts.st_uid != getuid()) ||
	     (facts.st_mode & S_ISGID && facts.st_gid != getgid())))
		return (struct cause){"is setuid or setgid, and such programs never record",
		                      "profile a copy without that bit"};

	struct probe_survey survey = {0};
	if (!path || !probe_survey_read(path, &survey, &(struct error){0}))
		return (struct cause){"started no program that has probes",
		                      "build what it runs with instprof-cc or instprof-c++"};
	struct cause cause = cause_in_binary(&survey, launch);
	probe_survey_free(&survey);
	return consider_patching(cause, path, launch, patching_helps);
}

void explain_empty_profile(const char *const *command, const struct launch *launch)
{
	bool patching_helps = false;
	struct cause cause = find_cause(command[0], launch, &patching_helps);
	print_warning("no calls were recorded: %s %s", command[0], cause.what);
	size_t count = 0;
	while (command[count])
		count++;
	CLEANUP(free_cleanup) char *words = text_shell_command(command, count);
	if (patching_helps)
		print_hint("profile it as it is: instprof record --patch %s%s",
		           *command[0] == '-' ? "-- " : "", words);
	print_hint("%s%s", patching_helps ? "or " : "", cause.fix);
}
