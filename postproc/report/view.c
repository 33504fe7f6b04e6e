#include "report/view.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/activity.h"
#include "report/advice.h"
#include "report/counters.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define OFF_CPU_TRIFLE 100
/* A margin is shown from one part in this many of its figure. */
#define MARGIN_MATTERS 10
#define MARGIN_COLUMNS 6
#define METRIC_COLUMNS 9
/* A mark is common when three in four of the top rows have it, and they are not just a few. */
#define TOP_ROWS 20
#define FEW_ROWS 6

enum mark {
	MARK_DISTORTED = 1 << 0,
	MARK_COUNTED = 1 << 1,
	MARK_INEXACT = 1 << 2,
	MARK_MARGIN = 1 << 3,
	MARK_ESTIMATED_CALLS = 1 << 4,
	MARK_UNPROBED_EVENTS = 1 << 5,
};

const char *const measure_keys[] = {"exclusive", "inclusive", "calls", "mean",
                                    "off-cpu",   "name",      NULL};

static unsigned common_marks(const struct view *view)
{
	CLEANUP(ranking_cleanup) struct ranking ranking = view_rank_functions(view);
	size_t rows = MIN(ranking.count, TOP_ROWS);
	size_t distorted = 0;
	size_t counted = 0;
	for (size_t i = 0; i < rows; i++) {
		const struct profile_function *function =
		        &view->profile->functions[ranking.items[i].id];
		distorted += function->distorted;
		counted += !profile_has_time(view->profile, ranking.items[i].id);
	}
	if (rows <= FEW_ROWS)
		return 0;
	return (4 * distorted >= 3 * rows ? MARK_DISTORTED : 0) |
	       (4 * counted >= 3 * rows ? MARK_COUNTED : 0);
}

void view_print_common_marks(const struct view *view)
{
	if (view->profile->counter_count) {
		CLEANUP(free_cleanup) char *text = counters_text(view->profile);
		styled_paragraph(view->out, STYLE_PLAIN, "%s%s", text,
		                 view->inclusive_counters ? " A row's counts include its callees'."
		                                          : "");
	}
	if (view->common_marks & MARK_DISTORTED)
		styled_line(view->out, STYLE_WARN,
		            "Nearly all times below are rough: they were mostly probe cost");
	if (view->common_marks & MARK_COUNTED)
		styled_line(view->out, STYLE_WARN,
		            "Most functions below were only counted, and show - for a time");
}

void view_cleanup(struct view *view)
{
	labels_cleanup(&view->labels);
}

struct query view_query(const struct view *view)
{
	return (struct query){view->profile, view->patterns, view->pattern_count,
	                      view->sort,    view->cpu_time, view->limit};
}

uint64_t view_exclusive_ns(const struct view *view, const struct profile_totals *totals)
{
	return measure_of(totals, MEASURE_EXCLUSIVE, view->cpu_time);
}

uint64_t view_inclusive_ns(const struct view *view, const struct profile_totals *totals)
{
	return measure_of(totals, MEASURE_INCLUSIVE, view->cpu_time);
}

uint64_t view_total_ns(const struct view *view)
{
	return view_exclusive_ns(view, &view->profile->totals);
}

uint64_t view_measure(const struct view *view, const struct profile_totals *totals)
{
	return measure_of(totals, view->sort, view->cpu_time);
}

bool view_sort_by_counter(struct view *view, const char *name, bool inclusive, struct error *err)
{
	if (!measure_by_counter(view->profile, name, &view->sort, err))
		return false;
	if (name && inclusive)
		view->sort = measure_with_callees(view->sort);
	return true;
}

const struct profile_counter *view_sort_counter(const struct view *view)
{
	return measure_event(view->profile, view->sort);
}

const char *view_measure_title(const struct view *view)
{
	if (view_sort_counter(view))
		return view_sort_counter(view)->name;
	static const char *const titles[][2] = {
	        [MEASURE_EXCLUSIVE] = {"exclusive time", "exclusive CPU time"},
	        [MEASURE_INCLUSIVE] = {"inclusive time", "inclusive CPU time"},
	        [MEASURE_CALLS] = {"calls", "calls"},
	        [MEASURE_MEAN] = {"mean time", "mean CPU time"},
	        [MEASURE_OFF_CPU] = {"time off the CPU", "time off the CPU"},
	        [MEASURE_NAME] = {"name", "name"},
	};
	return titles[view->sort][view->cpu_time];
}

