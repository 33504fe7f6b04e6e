#include "report/growth.h"

#include <string.h>
#include <sys/param.h>

#include "report/counters.h"
#include "report/plot.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define CALLS_TITLE "calls inside"

struct shown_cost growth_shown_cost(const struct view *view, const struct growth_results *results)
{
	const struct profile_counter *wanted = view_sort_counter(view);
	for (size_t i = 0; wanted && i < results->counter_count; i++) {
		if (results->counters[i].event == wanted->event)
			return (struct shown_cost){GROWTH_EVENT + i, wanted->name,
			                           &results->counters[i]};
	}
	return view->cpu_time ? (struct shown_cost){GROWTH_CPU_TIME, "CPU time", NULL}
	                      : (struct shown_cost){GROWTH_WALL_TIME, "time", NULL};
}

static void print_fit(FILE *out, int width, const char *what, const struct fit *fit)
{
	text_printf(out, "  %-*s  ", width, what);
	if (fit->growth == GROWTH_UNDECIDED) {
		styled_line(out, STYLE_WARN, "the data cannot decide: %s", fit->reason);
		return;
	}
	styled_printf(out, STYLE_BOLD, "%s", growth_class_name(fit->growth));
	if (fit->growth == GROWTH_EXPONENTIAL)
		text_printf(out, ", with c about %.3g", fit->base);
	text_printf(out, " (fits within %.1f%%", 100 * fit->error);
	if (fit->smallest_size > 0)
		text_printf(out, ", from size %.0f up", fit->smallest_size);
	text_line(out, "%s)", fit->with_probes ? ", with the probes' cost left in" : "");
}

/* Spreads the rows that are shown over the whole range of sizes. */
static void print_points(const struct view *view, const struct growth_series *series,
                         struct shown_cost shown)
{
	CLEANUP(table_cleanup) struct table *table = table_create();
	table_column(table, "size", ALIGN_RIGHT);
	table_column(table, "samples", ALIGN_RIGHT);
	if (!series->lacks_calls)
		table_column(table, CALLS_TITLE, ALIGN_RIGHT);
	table_column(table, shown.title, ALIGN_RIGHT);
	size_t count = series->point_count, rows = MIN(count, view->limit);
	for (size_t row = 0; row < rows; row++) {
		size_t index = rows > 1 ? row * (count - 1) / (rows - 1) : count - 1;
		const struct growth_point *point = &series->points[index];
		table_text(table, format_count(point->size).text);
		table_text(table, format_count(point->samples).text);
		if (!series->lacks_calls)
			table_cell(table, "%s%s",
			           point->min_calls == point->max_calls ? "" : "mean ",
			           format_count((uint64_t)(point->calls + 0.5)).text);
		double cost = growth_point_cost(point, shown.cost);
		table_text(table, shown.counter ? call_counter_mean_text(shown.counter, cost).text
		                                : format_duration((uint64_t)cost).text);
	}
	if (rows < count)
		table_note(table, STYLE_DIM, "%zu more sizes; --limit 0 shows all", count - rows);
	table_print(table, view->out);
}

static void print_plot(FILE *out, const struct growth_series *series, enum growth_cost cost,
                       const char *title, enum metric_unit unit)
{
	CLEANUP(free_cleanup) struct fit_point *points = growth_costs(series, cost);
	fputc('\n', out);
	plot_print(out, points, series->point_count, &series->fits[cost], title, unit);
}

static void print_series(const struct view *view, const struct growth_series *series,
                         struct shown_cost shown)
{
	FILE *out = view->out;
	const struct fit *fits = series->fits;
	styled_printf(out, STYLE_NAME, "%s", series->signature);
	text_line(out, ": %s call%s of %s size%s", format_count(series->samples).text,
	          plural(series->samples), format_count(series->point_count).text,
	          plural(series->point_count));
	int width = (int)MAX(strlen(CALLS_TITLE), strlen(shown.title));
	if (!series->lacks_calls)
		print_fit(out, width, CALLS_TITLE, &fits[GROWTH_CALLS]);
	print_fit(out, width, shown.title, &fits[shown.cost]);
	if (shown.cost == GROWTH_WALL_TIME &&
	    fits[GROWTH_CPU_TIME].growth != fits[GROWTH_WALL_TIME].growth)
		print_fit(out, width, "CPU time", &fits[GROWTH_CPU_TIME]);
	fputc('\n', out);
	print_points(view, series, shown);
	if (series->point_count < 2)
		return;
	if (!series->lacks_calls && series->points[series->point_count - 1].max_calls)
		print_plot(out, series, GROWTH_CALLS, CALLS_TITLE, UNIT_COUNT);
	if (shown.counter)
		print_plot(out, series, shown.cost, shown.title,
		           profile_counter_unit(shown.counter));
	else
		print_plot(out, series, shown.cost, "time", UNIT_NANOSECONDS);
}

void print_growth(const struct view *view, const struct chosen_series *chosen,
                  struct shown_cost shown)
{
	for (size_t i = 0; i < chosen->list.count; i++) {
		if (i)
			fputc('\n', view->out);
		print_series(view, chosen->list.items[i], shown);
	}
	if (shown.counter)
		print_call_counter_legend(view->out, shown.counter);
	else if (view->profile->counter_count)
		styled_line(view->out, STYLE_DIM, "--sort %s shows how that counter grows.",
		            view->profile->counters->name);
}
