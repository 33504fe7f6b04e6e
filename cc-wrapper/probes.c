/* Chooses the compiler's flags that insert probes, and those that keep probes out. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "filter/rules.h"
#include "message.h"
#include "plan.h"

/* Returns why the compiler cannot place probes after inlining, or NULL. */
static const char *obstacle_to_optimized(const struct plan *plan)
{
	const struct facts *facts = &plan->facts;
	if (facts->family == FAMILY_CLANG && request_has(&plan->request, LIST("-pg", "-p")))
		return "clang puts the probes of -pg in their place; leave -pg out";
	if (facts->family == FAMILY_CLANG)
		return facts->major_version < 6 ? "clang needs to be version 6 or later" : NULL;
	if (facts->machine != EM_X86_64 || facts->pointer_size != 8)
		return "gcc has them only for x86-64";
	if (facts->major_version < 9)
		return "gcc needs to be version 9 or later";
	if (request_has(&plan->request, LIST("-pg", "-p", "-mnop-mcount", "-mcmodel=large")))
		return "gcc cannot combine them with -pg, -mnop-mcount or -mcmodel=large";
	return NULL;
}

enum probes probes_choose(const struct plan *plan)
{
	const struct request *request = &plan->request;
	enum probes asked = plan->options.probes ?: request->own_probes;
	if (request->own_probes == PROBES_NONE ||
	    (request->stage == STAGE_LINK && request->product == PRODUCT_EXECUTABLE &&
	     request->lacks_libc))
		return PROBES_NONE;
	enum probes usual = plan->facts.family == FAMILY_CLANG ? PROBES_OPTIMIZED : PROBES_SOURCE;
	enum probes probes = asked ?: usual;
	const char *obstacle = probes == PROBES_OPTIMIZED ? obstacle_to_optimized(plan) : NULL;
	if (!obstacle)
		return probes;
	if (request->sources.count && request->stage != STAGE_PREPROCESS)
		message_warning("using source probes in place of optimized ones: %s", obstacle);
	return PROBES_SOURCE;
}

bool probes_may_block_tail_calls(const struct plan *plan)
{
	return plan->facts.family == FAMILY_GCC && plan->facts.major_version >= 15 &&
	       plan->probes == PROBES_SOURCE;
}

enum probes probes_choose_for_tail_calls(const struct plan *plan)
{
	const char *obstacle = obstacle_to_optimized(plan);
	const char *files = words_join(&plan->request.sources, ", ");
	if (obstacle)
		message_warning(
		        "building %s without probes: gcc's source probes rule out `musttail`, "
		        "and as for optimized ones, %s",
		        files, obstacle);
	else
		message_warning(
		        "using optimized probes for %s: gcc's source probes rule out `musttail`",
		        files);
	return obstacle ? PROBES_NONE : PROBES_OPTIMIZED;
}

/* gcc's list matches anywhere in a path, so a folder may go in only if it is not also the middle
 * of some path that the command reaches. */
static bool is_only_a_prefix(const struct plan *plan, const char *folder)
{
	struct words paths = {0};
	words_add(&paths, realpath(".", NULL) ?: "");
	words_append(&paths, &plan->request.expanded);
	words_append(&paths, &plan->facts.include_dirs);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = after_prefix(paths.items[i], "-I") ?: paths.items[i];
		if (*path && strstr(xasprintf("%s/", path + 1), folder))
			return false;
	}
	return true;
}

static bool holds_system_headers(const struct facts *facts, const char *folder)
{
	for (size_t i = 0; i < facts->include_dirs.count; i++) {
		if (after_prefix(xasprintf("%s/", facts->include_dirs.items[i]), folder))
			return true;
	}
	return false;
}

/* The binary carries every rule anyway. Where gcc can apply one too, that saves the probes. */
static void add_excluded_paths(const struct plan *plan, struct words *list)
{
	const struct words *sources = &plan->request.sources;
	struct rule_reader reader = rules_read(plan->options.rules, plan->options.rules_length);
	for (struct rule rule; rules_next(&reader, &rule);) {
		if (rule.kind != RULE_EXCLUDE_PATH)
			continue;
		const char *folder =
		        xasprintf("%.*s/", (int)rule.pattern.length, rule.pattern.text);
		if (folder[0] == '/' && !strpbrk(folder, "*?[\\") &&
		    is_only_a_prefix(plan, folder) &&
		    (plan->only_cxx || !holds_system_headers(&plan->facts, folder)))
			words_add(list, folder);

		/* gcc knows a source by the name that it was given, which may be relative. */
		const char *source = sources->count == 1 ? sources->items[0] : "";
		const char *absolute = strchr(source, '/') ? realpath(source, NULL) : NULL;
		if (absolute && glob_covers_path(rule.pattern, absolute))
			words_add(list, source);
	}
}

