/* Holds rules and remembers which of them have matched. */
#include "filter/filter.h"

#include <stdatomic.h>
#include <string.h>

#include "text/names.h"
#include "util/cleanup.h"
#include "util/memory.h"

struct filter_rule {
	enum rule_kind kind;
	char *pattern;
	size_t length;
	atomic_bool matched;
};

struct filter {
	ARRAY(struct filter_rule) rules;
	bool for_view;
};

struct filter *filter_create(void)
{
	return xcalloc(1, sizeof(struct filter));
}

struct filter *filter_create_for_view(void)
{
	struct filter *filter = filter_create();
	filter->for_view = true;
	return filter;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < filter->rules.count; i++)
		free(filter->rules.items[i].pattern);
	free(filter->rules.items);
	free(filter);
}

static struct glob glob_of(const struct filter_rule *rule)
{
	return (struct glob){rule->pattern, rule->length};
}

static void add_rule(struct filter *filter, enum rule_kind kind, struct glob pattern)
{
	for (size_t i = 0; i < filter->rules.count; i++) {
		const struct filter_rule *old = &filter->rules.items[i];
		if (old->kind == kind && old->length == pattern.length &&
		    memcmp(old->pattern, pattern.text, pattern.length) == 0)
			return;
	}
	struct filter_rule *rule = ARRAY_PUSH(filter->rules);
	rule->kind = kind;
	rule->pattern = xstrndup(pattern.text, pattern.length);
	rule->length = pattern.length;
}

bool filter_add(struct filter *filter, enum rule_kind kind, const char *pattern, struct error *err)
{
	struct glob glob = {pattern, strlen(pattern)};
	const char *problem = glob_problem(glob);
	if (problem)
		return fail_usage(err, "bad pattern '%.200s': %s", pattern, problem);
	add_rule(filter, kind, glob);
	return true;
}

bool filter_add_text(struct filter *filter, const char *text, size_t length, const char *origin,
                     struct error *err)
{
	struct rule_reader reader = rules_read(text, length);
	for (struct rule rule; rules_next(&reader, &rule);) {
		if (rule.problem)
			return fail(err, "%s: line %u: %s", origin, rule.line, rule.problem);
		add_rule(filter, rule.kind, rule.pattern);
	}
	return true;
}

bool filter_has(const struct filter *filter, enum rule_kind kind)
{
	for (size_t i = 0; filter && i < filter->rules.count; i++) {
		if (filter->rules.items[i].kind == kind)
			return true;
	}
	return false;
}

static bool names_match(struct glob pattern, const struct filter_subject *subject)
{
	return glob_matches(pattern, subject->name) ||
	       (subject->signature && glob_matches(pattern, subject->signature)) ||
	       (subject->symbol &&
	        (subject->is_import ? glob_names_import : glob_matches)(pattern, subject->symbol));
}

bool filter_pattern_matches(const char *pattern, const struct filter_subject *subject)
{
	return names_match((struct glob){pattern, strlen(pattern)}, subject);
}

bool filter_view_pattern_matches(const char *pattern, const struct filter_subject *subject)
{
	struct name_parts parts = {subject->name, subject->signature, subject->file,
	                           subject->module, subject->line};
	if (filter_pattern_matches(pattern, subject) || label_names(pattern, &parts))
		return true;
	CLEANUP(free_cleanup) char *wildcards = label_as_pattern(pattern);
	return wildcards && filter_pattern_matches(wildcards, subject);
}

/* Tries every rule of the kind, so that one rule never makes another look unused. */
bool filter_names(struct filter *filter, enum rule_kind kind, const struct filter_subject *subject)
{
	bool by_path = kind == RULE_EXCLUDE_PATH || kind == RULE_INCLUDE_PATH;
	bool found = false;
	for (size_t i = 0; filter && i < filter->rules.count; i++) {
		struct filter_rule *rule = &filter->rules.items[i];
		if (rule->kind != kind)
			continue;
		if (by_path            ? glob_covers_path(glob_of(rule), subject->file)
		    : filter->for_view ? filter_view_pattern_matches(rule->pattern, subject)
		                       : names_match(glob_of(rule), subject)) {
			atomic_store_explicit(&rule->matched, true, memory_order_relaxed);
			found = true;
		}
	}
	return found;
}

bool filter_excludes(struct filter *filter, const struct filter_subject *subject)
{
	bool by_name = filter_names(filter, RULE_EXCLUDE, subject);
	if (!subject->file || !*subject->file)
		return by_name;
	bool by_path = filter_names(filter, RULE_EXCLUDE_PATH, subject);
	bool included = filter_names(filter, RULE_INCLUDE_PATH, subject) ||
	                !filter_has(filter, RULE_INCLUDE_PATH);
	return by_name || by_path || !included;
}

bool filter_keeps_timed(struct filter *filter, const struct filter_subject *subject)
{
	bool keeps_values = filter_names(filter, RULE_ARGS, subject);
	return filter_names(filter, RULE_TIMED, subject) || keeps_values;
}

const char *filter_next_unmatched(const struct filter *filter, size_t *cursor, enum rule_kind *kind)
{
	while (filter && *cursor < filter->rules.count) {
		struct filter_rule *rule = &filter->rules.items[(*cursor)++];
		if (!atomic_load_explicit(&rule->matched, memory_order_relaxed)) {
			*kind = rule->kind;
			return rule->pattern;
		}
	}
	return NULL;
}
