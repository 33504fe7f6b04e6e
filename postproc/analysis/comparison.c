#include "analysis/comparison.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "filter/rules.h"
#include "text/safe.h"
#include "util/cleanup.h"

/* What two functions must share to be the same, strictest first. Lines and addresses shift with
 * every edit, and a rebuild may move the sources, rename the program or change a parameter. */
enum likeness {
	SAME_FILE_AND_MODULE,
	SAME_FILE_NAME_AND_MODULE,
	SAME_FILE_NAME,
	SAME_SIGNATURE,
	SAME_NAME_AND_FILE_NAME,
	LIKENESS_COUNT,
};

struct candidate {
	const struct name_parts *identity;
	bool incoming; /* A function of the run being added, rather than a row. */
	uint32_t index;
};

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static int compare_likeness(const struct name_parts *a, const struct name_parts *b,
                            enum likeness likeness)
{
	int order = likeness == SAME_NAME_AND_FILE_NAME ? strcmp(a->name, b->name)
	                                                : strcmp(a->signature, b->signature);
	if (!order && likeness == SAME_FILE_AND_MODULE)
		order = strcmp(or_empty(a->file), or_empty(b->file));
	if (!order && likeness != SAME_SIGNATURE)
		order = strcmp(basename(or_empty(a->file)), basename(or_empty(b->file)));
	if (!order && likeness <= SAME_FILE_NAME_AND_MODULE)
		order = strcmp(a->module, b->module);
	return order;
}

/* Among alike functions the rows come first, and both sorts are in source order. */
static int compare_candidates(const void *left, const void *right, void *likeness)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	int order = compare_likeness(a->identity, b->identity, *(enum likeness *)likeness);
	if (!order)
		order = a->incoming - b->incoming;
	if (!order)
		order = strcmp(or_empty(a->identity->file), or_empty(b->identity->file));
	if (!order)
		order = (a->identity->line > b->identity->line) -
		        (a->identity->line < b->identity->line);
	return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Pairs off each set of alike candidates that has as many rows as incoming functions, and returns
 * how many candidates are left. Namesakes in one file pair off in order even if some are over. */
static size_t match_alike(struct candidate *candidates, size_t count, enum likeness likeness,
                          uint32_t *row_of)
{
	qsort_r(candidates, count, sizeof(*candidates), compare_candidates, &likeness);
	size_t left = 0;
	for (size_t start = 0, end = 0; start < count; start = end) {
		size_t rows = 0;
		for (; end < count && !compare_likeness(candidates[start].identity,
		                                        candidates[end].identity, likeness);
		     end++)
			rows += !candidates[end].incoming;
		size_t incoming = end - start - rows;
		size_t pairs = rows == incoming || likeness == SAME_FILE_AND_MODULE
		                       ? MIN(rows, incoming)
		                       : 0;
		for (size_t i = 0; i < pairs; i++)
			row_of[candidates[start + rows + i].index] = candidates[start + i].index;
		for (size_t i = 0; i < rows + incoming; i++) {
			if ((i < rows ? i : i - rows) >= pairs)
				candidates[left++] = candidates[start + i];
		}
	}
	return left;
}

/* Each function's row, or PROFILE_NONE. Free it. */
static uint32_t *match_functions(const struct comparison *comparison, const struct profile *profile)
{
	uint32_t *row_of = xcalloc(profile->function_count, sizeof(uint32_t));
	CLEANUP(free_cleanup)
	struct name_parts *identities = xcalloc(profile->function_count, sizeof(*identities));
	CLEANUP(free_cleanup)
	struct candidate *candidates =
	        xcalloc(comparison->functions.count + profile->function_count, sizeof(*candidates));
	size_t count = 0;
	for (uint32_t i = 0; i < comparison->functions.count; i++)
		candidates[count++] =
		        (struct candidate){&comparison->functions.items[i].identity, false, i};
	for (uint32_t i = 0; i < profile->function_count; i++) {
		identities[i] = function_name_parts(profile, i);
		candidates[count++] = (struct candidate){&identities[i], true, i};
		row_of[i] = PROFILE_NONE;
	}
	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
		count = match_alike(candidates, count, likeness, row_of);
	return row_of;
}

static void free_identity(const struct name_parts *identity)
{
	free((char *)identity->name);
	free((char *)identity->signature);
	free((char *)identity->file);
	free((char *)identity->module);
}

static void set_identity(struct compared *row, struct name_parts parts)
{
	free_identity(&row->identity);
	row->identity = (struct name_parts){xstrdup(parts.name), xstrdup(parts.signature),
	                                    parts.file ? xstrdup(parts.file) : NULL,
	                                    xstrdup(parts.module), parts.line};
}