static void add_gcc_source_probes(struct plan *plan)
{
	words_add(&plan->after, "-finstrument-functions");
	/* gcc crashes on a coroutine's symmetric transfer unless it is an ordinary call. */
	if (plan->request.has_cxx || plan->only_cxx)
		words_add(&plan->after, "-fno-optimize-sibling-calls");

	/* In C, a definition of `malloc` counts as standing in the header that declared it. */
	struct words excluded = headers_of_system(&plan->facts, plan->only_cxx);
	if (plan->options.rules)
		add_excluded_paths(plan, &excluded);
	for (size_t i = 0; i < excluded.count; i++) {
		struct words pieces = words_split_at(excluded.items[i], ',');
		excluded.items[i] = words_join(&pieces, "\\,");
	}
	if (excluded.count)
		words_add(&plan->after, xasprintf("-finstrument-functions-exclude-file-list=%s",
		                                  words_join(&excluded, ",")));
}

/* -fprofile is -pg without gprof's start-up code. The last three keep a tail call under its caller,
 * one call from counting as two, and identical functions apart. */
static void add_gcc_optimized_probes(struct plan *plan)
{
	if (plan->request.own_probes == PROBES_SOURCE)
		words_add(&plan->after, "-fno-instrument-functions");
	WORDS_ADD(&plan->after, "-fprofile", "-mfentry", "-minstrument-return=call",
	          "-fno-optimize-sibling-calls", "-fno-partial-inlining", "-fno-ipa-icf");
}

/* clang has no exclude list, so the binary carries the system's headers as rules. */
static const char *add_clang_source_probes(struct plan *plan)
{
	words_add(&plan->after, "-finstrument-functions");
	if (plan->request.preprocesses && (plan->request.has_cxx || plan->only_cxx))
		headers_add_libstdcxx_shim(plan);

	char *rules = xcalloc(RULES_MAX_BYTES, 1);
	size_t length = stpcpy(rules, "# system headers\n") - rules;
	struct words prefixes = headers_of_system(&plan->facts, true);
	for (size_t i = 0; i < prefixes.count; i++) {
		struct glob path = {prefixes.items[i], strlen(prefixes.items[i])};
		rules_append(rules, RULES_MAX_BYTES, &length, RULE_EXCLUDE_PATH, path);
	}
	return rules;
}

void probes_add(struct plan *plan)
{
	const struct request *request = &plan->request;
	bool gcc = plan->facts.family == FAMILY_GCC;
	/* clang has no flag that takes probes back. */
	if (!gcc)
		request_drop(&plan->request, LIST("-fno-instrument-functions"));
	if (plan->probes == PROBES_NONE)
		request_drop(&plan->request, LIST("-finstrument-functions",
		                                  "-finstrument-functions-after-inlining"));
	/* With link-time optimization, gcc inserts these probes when it links. */
	if (gcc && plan->probes == PROBES_OPTIMIZED &&
	    (request->sources.count || request->stage == STAGE_LINK))
		add_gcc_optimized_probes(plan);
	if (!request->sources.count)
		return;

	words_add(&plan->before, "-g");
	/* Samples follow the stack by these, which older compilers leave out of C for RISC-V. */
	if (plan->facts.machine == EM_RISCV)
		words_add(&plan->before, "-fasynchronous-unwind-tables");
	if (gcc && plan->probes == PROBES_SOURCE)
		add_gcc_source_probes(plan);
	else if (plan->probes == PROBES_SOURCE)
		headers_carry_rules(plan, "INSTPROF_SYSTEM_RULES", add_clang_source_probes(plan));
	else if (!gcc && plan->probes == PROBES_OPTIMIZED)
		words_add(&plan->after, "-finstrument-functions-after-inlining");
	else if (plan->probes == PROBES_NONE)
		headers_mark_unprobed(plan);
	if (plan->options.rules_length)
		headers_carry_rules(plan, "INSTPROF_USER_RULES", plan->options.rules);
}
