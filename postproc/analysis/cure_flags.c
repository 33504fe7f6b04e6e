#include "analysis/cure_flags.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/matching.h"
#include "filter/rules.h"
#include "format/settings.h"
#include "util/cleanup.h"

/* NULL if the flag is another option. */
static const char *value_of(const char *flag, const char *option)
{
	size_t length = strlen(option);
	return strncmp(flag, option, length) == 0 && flag[length] == '=' ? flag + length + 1 : NULL;
}

static bool is_decided_by_cure(const char *flag)
{
	static const char *const switches[] = {"--lean", "--patch", "--sample", "--off"};
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (strcmp(flag, switches[i]) == 0)
			return true;
	const char *rate = value_of(flag, "--sample-rate");
	return rate && !rate[strspn(rate, "0")];
}

static struct run_words flags_from_settings(const struct profile *profile)
{
	struct run_words flags = {0};
	for (const struct run_option *option = run_option_table; option->name; option++)
		if (!option->argument && option->flag & profile->settings)
			*ARRAY_PUSH(flags) = xasprintf("--%s", option->name);
	for (size_t i = 0; i < profile->counter_count; i++)
		*ARRAY_PUSH(flags) = xasprintf("--counters=%s", profile->counters[i].name);

	const char *rules = profile->rules ?: "";
	struct rule_reader reader = rules_read(rules, strlen(rules));
	for (struct rule rule; rules_next(&reader, &rule);) {
		const char *keyword = rule.problem ? "" : rule_keyword(rule.kind);
		/* The sizes are not known here, and with --summary --args needs that of --keep. */
		if (run_option_find(keyword, strlen(keyword)) &&
		    !(rule.kind == RULE_ARGS && profile->summarized))
			*ARRAY_PUSH(flags) = xasprintf("--%s=%.*s", keyword,
			                               (int)rule.pattern.length, rule.pattern.text);
	}
	return flags;
}

struct run_words cure_flags_chosen(const struct profile *profile, const struct run_request *request)
{
	CLEANUP(run_words_cleanup) struct run_words derived = {0};
	if (!request->directory)
		derived = flags_from_settings(profile);
	const struct run_words *all = request->directory ? &request->flags : &derived;
	struct run_words flags = {0};
	for (size_t i = 0; i < all->count; i++)
		if (!is_decided_by_cure(all->items[i]))
			*ARRAY_PUSH(flags) = xstrdup(all->items[i]);
	return flags;
}

/* A call's probes cost its caller as much as they cost itself. */
static bool distorts(const struct profile *profile, const struct profile_function *function)
{
	for (uint32_t i = 0; function->timed && i < function->caller_count; i++) {
		const struct profile_edge *edge =
		        &profile->edges[profile->caller_edges[function->first_caller + i]];
		const struct profile_function *caller = &profile->functions[edge->caller];
		/* A caller may owe its mark to counting, of which little is taken out. */
		const uint64_t *own = caller->totals.exclusive;
		uint64_t cost_ns = MAX(caller->probe_ns,
		                       profile->raw ? 0 : own[METRIC_TIME] - own[METRIC_OFF_CPU]);
		if (caller->distorted &&
		    (double)edge->totals.calls * profile->call_cost_ns > (double)cost_ns / 2)
			return true;
	}
	return function->distorted;
}

static bool names_distorting(const struct profile *profile, const char *pattern)
{
	for (size_t i = 0; i < profile->function_count; i++)
		if (distorts(profile, &profile->functions[i]) &&
		    function_matches(&profile->functions[i], &pattern, 1))
			return true;
	return false;
}

bool cure_flags_drop_distorting(struct run_words *flags, const struct profile *profile,
                                const char *option)
{
	size_t before = flags->count;
	flags->count = 0;
	for (size_t i = 0; i < before; i++) {
		const char *pattern = value_of(flags->items[i], option);
		if (pattern && names_distorting(profile, pattern))
			free(flags->items[i]);
		else
			flags->items[flags->count++] = flags->items[i];
	}
	return flags->count < before;
}
