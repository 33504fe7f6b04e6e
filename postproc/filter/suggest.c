/* Picks the functions whose calls are shorter than a few probes, and finds for each a pattern that
 * the runtime can decide on and that covers nothing else worth keeping. */
#include "filter/suggest.h"

#include <string.h>

#include "filter/mangling.h"
#include "text/safe.h"
#include "text/units.h"
#include "util/cleanup.h"
#include "util/memory.h"

enum {
	/* A call that is shorter than this many probes is too short to time well. */
	TINY_IN_PROBES = 5,
	MIN_CALLS = 1000,
	/* A rule must remove at least one call in this many. */
	MIN_SHARE_INVERSE = 2000,
	NAME_BYTES = 1024,
	COMMENT_COLUMNS = 80,
};

struct suggested_rule {
	char *pattern;
	const char *name; /* Of its function, when the pattern is a mangled symbol. */
	uint64_t calls;
};

struct suggester {
	const struct suggest_input *input;
	bool *covered;
	ARRAY(struct suggested_rule) rules;
	uint64_t all_calls, timed_calls;
	uint64_t saved_calls, saved_timed_calls;
	size_t saved_functions;
};

static bool is_tiny(const struct suggest_input *input, const struct suggest_function *function)
{
	double limit_ns = TINY_IN_PROBES * input->probe_ns * (double)function->calls;
	return function->subject.symbol && (double)function->inclusive_ns < limit_ns;
}

/* Quotes a text's special characters, and turns its unknown runs into stars. */
static char *pattern_for(const char *text)
{
	char *pattern = xcalloc(2 * strlen(text) + 1, 1);
	char *end = pattern;
	for (; *text; text++) {
		if (*text == GLOB_UNKNOWN) {
			*end++ = '*';
			continue;
		}
		if (strchr("*?\\", *text) || (*text == '[' && text[1] != ']'))
			*end++ = '\\';
		*end++ = *text;
	}
	return pattern;
}

static bool is_printable(const char *pattern)
{
	CLEANUP(free_cleanup) char *safe = text_safe(pattern);
	return strcmp(safe, pattern) == 0 && strlen(pattern) < NAME_BYTES;
}

static bool covers_only_tiny(const struct suggest_input *input, const char *pattern)
{
	for (size_t i = 0; i < input->count; i++) {
		const struct suggest_function *function = &input->functions[i];
		if (function->calls && !is_tiny(input, function) &&
		    filter_pattern_matches(pattern, &function->subject))
			return false;
	}
	return true;
}

static bool try_rule(struct suggester *suggester, const char *text, const char *name)
{
	const struct suggest_input *input = suggester->input;
	CLEANUP(free_cleanup) char *pattern = pattern_for(text);
	if (!is_printable(pattern) || !covers_only_tiny(input, pattern))
		return false;
	uint64_t calls = 0;
	for (size_t i = 0; i < input->count; i++) {
		const struct suggest_function *function = &input->functions[i];
		if (suggester->covered[i] || !filter_pattern_matches(pattern, &function->subject))
			continue;
		suggester->covered[i] = true;
		suggester->saved_functions++;
		suggester->saved_timed_calls += function->timed ? function->calls : 0;
		calls += function->calls;
	}
	suggester->saved_calls += calls;
	*ARRAY_PUSH(suggester->rules) = (struct suggested_rule){TAKE(pattern), name, calls};
	return true;
}

/* A name reads better and outlasts a change of parameters; a symbol can always be decided on. */
static void suggest_rule(struct suggester *suggester, const struct filter_subject *subject)
{
	char name[NAME_BYTES];
	size_t length = symbol_partial_name(subject->symbol, name, sizeof(name));
	if (length && name[length - 1] != GLOB_UNKNOWN && try_rule(suggester, name, NULL))
		return;
	if (symbol_is_mangled(subject->symbol))
		try_rule(suggester, subject->symbol, subject->name);
}

static int compare_rules(const void *left, const void *right)
{
	const struct suggested_rule *a = left;
	const struct suggested_rule *b = right;
	if (a->calls != b->calls)
		return a->calls > b->calls ? -1 : 1;
	return strcmp(a->pattern, b->pattern);
}

static void write_saving(const struct suggester *suggester, FILE *out)
{
	const struct suggest_input *input = suggester->input;
	double before_ns = input->probe_ns * (double)suggester->timed_calls;
	double saved_ns = input->probe_ns * (double)suggester->saved_timed_calls;
	fprintf(out, "# Leaves out %zu function%s whose calls take under %s each.\n",
	        suggester->saved_functions, plural(suggester->saved_functions),
	        format_duration((uint64_t)(TINY_IN_PROBES * input->probe_ns)).text);
	fprintf(out, "# Expected saving: %s of %s calls (%s)",
	        format_count(suggester->saved_calls).text, format_count(suggester->all_calls).text,
	        format_share(suggester->saved_calls, suggester->all_calls).text);
	if (saved_ns > 0)
		fprintf(out, " and up to %s of the probes' %s",
		        format_duration((uint64_t)saved_ns).text,
		        format_duration((uint64_t)before_ns).text);
	fputs(".\n", out);
	if (saved_ns > 0 && input->total_ns) {
		fprintf(out, "# The slowdown would fall from %.1fx to %.1fx at best.\n",
		        1 + before_ns / (double)input->total_ns,
		        1 + (before_ns - saved_ns) / (double)input->total_ns);
	}
	fputs("# Use it with `instprof record --filter FILE` or `instprof-cc "
	      "--instprof-filter=FILE`.\n\n",
	      out);
}

static void write_rule(const struct suggested_rule *rule, FILE *out)
{
	char line[2 * NAME_BYTES + 32];
	size_t used = 0;
	rules_append(line, sizeof(line), &used, RULE_EXCLUDE,
	             (struct glob){rule->pattern, strlen(rule->pattern)});
	CLEANUP(free_cleanup) char *name = text_fit(rule->name ? rule->name : "", COMMENT_COLUMNS);
	fprintf(out, "%-47.*s # %s calls%s%s\n", (int)used - 1, line,
	        format_count(rule->calls).text, rule->name ? " of " : "", name);
}

size_t suggest_filter_write(const struct suggest_input *input, FILE *out)
{
	CLEANUP(free_cleanup) bool *covered = xcalloc(input->count, sizeof(*covered));
	struct suggester suggester = {.input = input, .covered = covered};
	for (size_t i = 0; i < input->count; i++) {
		suggester.all_calls += input->functions[i].calls;
		suggester.timed_calls += input->functions[i].timed ? input->functions[i].calls : 0;
	}
	for (size_t i = 0; i < input->count; i++) {
		const struct suggest_function *function = &input->functions[i];
		if (!covered[i] && is_tiny(input, function) && function->calls >= MIN_CALLS &&
		    function->calls >= suggester.all_calls / MIN_SHARE_INVERSE)
			suggest_rule(&suggester, &function->subject);
	}
	if (!suggester.rules.count) {
		fputs("# Nothing to leave out: no function is both tiny and frequent.\n", out);
		return 0;
	}

	qsort(suggester.rules.items, suggester.rules.count, sizeof(struct suggested_rule),
	      compare_rules);
	write_saving(&suggester, out);
	for (size_t i = 0; i < suggester.rules.count; i++) {
		write_rule(&suggester.rules.items[i], out);
		free(suggester.rules.items[i].pattern);
	}
	free(suggester.rules.items);
	return suggester.rules.count;
}
