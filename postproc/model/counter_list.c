#include "model/counter_list.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Events start and stop one after another, so a little is missed without any multiplexing. */
#define HARMLESS_MISSED_SHARE (COUNTER_SHARE_SCALE / 100)
#define SYSCTL_CURE "sudo sysctl kernel.perf_event_paranoid=1"

/* COUNTER_EVENTS past the last, and for a damaged one. */
static enum counter_event event_of(const struct launch_counter *counter)
{
	return memchr(counter->name, 0, sizeof(counter->name)) ? counter_find(counter->name)
	                                                       : COUNTER_EVENTS;
}

static const struct launch_counter *find_in_launch(const struct trace_launch *launch,
                                                   enum counter_event event)
{
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		if (event_of(&launch->counters[i]) == event)
			return &launch->counters[i];
	return NULL;
}

static double running_share(const struct launch_counter *counter)
{
	return counter->missed_share < HARMLESS_MISSED_SHARE
	               ? 1
	               : MAX(1 - (double)counter->missed_share / COUNTER_SHARE_SCALE, 0);
}

static void find_missed_shares(const struct session *session, struct profile *profile,
                               uint32_t process)
{
	uint32_t image = session->symbols->process_catalogs.items[process]->image;
	const struct trace_launch *launch = trace_find_launch(
	        &session->trace, session->trace.images.items[image]->process.launch);
	for (size_t i = 0; launch && i < profile->counter_count; i++) {
		const struct launch_counter *counter =
		        find_in_launch(launch, profile->counters[i].event);
		profile->processes[process].missed_shares[i] =
		        counter ? 1 - running_share(counter) : 0;
	}
}

uint64_t counter_scaled(const struct profile *profile, uint32_t process, uint32_t counter,
                        uint64_t amount)
{
	double share = 1 - profile->processes[process].missed_shares[counter];
	return (uint64_t)fmin(round((double)amount / (share > 0 ? share : 1)), 0x1p62);
}

static void add_counter(struct profile *profile, const struct trace_launch *launch,
                        const struct launch_counter *from)
{
	enum counter_event event = event_of(from);
	if (event == COUNTER_EVENTS)
		return;
	const struct counter_row *row = &counter_table[event];
	uint32_t slot = profile_find_counter(profile, event);
	if (slot == PROFILE_NONE) {
		if (profile->counter_count == MAX_COUNTERS)
			return;
		profile->counters[slot = profile->counter_count++] = (struct profile_counter){
		        .name = strcmp(from->name, row->name) == 0 ? row->name : row->alias,
		        .event = event,
		        .step = row->period,
		        .running_share = 1};
	}
	struct profile_counter *counter = &profile->counters[slot];
	counter->flags |= from->flags & ~(launch->has_collector ? COUNTER_UNFINISHED : 0);
	counter->step = MAX(counter->step, from->step);
	counter->running_share = MIN(counter->running_share, running_share(from));
}

void counters_list(const struct session *session, struct profile *profile)
{
	profile->counter_count = profile->ratio_count = 0;
	for (size_t i = 0; i < session->trace.launches.count; i++) {
		const struct trace_launch *launch = &session->trace.launches.items[i];
		for (size_t j = 0; j < MAX_COUNTERS; j++)
			add_counter(profile, launch, &launch->counters[j]);
	}
	for (uint32_t i = 0; profile->counter_count && i < profile->process_count; i++)
		find_missed_shares(session, profile, i);
	for (const struct ratio_row *row = ratio_table; row < ratio_table + COUNTER_RATIOS; row++) {
		struct profile_ratio ratio = {row, profile_find_counter(profile, row->part),
		                              profile_find_counter(profile, row->whole)};
		if (ratio.part != PROFILE_NONE && ratio.whole != PROFILE_NONE)
			profile->ratios[profile->ratio_count++] = ratio;
	}
}

static void check_counter(const struct profile_counter *counter, struct profile *profile)
{
	const char *name = counter->name;
	if (counter->flags & COUNTER_USER_ONLY)
		profile_warn(profile, "counters-user-only",
		             "the figures for %s leave out what happened in system calls; for "
		             "that too: " SYSCTL_CURE,
		             name);
	if (counter->flags & COUNTER_FROM_SWITCHES)
		profile_warn(profile, "counters-without-stacks",
		             "%s came without stacks, so those of probes and of counted functions "
		             "are in the nearest timed caller; for stacks: " SYSCTL_CURE,
		             name);
	if (counter->flags & COUNTER_LOST)
		profile_warn(profile, "counters-lost",
		             "events came faster than they could be read, so counters may be too "
		             "low; give --counters fewer events, or raise 'ulimit -l'");
	if (counter->flags & COUNTER_UNFINISHED)
		profile_warn(profile, "counters-lost",
		             "the collector ended early, and the counters end with it");
	if (counter->running_share <= 0)
		profile_warn(profile, "counters-lost",
		             "%s never got a turn on the hardware, so its zeros mean nothing; give "
		             "--counters fewer events",
		             name);
	else if (counter->running_share < 1)
		profile_warn(profile, "counters-scaled",
		             "%s had the hardware for %.0f%% of the time, and is scaled up to the "
		             "whole; fewer events need no turns",
		             name, 100 * counter->running_share);
}

/* Launches that were added to one profile may differ. */
static void check_launch(const struct trace_launch *launch, struct profile *profile)
{
	for (size_t i = 0; i < profile->counter_count; i++)
		if (!find_in_launch(launch, profile->counters[i].event))
			profile_warn(
			        profile, "counters-partial",
			        "%s was not counted in every launch, and is zero in the others",
			        profile->counters[i].name);
	for (size_t i = 0; i < MAX_COUNTERS; i++) {
		enum counter_event event = event_of(&launch->counters[i]);
		if (event != COUNTER_EVENTS && profile_find_counter(profile, event) == PROFILE_NONE)
			profile_warn(profile, "counters-partial",
			             "%s is left out, since a profile shows at most %d counters",
			             launch->counters[i].name, MAX_COUNTERS);
	}
}

static void check_faults_of_values(struct profile *profile)
{
	bool counts_faults = false;
	for (size_t i = 0; i < profile->counter_count; i++)
		counts_faults |= profile->counters[i].event == COUNTER_PAGE_FAULTS ||
		                 profile->counters[i].event == COUNTER_MINOR_FAULTS ||
		                 profile->counters[i].event == COUNTER_MAJOR_FAULTS;
	for (size_t i = 0; counts_faults && i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (!function->recipe || !recipe_follows_arguments(function->recipe))
			continue;
		profile_warn(
		        profile, "faults-in-values",
		        "--args reads the strings and references of %s before it does, so "
		        "faults on those pages are not counted; --timed in its place counts them",
		        function->name);
		return;
	}
}

void counters_check(const struct session *session, struct profile *profile)
{
	for (size_t i = 0; i < profile->counter_count; i++)
		check_counter(&profile->counters[i], profile);
	for (size_t i = 0; i < session->trace.launches.count; i++)
		check_launch(&session->trace.launches.items[i], profile);
	check_faults_of_values(profile);
}
