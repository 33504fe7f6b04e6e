#include "model/tail_time.h"

#include <sys/param.h>

#include "format/settings.h"

/* Less cannot be told from noise. */
#define LEAST_SHARE 0.1
#define LEAST_NS_PER_CALL 1000

/* 0 unless it is material. `unseen_calls` may have time but neither a count nor a duration. */
static uint64_t time_outside_calls(const struct profile_function *function, size_t unseen_calls)
{
	const struct histogram *durations = &function->durations;
	if (function->kind != FUNCTION_CODE || !durations->length || !function->totals.calls)
		return 0;
	double calls = (double)function->totals.calls;
	double inclusive = (double)function->totals.inclusive[METRIC_TIME];
	double inside = histogram_mean(durations) * MAX(calls, (double)histogram_count(durations));
	double least = MAX(LEAST_SHARE * inclusive, LEAST_NS_PER_CALL * calls) +
	               (double)unseen_calls * (double)durations->max_ns;
	return inclusive - inside < least ? 0 : (uint64_t)(inclusive - inside);
}

/* Samples took the time from its callers, so their own time has a margin too. */
static void mark_sampled(struct profile *profile)
{
	for (size_t i = 0; i < profile->edge_count; i++) {
		struct profile_function *callee = &profile->functions[profile->edges[i].callee];
		if (!callee->tail_ns || callee->totals.exclusive[METRIC_TIME] < callee->tail_ns / 2)
			continue;
		callee->exclusive_sampled = callee->inclusive_sampled = true;
		profile->functions[profile->edges[i].caller].exclusive_sampled = true;
	}
}

/* The part of the inclusive time that no stray sample can have brought. */
static uint64_t certain_ns(const struct profile *profile, const struct profile_function *function)
{
	uint64_t callees_ns = 0;
	for (uint32_t i = 0; i < function->callee_count; i++) {
		const struct profile_edge *edge = &profile->edges[function->first_callee + i];
		if (!profile->functions[edge->callee].inclusive_sampled)
			callees_ns += edge->totals.inclusive[METRIC_TIME];
	}
	const uint64_t *totals = function->totals.inclusive;
	return MAX(callees_ns,
	           totals[METRIC_OFF_CPU] - MIN(totals[METRIC_PREEMPTED], totals[METRIC_OFF_CPU]));
}

static bool may_be_chance(const struct profile *profile, const struct profile_function *function)
{
	uint64_t inside_ns = function->totals.inclusive[METRIC_TIME] - function->tail_ns;
	return function->tail_ns < profile_margin_ns(profile, function->tail_ns) &&
	       certain_ns(profile, function) < inside_ns + function->tail_ns / 2;
}

void tail_time_find(struct profile *profile, bool is_clipped)
{
	if (!(profile->settings & (SETTING_PATCH | SETTING_PATCH_MODULES)))
		return;
	size_t unseen_calls =
	        is_clipped || profile->settings & SETTING_ATTACHED ? profile->thread_count : 0;
	for (size_t i = 0; i < profile->function_count; i++) {
		struct profile_function *function = &profile->functions[i];
		if (function->cuts)
			function->tail_ns = time_outside_calls(function, unseen_calls);
	}
	if (!profile_has_samples(profile))
		return;
	mark_sampled(profile);
	for (size_t i = 0; i < profile->function_count; i++) {
		struct profile_function *function = &profile->functions[i];
		if (function->tail_ns && may_be_chance(profile, function))
			function->tail_ns = 0;
	}
}
