#include "report/comparison.h"

#include <string.h>
#include <sys/param.h>

#include "report/counters.h"
#include "report/profile_json.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define FIGURE_COLUMNS 52

static const char *const side_names[] = {"old", "new"};

/* Largest change first, in either direction. */
static struct ranking rank_changes(const struct view *view, const struct comparison *comparison)
{
	struct ranking ranking = {0};
	for (uint32_t i = 0; i < comparison->functions.count; i++) {
		const struct compared *row = &comparison->functions.items[i];
		if (row->selected)
			*ARRAY_PUSH(ranking) = (struct ranked){
			        i, llabs(comparison_change(comparison, row, view->sort).amount),
			        row->identity.name};
	}
	ranking_sort(&ranking);
	return ranking;
}

static struct quantity format_ratio(const struct change *change)
{
	struct quantity ratio = {""};
	if (change->mean[SIDE_OLD])
		snprintf(ratio.text, sizeof(ratio.text), "%+.1f%%",
		         100.0 * (double)change->amount / (double)change->mean[SIDE_OLD]);
	return ratio;
}

static enum style change_style(const struct change *change)
{
	if (change->noise || !change->amount)
		return STYLE_DIM;
	return change->amount > 0 ? STYLE_BAD : STYLE_GOOD;
}

static struct quantity format_counter_change(const struct profile_counter *counter, int64_t amount)
{
	return profile_counter_unit(counter) == UNIT_NANOSECONDS ? format_duration_change(amount)
	                                                         : format_count_change(amount);
}

static void print_counter_total(FILE *out, const struct comparison *comparison, size_t index)
{
	const struct profile_counter *counter = &comparison->counters[index];
	struct change change =
	        comparison_change(comparison, &comparison->total, MEASURE_COUNTER + index);
	styled_paragraph(out, change_style(&change), "Total %s %s (%s%sfrom %s to %s%s)",
	                 counter->name, format_counter_change(counter, change.amount).text,
	                 format_ratio(&change).text, change.mean[SIDE_OLD] ? ", " : "",
	                 counter_text(counter, change.mean[SIDE_OLD]).text,
	                 counter_text(counter, change.mean[SIDE_NEW]).text,
	                 change.noise ? ", within noise" : "");
}

void print_comparison_totals(const struct view *view, const struct comparison *comparison)
{
	struct change time = comparison_change(comparison, &comparison->total, MEASURE_EXCLUSIVE);
	struct change calls = comparison_change(comparison, &comparison->total, MEASURE_CALLS);
	for (enum side side = 0; side < SIDES; side++) {
		size_t runs = comparison->runs[side].count;
		const struct compared_run *each = comparison->runs[side].items;
		CLEANUP(free_cleanup)
		char *paths = runs == 1
		                      ? xstrdup(each->path)
		                      : xasprintf("mean of %zu runs: %s%s%s", runs, each->path,
		                                  runs == 2 ? ", " : " ... ", each[runs - 1].path);
		styled_paragraph(view->out, STYLE_PLAIN, "%s: %s in %s calls; %s", side_names[side],
		                 format_duration(time.mean[side]).text,
		                 format_count(calls.mean[side]).text, paths);
	}
	styled_line(view->out, time.noise ? STYLE_BOLD : change_style(&time),
	            "Total %stime %s (%s%s), calls %s", view->cpu_time ? "CPU " : "",
	            format_duration_change(time.amount).text, format_ratio(&time).text,
	            time.noise ? ", within noise" : "", format_count_change(calls.amount).text);
	FOR_EACH_SHARED_COUNTER(i, comparison)
		print_counter_total(view->out, comparison, i);
	if (comparison->incomplete)
		styled_line(view->out, STYLE_BAD,
		            "Some runs are incomplete, so the changes may mislead");
	if (comparison->runs[SIDE_OLD].count + comparison->runs[SIDE_NEW].count == SIDES)
		styled_line(view->out, STYLE_DIM,
		            "One run a side cannot tell change from noise; see `instprof diff "
		            "--help`.");
}

/* The first four columns: of the counter that sorts, or else of a time. */
static void add_lead(const struct view *view, const struct comparison *comparison,
                     struct table *table, const struct compared *row)
{
	const struct profile_counter *counter =
	        view->sort >= MEASURE_COUNTER ? &comparison->counters[measure_counter(view->sort)]
	                                      : NULL;
	struct change change = comparison_change(
	        comparison, row, view->sort == MEASURE_CALLS ? MEASURE_EXCLUSIVE : view->sort);
	bool timeless = !counter && (row->counted[SIDE_OLD] || row->counted[SIDE_NEW]);
	struct quantity amount = counter ? format_counter_change(counter, change.amount)
	                                 : format_duration_change(change.amount);
	table_styled(table, change_style(&change), "%s",
	             timeless && !change.amount ? "-" : amount.text);
	if (!row->present[SIDE_OLD] || !row->present[SIDE_NEW])
		table_styled(table, STYLE_BOLD, "%s", row->present[SIDE_NEW] ? "new" : "gone");
	else
		table_styled(table, change_style(&change), "%s",
		             change.noise ? "noise"
		             : timeless   ? ""
		                          : format_ratio(&change).text);
	for (enum side side = 0; side < SIDES; side++)
		if (row->present[side] && counter)
			table_text(table, counter_text(counter, change.mean[side]).text);
		else if (row->present[side] && (change.mean[side] || !row->counted[side]))
			table_cell(table, "%s%s", row->distorted[side] ? "~" : "",
			           format_duration(change.mean[side]).text);
		else
			table_text(table, "-");
}

