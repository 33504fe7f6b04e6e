/* The costs of a series, and how each kind is fitted. */
#include <math.h>

#include "analysis/growth.h"
#include "util/cleanup.h"

/* An estimate is fitted only if some size has this many samples of the event. */
#define FEWEST_SAMPLES 10

double growth_point_cost(const struct growth_point *point, enum growth_cost cost)
{
	if (cost >= GROWTH_EVENT)
		return point->events[cost - GROWTH_EVENT];
	if (cost == GROWTH_CALLS)
		return point->calls;
	return (double)(cost == GROWTH_CPU_TIME ? point->cpu_ns : point->inclusive_ns);
}

struct fit_point *growth_costs(const struct growth_series *series, enum growth_cost cost)
{
	struct fit_point *costs = xcalloc(series->point_count, sizeof(*costs));
	for (size_t i = 0; i < series->point_count; i++)
		costs[i] = (struct fit_point){(double)series->points[i].size,
		                              growth_point_cost(&series->points[i], cost)};
	return costs;
}

/* Where the probes cost more than the work, what is left after subtracting them is mostly error.
 * Every call also does some work, so the time with the probes left in is of the same class. */
static struct fit fit_times(const struct growth_series *series, enum growth_cost cost,
                            double call_cost_ns)
{
	size_t count = series->point_count;
	CLEANUP(free_cleanup) struct fit_point *times = growth_costs(series, cost);
	struct fit fit = fit_growth(times, count, FIT_NOISY);
	double work_ns = 0, probes_ns = 0;
	for (size_t i = 0; i < count; i++) {
		work_ns += times[i].cost;
		probes_ns += series->points[i].calls * call_cost_ns;
		times[i].cost += series->points[i].calls * call_cost_ns;
	}
	/* Up to twice the work, the probes leave enough of it to try first. */
	if (probes_ns <= (fit.growth == GROWTH_UNDECIDED ? 1 : 2) * work_ns)
		return fit;

	fit = fit_growth(times, count, FIT_NOISY);
	fit.with_probes = true;
	for (size_t i = 0; i < FIT_TERMS; i++)
		fit.coefficients[i] *= work_ns / (work_ns + probes_ns);
	return fit;
}

static struct fit fit_events(const struct growth_series *series, enum growth_cost cost,
                             const struct profile_counter *counter)
{
	CLEANUP(free_cleanup) struct fit_point *events = growth_costs(series, cost);
	double most = 0;
	for (size_t i = 0; i < series->point_count; i++)
		most = fmax(most, events[i].cost * (double)series->points[i].samples);
	if (!counter_is_exact(counter) && most < (double)FEWEST_SAMPLES * counter->step)
		return (struct fit){
		        .growth = GROWTH_UNDECIDED,
		        .reason = "too few samples of the event; try larger sizes or more calls"};
	if (most == 0)
		return (struct fit){.growth = GROWTH_UNDECIDED, .reason = "no call had any"};
	return fit_growth(events, series->point_count, FIT_NOISY);
}

static struct fit fit_calls(const struct growth_series *series)
{
	if (series->lacks_calls)
		return (struct fit){
		        .growth = GROWTH_UNDECIDED,
		        .reason = "some may have been only counted; record with --timed '*'"};
	CLEANUP(free_cleanup) struct fit_point *calls = growth_costs(series, GROWTH_CALLS);
	return fit_growth(calls, series->point_count, FIT_EXACT);
}

void growth_fit_series(struct growth_series *series, const struct growth_results *results,
                       double call_cost_ns)
{
	struct fit *fits = series->fits;
	fits[GROWTH_CALLS] = fit_calls(series);
	struct fit wall = fit_times(series, GROWTH_WALL_TIME, call_cost_ns);
	fits[GROWTH_CPU_TIME] = fit_times(series, GROWTH_CPU_TIME, call_cost_ns);
	fits[GROWTH_WALL_TIME] = fit_cross_check(&wall, &fits[GROWTH_CPU_TIME]);
	for (size_t i = 0; i < results->counter_count; i++)
		fits[GROWTH_EVENT + i] =
		        fit_events(series, GROWTH_EVENT + i, &results->counters[i]);
}
