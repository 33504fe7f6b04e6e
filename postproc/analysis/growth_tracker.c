/* Pairs each size with the end of its call, and sums the calls up by function and size. */
#include "analysis/growth_tracker.h"

#include <inttypes.h>
#include <string.h>

#include "trace/id_map.h"
#include "util/cleanup.h"
#include "util/memory.h"

struct label {
	uint32_t depth;
	uint64_t size;
};

struct size_tally {
	uint64_t series, size;
	uint64_t samples, calls, min_calls, max_calls;
	uint64_t events[MAX_COUNTERS];
	struct histogram wall, cpu;
};

struct growth_tracker {
	ARRAY(ARRAY(struct label)) labels; /* By thread: those of its open calls, innermost last. */
	ARRAY(size_t) series_of;           /* By function of this profile: 0, or 1 + its series. */
	ARRAY(struct growth_series) series;
	ARRAY(struct id_map) sizes; /* By series: from size to tally. */
	ARRAY(struct size_tally) tallies;
	uint64_t outside, cut_short;
	struct growth_results results; /* Shares its series' strings with `series`. */
};

struct growth_tracker *growth_tracker_create(void)
{
	return xcalloc(1, sizeof(struct growth_tracker));
}

static void clear_results(struct growth_results *results)
{
	for (size_t i = 0; i < results->series_count; i++)
		free(results->series[i].points);
	free(TAKE(results->series));
	results->series_count = 0;
}

void growth_tracker_destroy(struct growth_tracker *tracker)
{
	if (!tracker)
		return;
	for (size_t i = 0; i < tracker->tallies.count; i++) {
		histogram_clear(&tracker->tallies.items[i].wall);
		histogram_clear(&tracker->tallies.items[i].cpu);
	}
	for (size_t i = 0; i < tracker->labels.capacity; i++)
		free(tracker->labels.items[i].items);
	for (size_t i = 0; i < tracker->series.count; i++) {
		struct growth_series *series = &tracker->series.items[i];
		id_map_clear(&tracker->sizes.items[i]);
		free(series->name);
		free(series->signature);
		free(series->symbol);
		free(series->file);
		free(series->module);
	}
	clear_results(&tracker->results);
	free(tracker->labels.items);
	free(tracker->series_of.items);
	free(tracker->series.items);
	free(tracker->sizes.items);
	free(tracker->tallies.items);
	free(tracker);
}

void growth_tracker_note(struct growth_tracker *tracker, const struct replay_note *note)
{
	if (note->word_count < 1)
		return;
	if (note->depth == 0) {
		tracker->outside++;
		return;
	}
	ARRAY_RESERVE(tracker->labels, (size_t)note->thread + 1);
	__auto_type labels = &tracker->labels.items[note->thread];
	/* A call's last size counts. */
	if (labels->count && labels->items[labels->count - 1].depth == note->depth)
		labels->count--;
	*ARRAY_PUSH(*labels) = (struct label){note->depth, note->words[0]};
}

/* Across runs a function is known by its signature and file, since addresses change. */
static size_t find_series(struct growth_tracker *tracker, const struct profile *profile,
                          uint32_t id)
{
	const struct profile_function *function = &profile->functions[id];
	for (size_t i = 0; i < tracker->series.count; i++) {
		const struct growth_series *series = &tracker->series.items[i];
		bool in_this_run = series->function < tracker->series_of.capacity &&
		                   tracker->series_of.items[series->function] == i + 1;
		if (!in_this_run && !strcmp(series->signature, function->signature) &&
		    !strcmp(series->file ?: "", function->file ?: ""))
			return i;
	}
	*ARRAY_PUSH(tracker->sizes) = (struct id_map){0};
	*ARRAY_PUSH(tracker->series) = (struct growth_series){
	        .name = xstrdup(function->name),
	        .signature = xstrdup(function->signature),
	        .symbol = xstrdup(function->symbol),
	        .file = function->file ? xstrdup(function->file) : NULL,
	        .module = xstrdup(profile->modules[function->module].name),
	};
	return tracker->series.count - 1;
}

static void merge_counters(struct growth_results *results, const struct profile *profile)
{
	if (!results->counter_count) {
		memcpy(results->counters, profile->counters, sizeof(results->counters));
		results->counter_count = profile->counter_count;
	}
	for (size_t i = 0; i < results->counter_count; i++) {
		uint32_t own = profile_find_counter(profile, results->counters[i].event);
		if (own != PROFILE_NONE)
			counter_merge(&results->counters[i], &profile->counters[own]);
	}
}

/* Runs may list their events in any order. */
static void add_events(struct size_tally *tally, const struct growth_results *results,
                       const struct profile *profile, const struct call_counts *counts)
{
	for (size_t i = 0; i < results->counter_count; i++) {
		uint32_t own = profile_find_counter(profile, results->counters[i].event);
		tally->events[i] += own == PROFILE_NONE ? 0 : counts->of[own].inclusive;
	}
}

