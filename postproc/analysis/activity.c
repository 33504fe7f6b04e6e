#include "analysis/activity.h"

#include <sys/param.h>

#include "util/cleanup.h"

/* An idle thread waits this many times as long as it runs. */
#define IDLE_RATIO 100
/* So may one that serves requests behind a lock, but it makes more calls than these: a handful, or
 * this fraction of the average thread's. */
#define FEW_CALLS 32
#define FEW_CALLS_RATIO 10

struct activity activity_of(const struct profile *profile)
{
	struct activity activity = {.idle = xcalloc(profile->thread_count, sizeof(bool))};
	uint64_t few_calls = MAX(FEW_CALLS, profile->totals.calls / MAX(profile->thread_count, 1) /
	                                            FEW_CALLS_RATIO);
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct profile_totals *totals = &profile->threads[i].totals;
		uint64_t cpu_ns = measure_of(totals, MEASURE_EXCLUSIVE, true);
		bool idle = profile->thread_count > 1 && cpu_ns < waiting_of(totals) / IDLE_RATIO &&
		            totals->calls <= few_calls;
		activity.cpu_ns += cpu_ns;
		*(idle ? &activity.idle_ns : &activity.waiting_ns) += waiting_of(totals);
		activity.idle[i] = idle;
		activity.idle_count += idle;
	}
	/* Well short of half, since a thread that only joins one worker already makes half. */
	activity.waiting_dominates = activity.waiting_ns + activity.idle_ns > activity.cpu_ns / 2;
	return activity;
}

void activity_cleanup(struct activity *activity)
{
	free(activity->idle);
}

struct ranking rank_waiting(const struct profile *profile, const struct activity *activity)
{
	CLEANUP(free_cleanup) uint64_t *waited = xcalloc(profile->function_count, sizeof(*waited));
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct profile_thread *thread = &profile->threads[i];
		for (size_t k = 0; !activity->idle[i] && k < thread->function_count; k++)
			waited[thread->functions[k].function] +=
			        waiting_of(&thread->functions[k].totals);
	}
	struct ranking ranking = {0};
	for (uint32_t i = 0; i < profile->function_count; i++) {
		if (waited[i])
			*ARRAY_PUSH(ranking) =
			        (struct ranked){i, waited[i], profile->functions[i].name};
	}
	ranking_sort(&ranking);
	return ranking;
}

static const struct profile_thread_function *longest_wait(const struct profile_thread *thread)
{
	const struct profile_thread_function *longest = NULL;
	for (size_t i = 0; i < thread->function_count; i++) {
		if (!longest ||
		    waiting_of(&thread->functions[i].totals) > waiting_of(&longest->totals))
			longest = &thread->functions[i];
	}
	return longest;
}

static int compare_groups(const void *left, const void *right)
{
	const struct idle_group *a = left;
	const struct idle_group *b = right;
	if (a->waiting_ns != b->waiting_ns)
		return a->waiting_ns < b->waiting_ns ? 1 : -1;
	return (a->function > b->function) - (a->function < b->function);
}

struct idle_group *group_idle_threads(const struct profile *profile,
                                      const struct activity *activity, size_t *count)
{
	struct idle_group *groups = xcalloc(profile->function_count, sizeof(*groups));
	for (uint32_t i = 0; i < profile->thread_count; i++) {
		const struct profile_thread *thread = &profile->threads[i];
		const struct profile_thread_function *wait =
		        activity->idle[i] ? longest_wait(thread) : NULL;
		if (!wait)
			continue;
		struct idle_group *group = &groups[wait->function];
		group->function = wait->function;
		group->thread = group->count++ ? group->thread : i;
		group->waiting_ns += waiting_of(&thread->totals);
	}
	*count = 0;
	for (size_t i = 0; i < profile->function_count; i++) {
		if (groups[i].count)
			groups[(*count)++] = groups[i];
	}
	qsort(groups, *count, sizeof(*groups), compare_groups);
	return groups;
}