bool view_shows_off_cpu(const struct view *view)
{
	const struct profile_totals *totals = &view->profile->totals;
	return view->sort == MEASURE_OFF_CPU ||
	       (!view->cpu_time &&
	        waiting_of(totals) > totals->exclusive[METRIC_TIME] / OFF_CPU_MATTERS);
}

bool view_selects(const struct view *view, uint32_t function)
{
	struct query query = view_query(view);
	return query_selects(&query, function);
}

struct ranking view_rank_functions(const struct view *view)
{
	struct query query = view_query(view);
	return rank_functions(&query);
}

static void figure_cell(struct view *view, struct table *table, uint32_t function,
                        const char *figure, bool may_mark)
{
	const struct profile_function *shown = &view->profile->functions[function];
	if (!profile_has_time(view->profile, function) && shown->kind != FUNCTION_FOLDED) {
		view->marks_used |= MARK_COUNTED;
		table_styled(table, STYLE_DIM, "-");
	} else if (shown->distorted && may_mark) {
		view->marks_used |= MARK_DISTORTED;
		if (view->common_marks & MARK_DISTORTED)
			table_text(table, figure);
		else
			table_styled(table, STYLE_WARN, "~%s", figure);
	} else {
		table_text(table, figure);
	}
}

void view_time_cell(struct view *view, struct table *table, uint32_t function, uint64_t ns)
{
	/* A time that is far above the function's probe cost, as an inclusive one may be, holds. */
	const struct profile_function *shown = &view->profile->functions[function];
	bool may_mark = ns <= shown->totals.exclusive[METRIC_TIME] ||
	                shown->totals.inclusive[METRIC_TIME] / 2 <=
	                        shown->probe_ns + shown->totals.exclusive[METRIC_TIME];
	figure_cell(view, table, function, format_duration(ns).text, may_mark);
}

void view_share_cell(struct view *view, struct table *table, uint32_t function, uint64_t ns)
{
	figure_cell(view, table, function, format_share(ns, view_total_ns(view)).text, false);
}

void view_share_columns(struct table *table)
{
	/* Without a title, the margins' column takes no room until it is used. */
	TABLE_COLUMNS(table, ALIGN_RIGHT, "share", "");
}

void view_share_cells(struct view *view, struct table *table, uint32_t function,
                      const struct profile_totals *totals, enum measure measure)
{
	const struct profile_function *shown = &view->profile->functions[function];
	uint64_t ns = measure_of(totals, measure, view->cpu_time);
	view_share_cell(view, table, function, ns);
	bool sampled =
	        measure == MEASURE_INCLUSIVE ? shown->inclusive_sampled : shown->exclusive_sampled;
	uint64_t cpu_ns = measure_of(totals, measure, true);
	uint64_t margin_ns = !sampled         ? 0
	                     : view->cpu_time ? profile_cpu_margin_ns(view->profile, cpu_ns)
	                                      : profile_margin_ns(view->profile, cpu_ns);
	uint64_t whole_ns = view_total_ns(view);
	/* A margin that rounds to zero says nothing. */
	if (margin_ns <= ns / MARGIN_MATTERS || margin_ns < whole_ns / 2000 || !whole_ns) {
		table_text(table, "");
		return;
	}
	view->marks_used |= MARK_MARGIN;
	table_styled(table, STYLE_DIM, "±%.1f",
	             100.0 * (double)MIN(margin_ns, whole_ns) / (double)whole_ns);
}

/* Only where the time off the CPU is of both kinds; otherwise the header says which it is. */
static bool shows_preempted(const struct view *view)
{
	const struct profile_totals *totals = &view->profile->totals;
	return view_shows_off_cpu(view) && totals->exclusive[METRIC_PREEMPTED] >
	                                           totals->exclusive[METRIC_TIME] / OFF_CPU_MATTERS;
}

static const char *column_title(const struct view *view, enum metric metric)
{
	if (metric == METRIC_OFF_CPU)
		return view_shows_off_cpu(view) ? "off-CPU" : NULL;
	if (metric == METRIC_PREEMPTED)
		return shows_preempted(view) ? "preempted" : NULL;
	return view->profile->has_metric[metric] ? view->profile->metrics[metric].title : NULL;
}

void view_metric_columns(const struct view *view, struct table *table)
{
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
		if (!column_title(view, metric))
			continue;
		table_column(table, column_title(view, metric), ALIGN_RIGHT);
		/* One counter always stays, and needs the room. */
		table_spare(table, metric == METRIC_PREEMPTED && view->profile->counter_count);
	}
	counter_columns(view->profile, table, view->sort);
}

