#include "analysis/gate.h"

#include <string.h>

#include "format/settings.h"
#include "util/cleanup.h"

#define DISTORTING_SLOWDOWN 2

/* Each says what sets a run apart from the first, or gives NULL. */
static char *different_ending(const struct compared_run *run, const struct compared_run *first)
{
	if (run->crashed)
		return xasprintf("%s crashed: a process %s", run->path, run->ending);
	/* Only a collector learns the status of some exits. */
	bool is_alike = run->end == first->end && (run->end_code == first->end_code ||
	                                           run->end_code < 0 || first->end_code < 0);
	return is_alike ? NULL
	                : xasprintf("%s %s, but %s %s", run->path, run->ending, first->path,
	                            first->ending);
}

static char *different_mode(const struct compared_run *run, const struct compared_run *first)
{
	static const struct {
		const char *option;
		uint64_t flag;
	} modes[] = {{"--patch", SETTING_PATCH},
	             {"--lean", SETTING_LEAN},
	             {"--locks", SETTING_LOCKS},
	             {"--heap", SETTING_HEAP},
	             {"--library-calls", SETTING_LIBRARY_CALLS},
	             {"--args", SETTING_VALUES},
	             {"--counters", SETTING_COUNTERS}};
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		bool of_run = run->settings & modes[i].flag;
		if ((run->settings ^ first->settings) & modes[i].flag)
			return xasprintf("%s was recorded with %s and %s without, so their times "
			                 "differ even for one program",
			                 (of_run ? run : first)->path, modes[i].option,
			                 (of_run ? first : run)->path);
	}
	return run->events == first->events
	               ? NULL
	               : xasprintf("%s and %s were recorded with different --counters, so their "
	                           "times differ, and only shared events are compared",
	                           first->path, run->path);
}

static char *different_scope(const struct compared_run *run, const struct compared_run *first)
{
	if (run->launch_count != first->launch_count)
		return xasprintf("%s and %s add up different numbers of launches, %zu and %zu",
		                 first->path, run->path, first->launch_count, run->launch_count);
	if (run->paused != first->paused)
		return xasprintf("%s was paused for a while, and %s was not",
		                 (run->paused ? run : first)->path,
		                 (run->paused ? first : run)->path);
	return strcmp(run->filter, first->filter) == 0
	               ? NULL
	               : xasprintf("%s and %s were recorded with different filters", first->path,
	                           run->path);
}

static char *different_arguments(const struct compared_run *run, const struct compared_run *first)
{
	return strcmp(run->arguments, first->arguments) == 0
	               ? NULL
	               : xasprintf("%s and %s were given different arguments", first->path,
	                           run->path);
}

/* Either may have started first. A run that is compared with itself shared nothing. */
static bool overlaps(const struct compared_run *run, const struct compared_run *first)
{
	return run->start_unix_ns != first->start_unix_ns &&
	       run->start_unix_ns < first->end_unix_ns && first->start_unix_ns < run->end_unix_ns;
}

bool comparison_ran_together(const struct comparison *comparison)
{
	return overlaps(comparison->runs[SIDE_NEW].items, comparison->runs[SIDE_OLD].items);
}

static char *shared_processor(const struct compared_run *run, const struct compared_run *first)
{
	return overlaps(run, first) && run->is_preempted
	               ? xasprintf("%s and %s ran at once, so only their CPU times can be compared",
	                           first->path, run->path)
	               : NULL;
}

static char *distortion(const struct compared_run *run, const struct compared_run *first)
{
	(void)first;
	return run->slowdown < DISTORTING_SLOWDOWN
	               ? NULL
	               : xasprintf("probes slowed %s %.1f times, so its times are rough; "
	                           "`instprof report` names the cure",
	                           run->path, run->slowdown);
}

static char *missing_calls(const struct compared_run *run, const struct compared_run *first)
{
	(void)first;
	return run->whole ? NULL : xasprintf("%s is incomplete, or still running", run->path);
}

/* The gates that a difference leaves meaningful. */
enum {
	SPARES_CALLS = 1 << 0,
	SPARES_EVENTS = 1 << 1,
};

