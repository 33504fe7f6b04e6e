#include "analysis/cure.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/cure_build.h"
#include "analysis/cure_flags.h"
#include "analysis/probing.h"
#include "format/launch.h"
#include "system/clock.h"
#include "text/safe.h"
#include "util/cleanup.h"

/* What is known of the run, and the flags that it is to have next. */
struct rerun {
	const struct profile *profile;
	struct run_request request;
	struct run_words sources; /* After `instprof run`. */
	struct run_words flags;
	bool with_optimized_probes; /* It has to be built anew. */
	bool without_values;        /* It has lost an --args. */
};

static void rerun_cleanup(struct rerun *rerun)
{
	run_request_cleanup(&rerun->request);
	run_words_cleanup(&rerun->sources);
	run_words_cleanup(&rerun->flags);
}

static void put_word(FILE *out, const char *word)
{
	CLEANUP(free_cleanup) char *quoted = text_shell_word(word);
	fprintf(out, " %s", quoted);
}

/* The one whose functions lost most to probes. */
static const struct profile_module *distorted_module(const struct profile *profile)
{
	const struct profile_function *worst = NULL;
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (function->distorted && function->module != PROFILE_NONE &&
		    (!worst || function->probe_ns > worst->probe_ns))
			worst = function;
	}
	return worst ? &profile->modules[worst->module] : NULL;
}

static bool has_source_probes(const char *path)
{
	struct probe_survey survey;
	if (!probe_survey_read(path, &survey, &(struct error){0}))
		return false;
	enum probing probing = module_probing(&survey);
#ifdef __x86_64__
	bool has_better = true;
#else
	bool has_better = survey.by_clang;
#endif
	probe_survey_free(&survey);
	return has_better && (probing == PROBING_SOURCE || probing == PROBING_MIXED);
}

/* `run` deletes its program, so only the profile's copy tells which probes the compiler chose. */
static bool copy_has_source_probes(const struct profile *profile,
                                   const struct profile_module *module)
{
	CLEANUP(free_cleanup) char *copy = xasprintf("%s/symbols/%s", profile->path, module->key);
	return strchr(module->key, '/') || access(copy, R_OK) != 0 || has_source_probes(copy);
}

static bool is_runnable_from(const char *directory, const char *program)
{
	CLEANUP(free_cleanup)
	char *path = *program == '/' ? xstrdup(program) : xasprintf("%s/%s", directory, program);
	return access(path, X_OK) == 0;
}

/* A first argument without a slash may be any name, such as one that a server gave itself, or one
 * that only the run's PATH led to. `is_probed` says that it stands for the only probed program. */
static const char *find_program(const struct profile *profile, const char *directory,
                                const char *program, bool is_probed)
{
	if (strchr(program, '/') && is_runnable_from(directory, program))
		return program;
	for (size_t i = 0; i < profile->module_count; i++) {
		const struct profile_module *module = &profile->modules[i];
		if (module->executable && (is_probed || strcmp(module->name, program) == 0))
			return access(module->path, X_OK) == 0 ? module->path : NULL;
	}
	return strchr(program, '/') ? NULL : program;
}

static bool put_change_of_directory(FILE *out, const char *directory)
{
	CLEANUP(free_cleanup) char *here = getcwd(NULL, 0);
	if (!*directory || (here && strcmp(here, directory) == 0))
		return true;
	fputs("cd", out);
	put_word(out, directory);
	fputs(" && ", out);
	return access(directory, X_OK) == 0;
}

static void put_recorder(FILE *out, const struct rerun *rerun, const char *command)
{
	/* Its flags are spelled out, and it may hold those that did the harm. */
	const char *variable = getenv(OPTIONS_VARIABLE);
	if (variable && *variable)
		fputs(OPTIONS_VARIABLE "= ", out);
	fprintf(out, "instprof %s", command);
	if (strcmp(command, "attach") != 0)
		put_word(out, rerun->profile->settings & SETTING_PATCH ? "--patch" : "--lean");
	for (size_t i = 0; i < rerun->flags.count; i++) {
		const char *flag = rerun->flags.items[i], *equals = strchrnul(flag, '=');
		CLEANUP(free_cleanup) char *name = xstrndup(flag, equals - flag);
		put_word(out, name);
		if (*equals)
			put_word(out, equals + 1);
	}
}

static bool asks_for_optimized_probes(const struct run_words *words)
{
	for (size_t i = 0; i < words->count && strcmp(words->items[i], "--") != 0; i++)
		if (strcmp(words->items[i], OPTIMIZED_PROBES_FLAG) == 0)
			return true;
	return false;
}

static void put_run(FILE *out, const struct rerun *rerun)
{
	put_recorder(out, rerun, "run");
	bool replaces_probes = rerun->with_optimized_probes;
	if (replaces_probes)
		put_word(out, OPTIMIZED_PROBES_FLAG);
	for (size_t i = 0; i < rerun->sources.count; i++) {
		const char *word = rerun->sources.items[i];
		replaces_probes &= strcmp(word, "--") != 0;
		if (!replaces_probes || strstr(word, "--instprof-probes=") != word)
			put_word(out, word);
	}
}