static void add_row(const struct view *view, const struct comparison *comparison,
                    struct table *table, const struct compared *row, const char *label)
{
	add_lead(view, comparison, table, row);
	struct change calls = comparison_change(comparison, row, MEASURE_CALLS);
	table_text(table, row->present[SIDE_NEW] ? format_count(calls.mean[SIDE_NEW]).text : "-");
	table_styled(table, change_style(&calls), "%s",
	             calls.amount ? format_count_change(calls.amount).text : "");
	FOR_EACH_SHARED_COUNTER(i, comparison) {
		struct change change = comparison_change(comparison, row, MEASURE_COUNTER + i);
		struct quantity amount =
		        format_counter_change(&comparison->counters[i], change.amount);
		if (view->sort != MEASURE_COUNTER + i)
			table_styled(table, change_style(&change), "%s",
			             change.amount ? amount.text : "");
	}
	bool counted = row->counted[SIDE_OLD] || row->counted[SIDE_NEW];
	table_cell(table, "%s%s", label, counted ? " (only counted)" : "");
}

static struct labels label_rows(const struct comparison *comparison, size_t width, size_t max_width)
{
	size_t count = comparison->functions.count;
	CLEANUP(free_cleanup) struct name_parts *parts = xcalloc(count, sizeof(*parts));
	for (size_t i = 0; i < count; i++)
		parts[i] = comparison->functions.items[i].identity;
	return (struct labels){short_names_near(parts, count, width, max_width), count};
}

struct table *comparison_table(const struct view *view, const struct comparison *comparison,
                               size_t name_columns)
{
	size_t columns = terminal_columns(view->out);
	size_t width = columns ? columns - MIN(columns, FIGURE_COLUMNS) : name_columns;
	CLEANUP(labels_cleanup) struct labels labels = label_rows(comparison, width, name_columns);
	CLEANUP(ranking_cleanup) struct ranking ranking = rank_changes(view, comparison);
	struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_RIGHT, "change", "by", "old");
	table_spare(table, 1);
	TABLE_COLUMNS(table, ALIGN_RIGHT, "new", "calls");
	table_spare(table, view->sort == MEASURE_CALLS ? 0 : 2);
	table_column(table, "+/- calls", ALIGN_RIGHT);
	FOR_EACH_SHARED_COUNTER(i, comparison) {
		if (view->sort == MEASURE_COUNTER + i)
			continue;
		CLEANUP(free_cleanup)
		char *title = xasprintf("+/- %s", comparison->counters[i].name);
		table_column(table, title, ALIGN_RIGHT);
		table_spare_last(table);
	}
	table_column(table, "name", ALIGN_LEFT);
	size_t missing[SIDES] = {0};
	bool distorted = false;
	for (size_t i = 0; i < ranking.count; i++) {
		const struct compared *row = &comparison->functions.items[ranking.items[i].id];
		if (i < view->limit) {
			add_row(view, comparison, table, row, labels.of[ranking.items[i].id]);
			distorted |= row->distorted[SIDE_OLD] || row->distorted[SIDE_NEW];
		}
		for (enum side side = 0; side < SIDES && i >= view->limit; side++)
			missing[side] += !row->present[side];
	}
	if (ranking.count > view->limit)
		table_note(table, STYLE_DIM,
		           "... %s smaller changes, %zu of them new and %zu gone (--limit 0 shows "
		           "all)",
		           format_count(ranking.count - view->limit).text, missing[SIDE_OLD],
		           missing[SIDE_NEW]);
	if (distorted && view->sort < MEASURE_COUNTER)
		table_note(table, STYLE_DIM,
		           "~ marks a time that was mostly probe cost, and is rough.");
	return table;
}

char *comparison_table_title(const struct view *view, const struct comparison *comparison)
{
	if (view->sort >= MEASURE_COUNTER)
		return xasprintf("Largest changes in each function's own %s",
		                 comparison->counters[measure_counter(view->sort)].name);
	return xasprintf("Largest changes in %s; %s", view_measure_title(view),
	                 view->sort == MEASURE_CALLS ? "times are exclusive"
	                                             : "faster is negative");
}