static size_t count_metric_columns(const struct view *view)
{
	size_t count = 0;
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++)
		count += column_title(view, metric) != NULL;
	return count;
}

size_t view_metric_column_count(const struct view *view)
{
	return count_metric_columns(view) + counter_column_count(view->profile);
}

void view_set_labels(struct view *view, size_t figure_columns)
{
	view->common_marks = common_marks(view);
	size_t optional_columns = METRIC_COLUMNS * count_metric_columns(view) +
	                          counter_columns_width(view->profile) +
	                          (profile_has_samples(view->profile) ? MARGIN_COLUMNS : 0);
	view->labels =
	        labels_for_output(view->profile, view->out, figure_columns + optional_columns);
}

static void add_metrics(const struct view *view, struct table *table,
                        const struct profile_totals *totals)
{
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
		if (!column_title(view, metric))
			continue;
		uint64_t amount = totals->exclusive[metric];
		/* A trifle is left out, so that the waits stand out. */
		if ((metric == METRIC_OFF_CPU || metric == METRIC_PREEMPTED) &&
		    amount <= totals->exclusive[METRIC_TIME] / OFF_CPU_TRIFLE)
			table_text(table, "");
		else if (view->profile->metrics[metric].unit == UNIT_NANOSECONDS)
			table_text(table, format_duration(amount).text);
		else
			table_text(table, format_count(amount).text);
	}
}

void view_metric_cells(const struct view *view, struct table *table,
                       const struct profile_totals *totals)
{
	add_metrics(view, table, totals);
	counter_cells(view->profile, table, totals, view->inclusive_counters);
}

void view_unprobed_metric_cells(struct view *view, struct table *table,
                                const struct profile_totals *totals)
{
	add_metrics(view, table, totals);
	for (size_t i = 0; i < counter_column_count(view->profile); i++) {
		view->marks_used |= MARK_UNPROBED_EVENTS;
		table_styled(table, STYLE_DIM, "-");
	}
}

const char *view_name_mark(struct view *view, uint32_t function)
{
	const struct profile_function *shown = &view->profile->functions[function];
	if (shown->kind == FUNCTION_FOLDED || (shown->timed && !shown->untimed_calls) ||
	    profile_has_samples(view->profile))
		return "";
	view->marks_used |= MARK_COUNTED;
	if (shown->timed)
		return " (partly counted)";
	return view->common_marks & MARK_COUNTED ? "" : " (only counted)";
}

const char *view_count_mark(struct view *view, bool exact)
{
	view->marks_used |= exact ? 0 : MARK_INEXACT;
	return exact ? "" : "?";
}

void view_path_calls_cell(struct view *view, struct table *table, uint64_t calls, bool estimated)
{
	view->marks_used |= estimated ? MARK_ESTIMATED_CALLS : 0;
	table_cell(table, "%s%s", estimated ? "~" : "", format_count(calls).text);
}

void view_note_left_out(const struct view *view, struct table *table, size_t count)
{
	if (count > view->limit)
		table_note(table, STYLE_DIM, "... %s more (--limit 0 shows all)",
		           format_count(count - view->limit).text);
}

void view_print_legend(const struct view *view)
{
	if (view->marks_used)
		putc('\n', view->out);
	if (view->marks_used & MARK_COUNTED)
		styled_line(view->out, STYLE_DIM,
		            "Counted calls (--lean) were not timed: their time is in the nearest "
		            "timed caller.");
	if (view->marks_used & MARK_MARGIN)
		styled_paragraph(view->out, STYLE_DIM,
		                 "± is the margin (95%%) of a share that rests on few samples; a "
		                 "longer run narrows it.");
	if (view->marks_used & MARK_INEXACT)
		styled_line(view->out, STYLE_DIM,
		            "? marks calls that may have passed through a function that was only "
		            "counted.");
	if (view->marks_used & MARK_ESTIMATED_CALLS)
		styled_line(view->out, STYLE_DIM,
		            "~ before calls marks a path's estimated part of an exact total.");
	if (view->marks_used & MARK_UNPROBED_EVENTS)
		styled_line(
		        view->out, STYLE_DIM,
		        "Events in code without probes (-) count for the functions that call it.");
	if (view->marks_used & MARK_DISTORTED)
		print_distortion_advice(view->out, view->profile,
		                        !(view->common_marks & MARK_DISTORTED));
}
