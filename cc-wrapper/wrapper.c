#include "wrapper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "plan.h"
#include "process.h"
#include "text/safe.h"

/* Linux takes no single argument longer than this. */
enum {
	MAX_ARGUMENT_BYTES = 128 * 1024
};

static struct words real_command(const struct plan *plan)
{
	const struct words *arguments = &plan->request.arguments;
	struct words command = {0};
	words_append(&command, &plan->compiler.command);
	words_append(&command, &plan->before);
	size_t i = 0;
	/* For clang, all that follows "--" is a file. */
	for (; i < arguments->count && strcmp(arguments->items[i], "--") != 0; i++)
		words_add(&command, arguments->items[i]);
	words_append(&command, &plan->after);
	for (; i < arguments->count; i++)
		words_add(&command, arguments->items[i]);

	if (plan->options.verbose)
		fprintf(stderr, "%s\n", text_shell_command(command.items, command.count));
	return command;
}

_Noreturn static void become_compiler(const struct plan *plan)
{
	struct words command = real_command(plan);
	process_replace(&command);
}

static struct outcome watch_compiler(const struct plan *plan, bool echo)
{
	struct words command = real_command(plan);
	return process_watch(&command, echo);
}

/* A feature test gets neither probes nor the runtime, so its answer is the real compiler's. Only
 * one that links a probed library needs the runtime, which is then told to record nothing. */
static int run_feature_test(struct plan *plan)
{
	const struct request *request = &plan->request;
	if (plan->options.verbose)
		message_note("adding no probes: the file's name is that of a feature test");
	if (request->preprocesses)
		headers_add_api(plan);
	if (request->stage != STAGE_LINK || request->product == PRODUCT_RELOCATABLE)
		become_compiler(plan);
	if (request->product == PRODUCT_EXECUTABLE) {
		link_add(plan, "--defsym=instprof_feature_test=1");
		if (!request->is_static)
			link_add(plan, "--export-dynamic-symbol=instprof_feature_test");
	}
	struct outcome outcome = watch_compiler(plan, false);
	if (outcome.status == 0 || !explain_misses_runtime(outcome.text)) {
		fputs(outcome.text, stderr);
		process_end_like(outcome);
	}
	struct error err;
	if (!link_add_runtime(plan, &err))
		return message_failure(&err);
	become_compiler(plan);
}

/* A compiler that writes to a pipe would drop its colours. */
static void keep_colours(struct plan *plan)
{
	const char *terminal = getenv("TERM");
	if (isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 &&
	    !getenv("NO_COLOR"))
		words_add(&plan->before, "-fdiagnostics-color=always");
}

/* Returns why nothing can be added to the command, or NULL. */
static const char *learn_about_compiler(struct plan *plan)
{
	const struct request *request = &plan->request;
	bool c_as_cxx = plan->compiler.is_cxx_driver && !request->has_explicit_c;
	plan->only_cxx = request->sources.count && (!request->has_c || c_as_cxx);
	plan->facts = facts_of(&plan->compiler, &request->target_flags,
	                       request->has_cxx || plan->only_cxx);
	if (plan->facts.family == FAMILY_UNKNOWN)
		return "the real compiler does not answer as gcc or clang does; name one of them "
		       "in "
		       "INSTPROF_CC and INSTPROF_CXX";
	if (!link_runtime_fits(plan))
		return "instprof's runtime was built for another target; build it for this one and "
		       "name it with --instprof-runtime=DIR";
	return NULL;
}

static bool added_flags_fit(const struct plan *plan, struct error *err)
{
	for (size_t i = 0; i < plan->after.count; i++) {
		if (strlen(plan->after.items[i]) >= MAX_ARGUMENT_BYTES) {
			fail(err,
			     "the filter rules pass the limit of %d KiB that a compile can carry",
			     MAX_ARGUMENT_BYTES / 1024);
			return fail_hint(err, "give them to `instprof record --filter` instead");
		}
	}
	return true;
}

static int run_with_probes(struct plan *plan, enum probes probes)
{
	const struct request *request = &plan->request;
	plan->probes = probes;
	plan->before = plan->after = (struct words){0};
	if (request->preprocesses)
		headers_add_api(plan);
	probes_add(plan);
	headers_inform_outer_ccache(plan);

	struct error err;
	bool links = request->stage == STAGE_LINK;
	if (!added_flags_fit(plan, &err) || (links && !link_add_runtime(plan, &err)))
		return message_failure(&err);
	/* `musttail` may hide in any header or macro, so only the compiler can tell. */
	bool may_retry = probes_may_block_tail_calls(plan) && request->sources.count &&
	                 request->stage != STAGE_PREPROCESS &&
	                 !words_contain(&request->sources, "-");
	if (!links && !may_retry)
		become_compiler(plan);

	keep_colours(plan);
	struct outcome outcome = watch_compiler(plan, !may_retry);
	if (may_retry && outcome.status != 0 && explain_refuses_tail_call(outcome.text))
		return run_with_probes(plan, probes_choose_for_tail_calls(plan));
	if (may_retry)
		fputs(outcome.text, stderr);
	if (links && outcome.status != 0)
		explain_failed_link(plan, outcome.text);
	else if (links)
		link_warn_of_lost_mark(plan);
	process_end_like(outcome);
}

static int run_plan(struct plan *plan)
{
	const struct request *request = &plan->request;
	if (plan->compiler.nested || request->stage == STAGE_QUERY)
		become_compiler(plan);
	if (is_feature_test(request))
		return run_feature_test(plan);

	const char *obstacle = learn_about_compiler(plan);
	if (obstacle) {
		if (request->stage != STAGE_PREPROCESS)
			message_warning("building without probes: %s", obstacle);
		become_compiler(plan);
	}
	return run_with_probes(plan, probes_choose(plan));
}

int wrapper_run(char *const *words, bool cxx)
{
	struct plan plan = {0};
	struct error err;
	if (!options_read_environment(&plan.options, &err) ||
	    !request_parse(words, &plan.request, &plan.options, &err))
		return message_failure(&err);
	if (plan.options.help) {
		options_print_help(stdout);
		return 0;
	}
	if (plan.options.version) {
		printf("%s %s\n", program_invocation_short_name, INSTPROF_VERSION);
		return 0;
	}
	if (!compiler_choose(&plan.request.launcher, cxx, &plan.compiler, &err))
		return message_failure(&err);
	return run_plan(&plan);
}