/* Its id may have gone to another program since. */
static bool still_runs(const struct profile *profile, const struct profile_process *process)
{
	CLEANUP(free_cleanup) char *link = xasprintf("/proc/%d/exe", process->pid);
	CLEANUP(free_cleanup) char *program = realpath(link, NULL);
	for (size_t i = 0; program && i < profile->module_count; i++)
		if (strcmp(profile->modules[i].path, program) == 0)
			return process->end == PROCESS_DETACHED || process->end == PROCESS_RUNNING;
	return false;
}

static void put_attach(FILE *out, const struct rerun *rerun)
{
	put_recorder(out, rerun, "attach");
	fprintf(out, " --duration %" PRIu64 "s %d",
	        (rerun->profile->duration_ns + NS_PER_SECOND / 2) / NS_PER_SECOND ?: 1,
	        rerun->profile->processes->pid);
}

/* The first probed process may have had a wrapper, so its words serve only without a request. */
static bool put_record(FILE *out, const struct rerun *rerun, const char *directory)
{
	const struct profile *profile = rerun->profile;
	const struct profile_process *first = profile->processes;
	const struct run_words *given = &rerun->request.command;
	char *const *words = given->count ? given->items : first->command;
	size_t count = given->count ?: first->command_count;
	/* Only its launcher can start a rank. */
	if (!count || (!given->count && first->rank >= 0))
		return false;
	const char *program = find_program(profile, directory, words[0],
	                                   !given->count && profile->process_count == 1);
	if (!program)
		return false;
	put_recorder(out, rerun, "record");
	put_word(out, "--");
	put_word(out, program);
	for (size_t i = 1; i < count; i++)
		put_word(out, words[i]);
	return true;
}

/* Returns false if the run had an input that is gone. */
static bool put_input(FILE *out, const char *input)
{
	if (!input || !*input)
		return true;
	if (strcmp(input, PASSING_INPUT) == 0 || access(input, R_OK) != 0)
		return false;
	fputs(" <", out);
	put_word(out, input);
	return true;
}

/* What the user has to do before the command, ending in "then ". */
static char *steps_by_hand(const char *file_to_change, bool must_compile)
{
	if (!file_to_change)
		return xstrdup(must_compile ? "compile again with " OPTIMIZED_PROBES_FLAG ", then "
		                            : "");
	CLEANUP(free_cleanup) char *file = text_safe(file_to_change);
	return xasprintf("change " SOURCE_PROBES_FLAG " to " OPTIMIZED_PROBES_FLAG
	                 " in %s (or what generates it), %sthen ",
	                 file, must_compile ? "compile again, " : "");
}

/* `change` names the flags that matter, for want of a command. */
static struct cure cure_by(const struct rerun *rerun, const char *change)
{
	const struct profile *profile = rerun->profile;
	bool attaches = profile->settings & SETTING_ATTACHED && !rerun->with_optimized_probes &&
	                still_runs(profile, profile->processes);
	const char *directory = rerun->request.directory ?: "";
	if (!attaches && !rerun->request.command.count)
		directory = profile->processes->directory;
	CLEANUP(cure_build_cleanup) struct cure_build build = {0};
	if (rerun->with_optimized_probes && !rerun->sources.count)
		build = cure_build_find(distorted_module(profile));
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	bool runs = put_change_of_directory(out, directory);
	if (build.command)
		fprintf(out, "%s && ", build.command);
	if (attaches)
		put_attach(out, rerun);
	else if (rerun->sources.count)
		put_run(out, rerun);
	else
		runs &= put_record(out, rerun, directory);
	bool has_input = put_input(out, rerun->request.input);
	CLEANUP(free_cleanup) char *command = text_builder_finish(&builder);

	bool compiles = runs && (build.command || rerun->sources.count);
	CLEANUP(free_cleanup)
	char *rebuild =
	        steps_by_hand(build.file_to_change, rerun->with_optimized_probes && !compiles);
	if (!runs)
		return (struct cure){.action = xasprintf("%srecord %s", rebuild, change)};
	return (struct cure){.action = xasprintf("%srun%s%s", rebuild,
	                                         has_input ? "" : " on the same input",
	                                         rerun->without_values ? " without --args" : ""),
	                     .command = TAKE(command)};
}

struct cure cure_find(const struct profile *profile)
{
	if (!profile->process_count)
		return (struct cure){0};
	CLEANUP(rerun_cleanup)
	struct rerun rerun = {.profile = profile,
	                      .request = run_request_load(profile->path),
	                      .sources = run_words_load(profile->path, SOURCES_FILE)};
	rerun.flags = cure_flags_chosen(profile, &rerun.request);
	const struct profile_module *module = distorted_module(profile);
	rerun.with_optimized_probes =
	        module && (rerun.sources.count ? !asks_for_optimized_probes(&rerun.sources) &&
	                                                 copy_has_source_probes(profile, module)
	                                       : has_source_probes(module->path));
	if (cure_flags_drop_distorting(&rerun.flags, profile, "--timed"))
		return cure_by(&rerun, "with --lean, and without --timed");
	if (!profile->lean || rerun.with_optimized_probes)
		return cure_by(&rerun, "with --lean");
	if (!(profile->settings & SETTING_SAMPLE))
		return cure_by(&rerun, "with --lean, and without --sample-rate 0");
	/* The values are what the user came for, so they go only when nothing else is left. */
	rerun.without_values = cure_flags_drop_distorting(&rerun.flags, profile, "--args");
	return rerun.without_values ? cure_by(&rerun, "without --args") : (struct cure){0};
}

void cure_cleanup(struct cure *cure)
{
	free(cure->action);
	free(cure->command);
}
