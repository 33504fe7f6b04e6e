/* What the text views share: how figures are ranked, printed and marked. */
#pragma once
#include "analysis/query.h"
#include "report/functions.h"
#include "text/table.h"
#include "text/units.h"
#include "util/memory.h"

/* Time off the CPU is shown from one part in this many. */
#define OFF_CPU_MATTERS 20

/* By enum measure, as --sort takes them. Ends with NULL. */
extern const char *const measure_keys[];

/* Borrows everything but the labels. Use with CLEANUP(view_cleanup). */
struct view {
	const struct profile *profile;
	FILE *out;
	const char *const *patterns; /* Those of -f. */
	size_t pattern_count;
	enum measure sort;
	bool cpu_time;           /* Times leave out what was spent off the CPU. */
	size_t limit;            /* SIZE_MAX for none. */
	bool inclusive_counters; /* Their columns add the callees. */

	struct labels labels;
	unsigned marks_used;
	unsigned common_marks; /* Nearly every row would have them, so they are said once. */
};

/* Makes the labels, given how many columns the usual figures beside them take, and finds the common
 * marks. */
void view_set_labels(struct view *view, size_t figure_columns);
void view_cleanup(struct view *view);
/* What to ask an analysis for, so as to fill this view. */
struct query view_query(const struct view *view);

uint64_t view_exclusive_ns(const struct view *view, const struct profile_totals *totals);
uint64_t view_inclusive_ns(const struct view *view, const struct profile_totals *totals);
/* The 100% of every share. */
uint64_t view_total_ns(const struct view *view);
/* The figure that view->sort ranks by. */
uint64_t view_measure(const struct view *view, const struct profile_totals *totals);
/* Ranks by the counter with this name, unless that is NULL. Fails if the profile lacks it. */
bool view_sort_by_counter(struct view *view, const char *name, bool inclusive, struct error *err);
/* NULL unless a counter sorts. */
const struct profile_counter *view_sort_counter(const struct view *view);
/* "exclusive time", "calls" and so on. */
const char *view_measure_title(const struct view *view);
/* Whether there was enough waiting to deserve a column. Preemption alone is left to the header. */
bool view_shows_off_cpu(const struct view *view);
/* Whether -f lets the function through. */
bool view_selects(const struct view *view, uint32_t function);

/* The functions that -f lets through, in the order of view->sort. */
struct ranking view_rank_functions(const struct view *view);

/* A time of this function as a cell: marked if it is distorted, and "-" if it has none. */
void view_time_cell(struct view *view, struct table *table, uint32_t function, uint64_t ns);
void view_share_cell(struct view *view, struct table *table, uint32_t function, uint64_t ns);
/* A share of the exclusive or the inclusive time, and its margin if it rests on few samples. */
void view_share_columns(struct table *table);
void view_share_cells(struct view *view, struct table *table, uint32_t function,
                      const struct profile_totals *totals, enum measure measure);
/* The columns after the exclusive time: the time off the CPU where it matters, and the profile's
 * extra metrics and counters. */
void view_metric_columns(const struct view *view, struct table *table);
size_t view_metric_column_count(const struct view *view);
void view_metric_cells(const struct view *view, struct table *table,
                       const struct profile_totals *totals);
/* The same for unprobed code, whose events are not known. */
void view_unprobed_metric_cells(struct view *view, struct table *table,
                                const struct profile_totals *totals);
/* What to print after a function's label: " (only counted)" or the like, or "". */
const char *view_name_mark(struct view *view, uint32_t function);
/* A count that could not be proved gets a mark before it. */
const char *view_count_mark(struct view *view, bool exact);
/* The calls on a path, marked if they are an estimate. */
void view_path_calls_cell(struct view *view, struct table *table, uint64_t calls, bool estimated);
/* Ends a table that shows only view->limit of `count` rows. */
void view_note_left_out(const struct view *view, struct table *table, size_t count);
/* For the header: what the rows leave unsaid. */
void view_print_common_marks(const struct view *view);
/* Explains the marks that have been used, and how to be rid of them. */
void view_print_legend(const struct view *view);
