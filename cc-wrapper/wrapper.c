#include "wrapper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"
#include "message.h"
#include "process.h"
#include "text/safe.h"

/* Linux takes no single argument longer than this. */
enum {
	MAX_ARGUMENT_BYTES = 128 * 1024
};

static struct words real_command(const struct job *job)
{
	const struct words *arguments = &job->request.arguments;
	struct words command = {0};
	words_append(&command, &job->compiler.command);
	words_append(&command, &job->before);
	size_t i = 0;
	/* For clang, all that follows "--" is a file. */
	for (; i < arguments->count && strcmp(arguments->items[i], "--") != 0; i++)
		words_add(&command, arguments->items[i]);
	words_append(&command, &job->after);
	for (; i < arguments->count; i++)
		words_add(&command, arguments->items[i]);

	if (job->options.verbose)
		fprintf(stderr, "%s\n", text_shell_command(command.items, command.count));
	return command;
}

_Noreturn static void become_compiler(const struct job *job)
{
	struct words command = real_command(job);
	process_replace(&command);
}

static struct outcome watch_compiler(const struct job *job, bool echo)
{
	struct words command = real_command(job);
	return process_watch(&command, echo);
}

/* A feature test gets neither probes nor the runtime, so its answer is the real compiler's. Only
 * one that links a probed library needs the runtime, which is then told to record nothing. */
static int run_feature_test(struct job *job)
{
	const struct request *request = &job->request;
	if (job->options.verbose)
		message_note("adding no probes: the file's name is that of a feature test");
	if (request->preprocesses)
		headers_add_api(job);
	if (request->stage != STAGE_LINK || request->product == PRODUCT_RELOCATABLE)
		become_compiler(job);
	if (request->product == PRODUCT_EXECUTABLE) {
		link_add(job, "--defsym=instprof_feature_test=1");
		if (!request->is_static)
			link_add(job, "--export-dynamic-symbol=instprof_feature_test");
	}
	struct outcome outcome = watch_compiler(job, false);
	if (outcome.status == 0 || !explain_misses_runtime(outcome.text)) {
		fputs(outcome.text, stderr);
		process_end_like(outcome);
	}
	struct error err;
	if (!link_add_runtime(job, &err))
		return message_failure(&err);
	become_compiler(job);
}

static int run_link(struct job *job)
{
	struct error err;
	if (!link_add_runtime(job, &err))
		return message_failure(&err);
	/* The compiler writes to a pipe from here on, and would drop its colours. */
	const char *terminal = getenv("TERM");
	if (isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 &&
	    !getenv("NO_COLOR"))
		words_add(&job->before, "-fdiagnostics-color=always");
	struct outcome outcome = watch_compiler(job, true);
	if (outcome.status != 0)
		explain_failed_link(job, outcome.text);
	process_end_like(outcome);
}

/* Returns why nothing can be added to the command, or NULL. */
static const char *learn_about_compiler(struct job *job)
{
	const struct request *request = &job->request;
	bool c_as_cxx = job->compiler.is_cxx_driver && !request->has_explicit_c;
	job->only_cxx = request->sources.count && (!request->has_c || c_as_cxx);
	job->facts =
	        facts_of(&job->compiler, &request->target_flags, request->has_cxx || job->only_cxx);
	if (job->facts.family == FAMILY_UNKNOWN)
		return "the real compiler does not answer as gcc or clang does; name one of them "
		       "in "
		       "INSTPROF_CC and INSTPROF_CXX";
	if (!link_runtime_fits(job))
		return "instprof's runtime was built for another target; build it for this one and "
		       "name it with --instprof-runtime=DIR";
	return NULL;
}

static bool added_flags_fit(const struct job *job, struct error *err)
{
	for (size_t i = 0; i < job->after.count; i++) {
		if (strlen(job->after.items[i]) >= MAX_ARGUMENT_BYTES) {
			fail(err,
			     "the filter rules pass the limit of %d KiB that a compile can carry",
			     MAX_ARGUMENT_BYTES / 1024);
			return fail_hint(err, "give them to `instprof record --filter` instead");
		}
	}
	return true;
}

static int run_job(struct job *job)
{
	const struct request *request = &job->request;
	if (job->compiler.nested || request->stage == STAGE_QUERY)
		become_compiler(job);
	if (is_feature_test(request))
		return run_feature_test(job);

	const char *obstacle = learn_about_compiler(job);
	if (obstacle) {
		if (request->stage != STAGE_PREPROCESS)
			message_warning("building without probes: %s", obstacle);
		become_compiler(job);
	}
	job->probes = probes_choose(job);
	if (request->preprocesses)
		headers_add_api(job);
	probes_add(job);
	headers_inform_outer_ccache(job);

	struct error err;
	if (!added_flags_fit(job, &err))
		return message_failure(&err);
	if (request->stage == STAGE_LINK)
		return run_link(job);
	become_compiler(job);
}

int wrapper_run(char *const *words, bool cxx)
{
	struct job job = {0};
	struct error err;
	if (!options_read_environment(&job.options, &err) ||
	    !request_parse(words, &job.request, &job.options, &err))
		return message_failure(&err);
	if (job.options.help) {
		options_print_help(stdout);
		return 0;
	}
	if (job.options.version) {
		printf("%s %s\n", program_invocation_short_name, INSTPROF_VERSION);
		return 0;
	}
	if (!compiler_choose(&job.request.launcher, cxx, &job.compiler, &err))
		return message_failure(&err);
	return run_job(&job);
}