static const struct difference {
	char *(*find)(const struct compared_run *run, const struct compared_run *first);
	const char *warning; /* NULL where the profile has its own. */
	const char *way_out; /* NULL where a gate goes on. */
	unsigned spares;
} differences[] = {
        {missing_calls, NULL, "record it again; `instprof info` says what went wrong", 0},
        {different_ending, "endings-differ", "compare runs that did the same work", 0},
        {different_mode, "modes-differ", "record both alike, or add --gate calls", SPARES_CALLS},
        {different_scope, "scopes-differ", "record both alike", 0},
        {shared_processor, "ran-at-once", "add --time cpu", SPARES_CALLS | SPARES_EVENTS},
        {different_arguments, "arguments-differ", NULL, 0},
        {distortion, "distorted", NULL, 0},
};

static char *find_first(const struct comparison *comparison, const struct difference *difference)
{
	char *text = NULL;
	for (enum side side = 0; side < SIDES; side++)
		for (size_t i = 0; !text && i < comparison->runs[side].count; i++)
			text = difference->find(&comparison->runs[side].items[i],
			                        comparison->runs[SIDE_OLD].items);
	return text;
}

void comparison_warn_of_differences(struct comparison *comparison)
{
	for (const struct difference *each = differences;
	     each < differences + COUNT_OF(differences); each++) {
		char *text = each->warning ? find_first(comparison, each) : NULL;
		if (text)
			*ARRAY_PUSH(comparison->warnings) =
			        (struct profile_warning){xstrdup(each->warning), text};
	}
}

static bool is_gated(const struct gate *gate, const struct compared *row)
{
	return gate->by_function && row->selected && row->present[SIDE_OLD];
}

/* A function that was renamed, inlined or mistyped would otherwise pass for good. */
static bool accepts_patterns(const struct comparison *comparison, bool by_counts, struct error *err)
{
	for (size_t i = 0; i < comparison->patterns.count; i++) {
		const struct compared_pattern *pattern = &comparison->patterns.items[i];
		bool is_old = pattern->matches[SIDE_OLD];
		if (is_old && (by_counts || pattern->matches[SIDE_NEW]))
			continue;
		fail(err, "cannot apply --fail-over: '%s' matches no function of the %s runs",
		     pattern->text, is_old ? "new" : "old");
		return fail_hint(err, "if it was renamed or inlined, give -f one of its callers");
	}
	return true;
}

bool gate_accepts(const struct gate *gate, const struct comparison *comparison, struct error *err)
{
	bool by_counts = gate->measure == MEASURE_CALLS;
	unsigned kind = by_counts ? SPARES_CALLS : gate->counter ? SPARES_EVENTS : 0;
	if (gate->counter && !counter_is_whole(gate->counter)) {
		fail(err, "cannot apply --fail-over: some run lost part of its %s",
		     gate->counter->name);
		return fail_hint(err, "record it again; `instprof info` says what went wrong");
	}
	for (const struct difference *each = differences;
	     each < differences + COUNT_OF(differences); each++) {
		bool matters = each->way_out && !(each->spares & kind);
		CLEANUP(free_cleanup) char *text = matters ? find_first(comparison, each) : NULL;
		if (text) {
			fail(err, "cannot apply --fail-over: %s", text);
			return fail_hint(err, "%s", each->way_out);
		}
	}
	for (size_t i = 0; !kind && i < comparison->functions.count; i++) {
		const struct compared *row = &comparison->functions.items[i];
		if (is_gated(gate, row) && (row->counted[SIDE_OLD] || row->counted[SIDE_NEW])) {
			fail(err,
			     "cannot apply --fail-over: %s was only counted, and has no samples",
			     row->identity.name);
			return fail_hint(err,
			                 "record it with samples or --timed, or add --gate calls");
		}
	}
	return accepts_patterns(comparison, by_counts, err);
}

static void add_if_grown(const struct comparison *comparison, const struct compared *function,
                         struct regressions *found)
{
	struct change change =
	        comparison_change(comparison, function ?: &comparison->total, found->gate.measure);
	double allowed = (double)change.mean[SIDE_OLD] * found->gate.percent / 100;
	if (!change.noise && (double)change.amount > allowed)
		*ARRAY_PUSH(found->list) = (struct regression){function, change};
	else
		found->is_undecided |=
		        change.noise && (double)change.amount + change.margin > allowed;
}

struct regressions find_regressions(const struct gate *gate, const struct comparison *comparison)
{
	struct regressions found = {.gate = *gate};
	if (!gate->by_function)
		add_if_grown(comparison, NULL, &found);
	for (size_t i = 0; i < comparison->functions.count; i++)
		if (is_gated(gate, &comparison->functions.items[i]))
			add_if_grown(comparison, &comparison->functions.items[i], &found);
	return found;
}

void regressions_cleanup(struct regressions *regressions)
{
	free(regressions->list.items);
}
