/* Chooses the compiler's flags that insert probes, and those that keep probes out. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "filter/rules.h"
#include "job.h"
#include "message.h"

/* Returns why the compiler cannot place probes after inlining, or NULL. */
static const char *obstacle_to_optimized(const struct job *job)
{
	const struct facts *facts = &job->facts;
	if (facts->family == FAMILY_CLANG)
		return facts->major_version < 6 ? "clang needs to be version 6 or later" : NULL;
	if (facts->machine != EM_X86_64 || facts->pointer_size != 8)
		return "gcc has them only for x86-64";
	if (facts->major_version < 9)
		return "gcc needs to be version 9 or later";
	if (request_has(&job->request, LIST("-pg", "-p", "-mnop-mcount", "-mcmodel=large")))
		return "gcc cannot combine them with -pg, -mnop-mcount or -mcmodel=large";
	return NULL;
}

enum probes probes_choose(const struct job *job)
{
	const struct request *request = &job->request;
	enum probes asked = job->options.probes ?: request->own_probes;
	if (request->own_probes == PROBES_NONE ||
	    (request->stage == STAGE_LINK && request->product == PRODUCT_EXECUTABLE &&
	     request->lacks_libc))
		return PROBES_NONE;
	enum probes usual = job->facts.family == FAMILY_CLANG ? PROBES_OPTIMIZED : PROBES_SOURCE;
	enum probes probes = asked ?: usual;
	const char *obstacle = probes == PROBES_OPTIMIZED ? obstacle_to_optimized(job) : NULL;
	if (!obstacle)
		return probes;
	if (asked && request->sources.count && request->stage != STAGE_PREPROCESS)
		message_warning("using source probes in place of optimized ones: %s", obstacle);
	return PROBES_SOURCE;
}

/* gcc's list matches anywhere in a path, so a folder may go in only if it is not also the middle
 * of some path that the command reaches. */
static bool is_only_a_prefix(const struct job *job, const char *folder)
{
	struct words paths = {0};
	words_add(&paths, realpath(".", NULL) ?: "");
	words_append(&paths, &job->request.expanded);
	words_append(&paths, &job->facts.include_dirs);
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
static void add_excluded_paths(const struct job *job, struct words *list)
{
	const struct words *sources = &job->request.sources;
	struct rule_reader reader = rules_read(job->options.rules, job->options.rules_length);
	for (struct rule rule; rules_next(&reader, &rule);) {
		if (rule.kind != RULE_EXCLUDE_PATH)
			continue;
		const char *folder =
		        xasprintf("%.*s/", (int)rule.pattern.length, rule.pattern.text);
		if (folder[0] == '/' && !strpbrk(folder, "*?[\\") &&
		    is_only_a_prefix(job, folder) &&
		    (job->only_cxx || !holds_system_headers(&job->facts, folder)))
			words_add(list, folder);

		/* gcc knows a source by the name that it was given, which may be relative. */
		const char *source = sources->count == 1 ? sources->items[0] : "";
		const char *absolute = strchr(source, '/') ? realpath(source, NULL) : NULL;
		if (absolute && glob_covers_path(rule.pattern, absolute))
			words_add(list, source);
	}
}

static void add_gcc_source_probes(struct job *job)
{
	words_add(&job->after, "-finstrument-functions");
	/* gcc crashes on a coroutine's symmetric transfer unless it is an ordinary call. */
	if (job->request.has_cxx || job->only_cxx)
		words_add(&job->after, "-fno-optimize-sibling-calls");

	/* In C, a definition of `malloc` counts as standing in the header that declared it. */
	struct words excluded = headers_of_system(&job->facts, job->only_cxx);
	if (job->options.rules)
		add_excluded_paths(job, &excluded);
	for (size_t i = 0; i < excluded.count; i++) {
		struct words pieces = words_split_at(excluded.items[i], ',');
		excluded.items[i] = words_join(&pieces, "\\,");
	}
	if (excluded.count)
		words_add(&job->after, xasprintf("-finstrument-functions-exclude-file-list=%s",
		                                 words_join(&excluded, ",")));
}

/* -fprofile is -pg without gprof's start-up code. The last three keep a tail call under its caller,
 * one call from counting as two, and identical functions apart. */
static void add_gcc_optimized_probes(struct job *job)
{
	if (job->request.own_probes == PROBES_SOURCE)
		words_add(&job->after, "-fno-instrument-functions");
	WORDS_ADD(&job->after, "-fprofile", "-mfentry", "-minstrument-return=call",
	          "-fno-optimize-sibling-calls", "-fno-partial-inlining", "-fno-ipa-icf");
}

/* clang has no exclude list, so the binary carries the system's headers as rules. */
static const char *add_clang_source_probes(struct job *job)
{
	words_add(&job->after, "-finstrument-functions");
	if (job->request.preprocesses && (job->request.has_cxx || job->only_cxx))
		headers_add_libstdcxx_shim(job);

	char *rules = xcalloc(RULES_MAX_BYTES, 1);
	size_t length = stpcpy(rules, "# system headers\n") - rules;
	struct words prefixes = headers_of_system(&job->facts, true);
	for (size_t i = 0; i < prefixes.count; i++) {
		struct glob path = {prefixes.items[i], strlen(prefixes.items[i])};
		rules_append(rules, RULES_MAX_BYTES, &length, RULE_EXCLUDE_PATH, path);
	}
	return rules;
}

void probes_add(struct job *job)
{
	const struct request *request = &job->request;
	bool gcc = job->facts.family == FAMILY_GCC;
	/* With link-time optimization, gcc inserts these probes when it links. */
	if (gcc && job->probes == PROBES_OPTIMIZED &&
	    (request->sources.count || request->stage == STAGE_LINK))
		add_gcc_optimized_probes(job);
	if (!request->sources.count)
		return;

	words_add(&job->before, "-g");
	if (gcc && job->probes == PROBES_SOURCE)
		add_gcc_source_probes(job);
	else if (job->probes == PROBES_SOURCE)
		headers_carry_rules(job, "INSTPROF_SYSTEM_RULES", add_clang_source_probes(job));
	else if (!gcc && job->probes == PROBES_OPTIMIZED)
		words_add(&job->after, "-finstrument-functions-after-inlining");
	if (job->options.rules_length)
		headers_carry_rules(job, "INSTPROF_USER_RULES", job->options.rules);
}