void print_comparison(const struct view *view, const struct comparison *comparison)
{
	print_comparison_totals(view, comparison);
	putc('\n', view->out);
	CLEANUP(free_cleanup) char *title = comparison_table_title(view, comparison);
	styled_line(view->out, STYLE_BOLD, "%s", title);
	CLEANUP(table_cleanup)
	struct table *table =
	        comparison_table(view, comparison, label_width(view->out, FIGURE_COLUMNS));
	table_print(table, view->out);
}

/* A side's amounts; for SIDES, their changes. */
static void json_counters(struct json *json, const struct comparison *comparison,
                          const struct compared *row, enum side side)
{
	if (!memchr(comparison->all_counted, true, sizeof(comparison->all_counted)))
		return;
	json_begin_object(json, "counters");
	FOR_EACH_SHARED_COUNTER(i, comparison) {
		json_begin_object(json, comparison->counters[i].name);
		for (int inclusive = 0; inclusive <= 1; inclusive++) {
			struct change change = comparison_change(
			        comparison, row,
			        (inclusive ? MEASURE_INCLUSIVE_COUNTER : MEASURE_COUNTER) + i);
			json_int(json, inclusive ? "inclusive" : "exclusive",
			         side == SIDES ? change.amount : (int64_t)change.mean[side]);
		}
		json_end_object(json);
	}
	json_end_object(json);
}

static void json_sides(struct json *json, const struct view *view,
                       const struct comparison *comparison, const struct compared *row)
{
	static const char *const keys[] = {[MEASURE_EXCLUSIVE] = "exclusive_ns",
	                                   [MEASURE_INCLUSIVE] = "inclusive_ns",
	                                   [MEASURE_CALLS] = "calls"};
	for (enum side side = 0; side < SIDES; side++) {
		if (!row->present[side]) {
			json_null(json, side_names[side]);
			continue;
		}
		json_begin_object(json, side_names[side]);
		for (enum measure measure = 0; measure < COUNT_OF(keys); measure++)
			json_uint(json, keys[measure],
			          comparison_change(comparison, row, measure).mean[side]);
		json_bool(json, "timed", !row->untimed[side]);
		json_bool(json, "distorted", row->distorted[side]);
		json_counters(json, comparison, row, side);
		json_end_object(json);
	}
	json_begin_object(json, "change");
	for (enum measure measure = 0; measure < COUNT_OF(keys); measure++)
		json_int(json, keys[measure], comparison_change(comparison, row, measure).amount);
	json_counters(json, comparison, row, SIDES);
	json_end_object(json);
	struct change change = comparison_change(comparison, row, view->sort);
	if (change.judged)
		json_bool(json, "within_noise", change.noise);
	else
		json_null(json, "within_noise");
}

void json_comparison(const struct view *view, const struct comparison *comparison, bool regressed)
{
	struct json json = {.out = view->out};
	json_begin_document(&json);
	json_bool(&json, "complete", !comparison->incomplete);
	json_warnings(&json, comparison->warnings.items, comparison->warnings.count);
	for (enum side side = 0; side < SIDES; side++) {
		json_begin_array(&json, side == SIDE_OLD ? "old_profiles" : "new_profiles");
		for (size_t i = 0; i < comparison->runs[side].count; i++)
			json_string(&json, NULL, comparison->runs[side].items[i].path);
		json_end_array(&json);
	}
	json_bool(&json, "regressed", regressed);
	json_begin_object(&json, "total");
	json_sides(&json, view, comparison, &comparison->total);
	json_end_object(&json);

	CLEANUP(ranking_cleanup) struct ranking ranking = rank_changes(view, comparison);
	json_begin_array(&json, "functions");
	for (size_t i = 0; i < MIN(ranking.count, view->limit); i++) {
		const struct compared *row = &comparison->functions.items[ranking.items[i].id];
		json_begin_object(&json, NULL);
		json_name_parts(&json, &row->identity);
		json_sides(&json, view, comparison, row);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

static struct quantity gated_figure(const struct gate *gate, uint64_t figure)
{
	return gate->measure == MEASURE_CALLS ? format_count(figure)
	                                      : weight_text(gate->counter, figure);
}

char *regression_text(const struct regressions *regressions, size_t index)
{
	const struct regression *found = &regressions->list.items[index];
	const struct gate *gate = &regressions->gate;
	const char *unit = gate->counter                    ? gate->counter->name
	                   : gate->measure == MEASURE_CALLS ? "calls"
	                                                    : "";
	const char *total = *unit ? "the total" : "the total time";
	return xasprintf("regression: %s went from %s to %s%s%s, more than %g%% up",
	                 found->function ? found->function->identity.name : total,
	                 gated_figure(gate, found->change.mean[SIDE_OLD]).text,
	                 gated_figure(gate, found->change.mean[SIDE_NEW]).text, *unit ? " " : "",
	                 unit, gate->percent);
}