static struct figures *add_figures(struct compared *row, enum side side, size_t run,
                                   const struct query *query, const struct profile_totals *totals)
{
	row->present[side] = true;
	/* Exactly, since an array's spare room would take kilobytes for each function. */
	__auto_type runs = &row->runs[side];
	runs->capacity = run + 1;
	runs->items = xreallocarray(runs->items, runs->capacity, sizeof(*runs->items));
	while (runs->count <= run)
		runs->items[runs->count++] = (struct figures){0};
	struct figures *figures = &runs->items[run];
	for (enum measure measure = 0; measure <= MEASURE_CALLS; measure++)
		figures->of[measure] = measure_of(totals, measure, query->cpu_time);
	return figures;
}

static void match_counters(struct comparison *comparison, const struct profile *profile)
{
	bool is_first = !comparison->runs[SIDE_OLD].count && !comparison->runs[SIDE_NEW].count;
	for (size_t i = 0; is_first && i < profile->counter_count; i++) {
		comparison->counters[i] = profile->counters[i];
		comparison->all_counted[i] = true;
	}
	FOR_EACH_SHARED_COUNTER(i, comparison) {
		struct profile_counter *counter = &comparison->counters[i];
		uint32_t own = profile_find_counter(profile, counter->event);
		comparison->all_counted[i] = own != PROFILE_NONE;
		if (own == PROFILE_NONE)
			continue;
		counter_merge(counter, &profile->counters[own]);
	}
}

/* None for an event that is taken one by one, unless coarser samples stood in for a burst. */
static uint64_t counter_margin(const struct profile_counter *counter, uint64_t amount)
{
	double period = counter_table[counter->event].period;
	uint64_t of_samples = (uint64_t)(NORMAL_95 * sqrt((double)amount * (period - 1)));
	return amount ? MAX(of_samples, counter->step - 1) : 0;
}

/* Runs may list their events in any order. */
static void add_counters(const struct comparison *comparison, const struct profile *profile,
                         const struct profile_totals *totals, struct figures *figures)
{
	FOR_EACH_SHARED_COUNTER(i, comparison) {
		uint32_t own = profile_find_counter(profile, comparison->counters[i].event);
		for (enum measure first = MEASURE_COUNTER; first < MEASURES;
		     first += MAX_COUNTERS) {
			uint64_t amount = measure_of(totals, first + own, false);
			figures->of[first + i] = amount;
			figures->margin[first + i] =
			        counter_margin(&profile->counters[own], amount);
		}
	}
}

static bool has_crashed(const struct profile_process *process)
{
	int signal = process->end == PROCESS_SIGNALED ? process->end_code : 0;
	return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL ||
	       signal == SIGFPE || signal == SIGSYS || signal == SIGTRAP;
}

static char *narrowing_rules(const struct profile *profile)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	struct rule_reader reader =
	        rules_read(or_empty(profile->rules), strlen(or_empty(profile->rules)));
	for (struct rule rule; rules_next(&reader, &rule);) {
		if (!rule.problem && rule.kind != RULE_TIMED && rule.kind != RULE_ARGS)
			fprintf(out, "%d %.*s\n", rule.kind, (int)rule.pattern.length,
			        rule.pattern.text);
	}
	return text_builder_finish(&builder);
}

static bool was_paused(const struct profile *profile)
{
	for (size_t i = 0; i < profile->warning_count; i++) {
		if (strcmp(profile->warnings[i].code, "paused") == 0)
			return true;
	}
	return false;
}

static uint64_t counted_events(const struct profile *profile)
{
	uint64_t events = 0;
	for (size_t i = 0; i < profile->counter_count; i++)
		events |= UINT64_C(1) << profile->counters[i].event;
	return events;
}

