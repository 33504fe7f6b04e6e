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
	free(results->series);
	*results = (struct growth_results){0};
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

static void add_sample(struct growth_tracker *tracker, const struct profile *profile,
                       const struct replay_call *call, uint64_t size)
{
	ARRAY_RESERVE(tracker->series_of, (size_t)call->function + 1);
	size_t *series = &tracker->series_of.items[call->function];
	if (!*series) {
		*series = find_series(tracker, profile, call->function) + 1;
		tracker->series.items[*series - 1].function = call->function;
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

struct fit_point *growth_costs(const struct growth_series *series, enum growth_cost cost)
{
	struct fit_point *costs = xcalloc(series->point_count, sizeof(*costs));
	for (size_t i = 0; i < series->point_count; i++) {
		const struct growth_point *point = &series->points[i];
		uint64_t time_ns = cost == GROWTH_CPU_TIME ? point->cpu_ns : point->inclusive_ns;
		costs[i].size = (double)point->size;
		costs[i].cost = cost == GROWTH_CALLS ? point->calls : (double)time_ns;
	}
	return costs;
}

/* Where the probes cost more than the work, what is left after subtracting them is mostly error.
 * Every call also does some work, so the time with the probes left in is of the same class. */
static struct fit fit_times(const struct growth_series *series, enum growth_cost cost,
                            double call_cost_ns)
{
	size_t count = series->point_count;
	CLEANUP(free_cleanup) struct fit_point *times = growth_costs(series, cost);
	struct fit fit = fit_growth(times, count, FIT_TIMES);
	double work_ns = 0, probes_ns = 0;
	for (size_t i = 0; i < count; i++) {
		work_ns += times[i].cost;
		probes_ns += series->points[i].calls * call_cost_ns;
		times[i].cost += series->points[i].calls * call_cost_ns;
	}
	/* Up to twice the work, the probes leave enough of it to try first. */
	if (probes_ns <= (fit.growth == GROWTH_UNDECIDED ? 1 : 2) * work_ns)
		return fit;

	fit = fit_growth(times, count, FIT_TIMES);
	fit.with_probes = true;
	for (size_t i = 0; i < FIT_TERMS; i++)
		fit.coefficients[i] *= work_ns / (work_ns + probes_ns);
	return fit;
}

static void fit_series(struct growth_series *series, double call_cost_ns)
{
	qsort(series->points, series->point_count, sizeof(*series->points), compare_points);
	CLEANUP(free_cleanup) struct fit_point *calls = growth_costs(series, GROWTH_CALLS);
	series->calls_fit = fit_growth(calls, series->point_count, FIT_COUNTS);
	struct fit wall = fit_times(series, GROWTH_WALL_TIME, call_cost_ns);
	series->cpu_fit = fit_times(series, GROWTH_CPU_TIME, call_cost_ns);
	series->time_fit = fit_cross_check(&wall, &series->cpu_fit);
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
		series->points[series->point_count++] = (struct growth_point){
		        .size = tally->size,
		        .samples = tally->samples,
		        .calls = (double)tally->calls / (double)tally->samples,
		        .min_calls = tally->min_calls,
		        .max_calls = tally->max_calls,
		        .inclusive_ns = histogram_percentile(&tally->wall, 50),
		        .cpu_ns = histogram_percentile(&tally->cpu, 50),
		};
	}
	for (size_t i = 0; i < results->series_count; i++)
		fit_series(&results->series[i], call_cost_ns);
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
	for (size_t i = 0; i < tracker->series_of.capacity; i++)
		tracker->series_of.items[i] = 0;
	if (!tracker->series.count)
		return NULL;
	build_results(tracker, profile->raw ? 0 : profile->call_cost_ns);
	return &tracker->results;
}