static void add_sample(struct growth_tracker *tracker, const struct profile *profile,
                       const struct replay_call *call, uint64_t size)
{
	ARRAY_RESERVE(tracker->series_of, (size_t)call->function + 1);
	size_t *series = &tracker->series_of.items[call->function];
	if (!*series) {
		*series = find_series(tracker, profile, call->function) + 1;
		tracker->series.items[*series - 1].function = call->function;
		merge_counters(&tracker->results, profile);
	}

	uint32_t fresh = (uint32_t)tracker->tallies.count;
	uint32_t id = id_map_intern(&tracker->sizes.items[*series - 1], size, fresh);
	if (id == fresh) {
		*ARRAY_PUSH(tracker->tallies) = (struct size_tally){
		        .series = *series - 1, .size = size, .min_calls = UINT64_MAX};
		tracker->series.items[*series - 1].point_count++;
	}
	struct size_tally *tally = &tracker->tallies.items[id];
	tally->samples++;
	tally->calls += call->inner_calls;
	if (call->inner_calls < tally->min_calls)
		tally->min_calls = call->inner_calls;
	if (call->inner_calls > tally->max_calls)
		tally->max_calls = call->inner_calls;
	histogram_add(&tally->wall, call->duration_ns);
	histogram_add(&tally->cpu, call->duration_ns - call->off_cpu_ns);
	if (call->counts)
		add_events(tally, &tracker->results, profile, call->counts);
}

void growth_tracker_leave(struct growth_tracker *tracker, const struct profile *profile,
                          const struct replay_call *call)
{
	if (call->thread >= tracker->labels.capacity)
		return;
	__auto_type labels = &tracker->labels.items[call->thread];
	if (!labels->count || labels->items[labels->count - 1].depth != call->depth)
		return;
	uint64_t size = labels->items[--labels->count].size;
	if (call->unfinished || call->suspended || call->inherited)
		tracker->cut_short++;
	else
		add_sample(tracker, profile, call, size);
}

static int compare_points(const void *left, const void *right)
{
	const struct growth_point *a = left, *b = right;
	return (a->size > b->size) - (a->size < b->size);
}

static int compare_series(const void *left, const void *right)
{
	const struct growth_series *a = left, *b = right;
	return strcmp(a->signature, b->signature) ?: strcmp(a->file ?: "", b->file ?: "");
}

static void build_results(struct growth_tracker *tracker, double call_cost_ns)
{
	struct growth_results *results = &tracker->results;
	clear_results(results);
	results->series_count = tracker->series.count;
	results->series = xcalloc(results->series_count, sizeof(*results->series));
	for (size_t i = 0; i < results->series_count; i++) {
		struct growth_series *series = &results->series[i];
		*series = tracker->series.items[i];
		series->points = xcalloc(series->point_count, sizeof(*series->points));
		series->point_count = 0;
	}
	for (size_t i = 0; i < tracker->tallies.count; i++) {
		const struct size_tally *tally = &tracker->tallies.items[i];
		struct growth_series *series = &results->series[tally->series];
		series->samples += tally->samples;
		struct growth_point *point = &series->points[series->point_count++];
		*point = (struct growth_point){
		        .size = tally->size,
		        .samples = tally->samples,
		        .calls = (double)tally->calls / (double)tally->samples,
		        .min_calls = tally->min_calls,
		        .max_calls = tally->max_calls,
		        .inclusive_ns = histogram_percentile(&tally->wall, 50),
		        .cpu_ns = histogram_percentile(&tally->cpu, 50),
		};
		for (size_t k = 0; k < results->counter_count; k++)
			point->events[k] = (double)tally->events[k] / (double)tally->samples;
	}
	for (size_t i = 0; i < results->series_count; i++) {
		struct growth_series *series = &results->series[i];
		qsort(series->points, series->point_count, sizeof(*series->points), compare_points);
		growth_fit_series(series, results, call_cost_ns);
	}
	qsort(results->series, results->series_count, sizeof(*results->series), compare_series);
}

const struct growth_results *growth_tracker_finish(struct growth_tracker *tracker,
                                                   struct profile *profile)
{
	if (tracker->outside)
		profile_warn(profile, "size-outside-call",
		             "instprof_size() was called outside any probed function or zone; "
		             "sizes ignored: %" PRIu64,
		             tracker->outside);
	if (tracker->cut_short)
		profile_warn(profile, "sized-call-cut",
		             "calls with a size that did not run from start to end in one stretch "
		             "are left out of growth: %" PRIu64,
		             tracker->cut_short);
	tracker->outside = tracker->cut_short = 0;
	for (size_t i = 0; i < tracker->labels.capacity; i++)
		tracker->labels.items[i].count = 0;
	if (!tracker->series.count)
		return NULL;
	CLEANUP(free_cleanup) bool *above_counted = functions_above_counted(profile);
	for (size_t id = 0; id < tracker->series_of.capacity; id++) {
		size_t *series = &tracker->series_of.items[id];
		if (*series)
			tracker->series.items[*series - 1].lacks_calls |= above_counted[id];
		*series = 0;
	}
	build_results(tracker, profile->raw ? 0 : profile->call_cost_ns);
	return &tracker->results;
}