static struct compared_run describe_run(const struct profile *profile, bool cpu_time)
{
	static const struct profile_process none = {.end = PROCESS_END_UNKNOWN};
	const struct profile_process *first = profile->process_count ? profile->processes : &none;
	const struct profile_process *last = first;
	for (size_t i = 1; i < profile->process_count && !has_crashed(last); i++) {
		const struct profile_process *each = &profile->processes[i];
		if (has_crashed(each) || (last->end == PROCESS_EXECED && each->pid == last->pid))
			last = each;
	}
	return (struct compared_run){
	        .path = xstrdup(profile->path),
	        .arguments = first->command_count
	                             ? text_shell_command((const char *const *)first->command + 1,
	                                                  first->command_count - 1)
	                             : xstrdup(""),
	        .filter = narrowing_rules(profile),
	        .ending = process_end_text(last),
	        .end = last->end,
	        .end_code = last->end_code,
	        .crashed = has_crashed(last),
	        .whole = profile->complete && !profile->running,
	        .settings = profile->settings,
	        .events = counted_events(profile),
	        .paused = was_paused(profile),
	        .launch_count = profile->launch_count,
	        .slowdown = profile->slowdown,
	        .is_preempted = !cpu_time && 4 * profile->totals.exclusive[METRIC_PREEMPTED] >
	                                             profile->totals.exclusive[METRIC_TIME],
	        .start_unix_ns = profile->start_unix_ns,
	        .end_unix_ns = profile->start_unix_ns + (int64_t)profile->duration_ns};
}

static void match_patterns(struct comparison *comparison, enum side side, const struct query *query)
{
	for (size_t i = 0; i < query->pattern_count; i++) {
		if (i == comparison->patterns.count)
			*ARRAY_PUSH(comparison->patterns) =
			        (struct compared_pattern){.text = xstrdup(query->patterns[i])};
		bool *matches = &comparison->patterns.items[i].matches[side];
		for (size_t k = 0; k < query->profile->function_count && !*matches; k++)
			*matches = function_matches(&query->profile->functions[k],
			                            &query->patterns[i], 1);
	}
}

void comparison_add(struct comparison *comparison, enum side side, const struct query *query)
{
	const struct profile *profile = query->profile;
	size_t run = comparison->runs[side].count;
	uint64_t (*margin_of)(const struct profile *, uint64_t) =
	        query->cpu_time ? profile_cpu_margin_ns : profile_margin_ns;
	CLEANUP(free_cleanup) uint32_t *row_of = match_functions(comparison, profile);
	match_counters(comparison, profile);
	for (uint32_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (function->kind == FUNCTION_FOLDED)
			continue;
		struct compared *row = row_of[i] == PROFILE_NONE
		                               ? ARRAY_PUSH(comparison->functions)
		                               : &comparison->functions.items[row_of[i]];
		set_identity(row, function_name_parts(profile, i));
		row->selected |= query_selects(query, i);
		bool counted = !function->timed || function->untimed_calls;
		row->counted[side] |= counted && !profile_has_samples(profile);
		row->untimed[side] |= counted;
		row->distorted[side] |= function->distorted;
		struct figures *figures = add_figures(row, side, run, query, &function->totals);
		add_counters(comparison, profile, &function->totals, figures);
		const bool sampled[] = {[MEASURE_EXCLUSIVE] = function->exclusive_sampled,
		                        [MEASURE_INCLUSIVE] = function->inclusive_sampled};
		for (enum measure measure = 0; measure < COUNT_OF(sampled); measure++)
			if (sampled[measure])
				figures->margin[measure] = margin_of(profile, figures->of[measure]);
	}
	match_patterns(comparison, side, query);
	add_counters(comparison, profile, &profile->totals,
	             add_figures(&comparison->total, side, run, query, &profile->totals));
	*ARRAY_PUSH(comparison->runs[side]) = describe_run(profile, query->cpu_time);
	comparison->incomplete |= !profile->complete || profile->running;
	for (size_t i = 0; i < profile->warning_count; i++)
		*ARRAY_PUSH(comparison->warnings) = (struct profile_warning){
		        xstrdup(profile->warnings[i].code),
		        xasprintf("%s: %s", profile->path, profile->warnings[i].message)};
}

static void free_row(struct compared *row)
{
	free_identity(&row->identity);
	for (enum side side = 0; side < SIDES; side++)
		free(row->runs[side].items);
}

void comparison_cleanup(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->functions.count; i++)
		free_row(&comparison->functions.items[i]);
	free(comparison->functions.items);
	free_row(&comparison->total);
	for (size_t i = 0; i < comparison->patterns.count; i++)
		free(comparison->patterns.items[i].text);
	free(comparison->patterns.items);
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < comparison->runs[side].count; i++) {
			free(comparison->runs[side].items[i].path);
			free(comparison->runs[side].items[i].arguments);
			free(comparison->runs[side].items[i].filter);
			free(comparison->runs[side].items[i].ending);
		}
		free(comparison->runs[side].items);
	}
	for (size_t i = 0; i < comparison->warnings.count; i++) {
		free(comparison->warnings.items[i].code);
		free(comparison->warnings.items[i].message);
	}
	free(comparison->warnings.items);
}
