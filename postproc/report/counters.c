#include "report/counters.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "text/safe.h"
#include "util/cleanup.h"

#define LEAST_WIDTH 7
#define GAP_WIDTH 2
#define SAMPLE_COST_NS 2000
/* From one part in this many of the CPU time. */
#define SLOWDOWN_MATTERS 20

static uint64_t amount_of(const struct profile_totals *totals, uint32_t counter, bool inclusive)
{
	return inclusive ? totals->counters[counter].inclusive
	                 : totals->counters[counter].exclusive;
}

double ratio_of(const struct profile_ratio *ratio, const struct profile_totals *totals,
                bool inclusive)
{
	uint64_t whole = amount_of(totals, ratio->whole, inclusive);
	return whole ? (double)amount_of(totals, ratio->part, inclusive) / (double)whole : NAN;
}

static struct quantity format_amount(const struct profile_counter *counter, uint64_t amount)
{
	return profile_counter_unit(counter) == UNIT_NANOSECONDS ? format_duration(amount)
	                                                         : format_count(amount);
}

static const char *scale_mark(const struct profile_counter *counter)
{
	return counter->running_share < 1 ? "~" : "";
}

const char *counter_scale_remark(const struct profile_counter *counter)
{
	return *scale_mark(counter) ? " (scaled)" : "";
}

char *counter_step_remark(const struct profile_counter *counter)
{
	if (counter->step <= 1)
		return xstrdup("");
	return xasprintf(" (%sin steps of %s)",
	                 counter_table[counter->event].period == 1 ? "bursts " : "",
	                 format_amount(counter, counter->step).text);
}

size_t counter_column_count(const struct profile *profile)
{
	return profile->counter_count + profile->ratio_count;
}

const char *counter_column_title(const struct profile *profile, size_t column)
{
	return column < profile->counter_count
	               ? profile->counters[column].name
	               : profile->ratios[column - profile->counter_count].row->title;
}

static struct quantity marked_amount(const char *mark, const struct profile_counter *counter,
                                     uint64_t amount)
{
	struct quantity marked;
	snprintf(marked.text, sizeof(marked.text), "%s%.30s", mark,
	         format_amount(counter, amount).text);
	return marked;
}

struct quantity counter_text(const struct profile_counter *counter, uint64_t amount)
{
	return marked_amount(scale_mark(counter), counter, amount);
}

struct quantity weight_text(const struct profile_counter *counter, uint64_t amount)
{
	return counter ? counter_text(counter, amount) : format_duration(amount);
}

struct quantity counter_column_text(const struct profile *profile, size_t column,
                                    const struct profile_totals *totals, bool inclusive)
{
	if (column < profile->counter_count)
		return counter_text(&profile->counters[column],
		                    amount_of(totals, column, inclusive));
	const struct profile_ratio *ratio = &profile->ratios[column - profile->counter_count];
	const struct profile_counter *part = &profile->counters[ratio->part],
	                             *whole = &profile->counters[ratio->whole];
	struct quantity rate = {"-"};
	if (amount_of(totals, ratio->whole, inclusive) < (uint64_t)RATIO_SAMPLES * whole->step)
		return rate;
	const char *mark = scale_mark(part->running_share < 1 ? part : whole);
	double value = ratio_of(ratio, totals, inclusive);
	if (ratio->row->is_share)
		snprintf(rate.text, sizeof(rate.text), "%s%.1f%%", mark, 100 * value);
	else
		snprintf(rate.text, sizeof(rate.text), "%s%.2f", mark, value);
	return rate;
}

bool counter_column_is_empty(const struct profile *profile, size_t column,
                             const struct profile_totals *totals)
{
	return column < profile->counter_count
	               ? !totals->counters[column].inclusive
	               : *counter_column_text(profile, column, totals, true).text == '-';
}

size_t counter_column_width(const struct profile *profile, size_t column)
{
	struct quantity total = counter_column_text(profile, column, &profile->totals, false);
	size_t width = MAX(strlen(total.text), LEAST_WIDTH);
	return MAX(strlen(counter_column_title(profile, column)), width);
}

void counter_columns(const struct profile *profile, struct table *table, enum measure sort)
{
	size_t kept = sort >= MEASURE_COUNTER ? measure_counter(sort) : 0;
	for (size_t i = 0; i < counter_column_count(profile); i++) {
		table_column(table, counter_column_title(profile, i), ALIGN_RIGHT);
		if (i != kept)
			table_spare_last(table);
	}
}

size_t counter_columns_width(const struct profile *profile)
{
	size_t width = 0;
	for (size_t i = 0; i < counter_column_count(profile); i++)
		width += counter_column_width(profile, i) + GAP_WIDTH;
	return width;
}

void counter_cells(const struct profile *profile, struct table *table,
                   const struct profile_totals *totals, bool inclusive)
{
	for (size_t i = 0; i < counter_column_count(profile); i++) {
		struct quantity figure = counter_column_text(profile, i, totals, inclusive);
		table_styled(table, *figure.text == '-' ? STYLE_DIM : STYLE_PLAIN, "%s",
		             figure.text);
	}
}

bool measure_by_counter(const struct profile *profile, const char *name, enum measure *measure,
                        struct error *err)
{
	if (!name)
		return true;
	uint32_t found = profile_find_counter(profile, counter_find(name));
	if (found == PROFILE_NONE) {
		fail(err, "%s was recorded without counting %s", profile->path, name);
		return fail_hint(err, "record with --counters %s", name);
	}
	*measure = MEASURE_COUNTER + found;
	return true;
}

static const char *estimate_mark(const struct profile_counter *counter)
{
	return counter_is_exact(counter) ? "" : "~";
}

struct quantity call_counter_text(const struct profile_counter *counter, uint64_t amount)
{
	return marked_amount(estimate_mark(counter), counter, amount);
}

struct quantity call_counter_mean_text(const struct profile_counter *counter, double mean)
{
	if (mean >= 10 || profile_counter_unit(counter) != UNIT_COUNT)
		return call_counter_text(counter, (uint64_t)fmin(round(mean), 0x1p63));
	struct quantity small;
	snprintf(small.text, sizeof(small.text), "%s%.2g", estimate_mark(counter), mean);
	return small;
}

struct quantity call_weight_text(const struct profile_counter *counter, uint64_t amount)
{
	return counter ? call_counter_text(counter, amount) : format_duration(amount);
}

char *call_counts_text(const struct profile *profile, const struct call_counts *counts)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	const char *separator = "";
	for (size_t i = 0; counts && i < profile->counter_count; i++) {
		if (!counts->of[i].inclusive)
			continue;
		fprintf(out, "%s%s %s", separator,
		        call_counter_text(&profile->counters[i], counts->of[i].inclusive).text,
		        profile->counters[i].name);
		separator = ", ";
	}
	return text_builder_finish(&builder);
}

char *call_counter_key(const struct profile_counter *counter)
{
	return xasprintf("%s%s", counter_table[counter->event].name,
	                 counter_is_exact(counter) ? "" : " (estimated)");
}

static struct profile_totals totals_of(const struct call_counts *counts)
{
	struct profile_totals totals = {0};
	memcpy(totals.counters, counts->of, sizeof(totals.counters));
	return totals;
}

void call_counter_cells(const struct profile *profile, struct table *table,
                        const struct call_counts *counts)
{
	struct profile_totals totals = totals_of(counts);
	for (size_t i = 0; i < profile->counter_count; i++)
		table_text(table,
		           call_counter_text(&profile->counters[i], counts->of[i].inclusive).text);
	for (size_t i = profile->counter_count; i < counter_column_count(profile); i++)
		table_text(table, counter_column_text(profile, i, &totals, true).text);
}

void print_call_counter_legend(FILE *out, const struct profile_counter *counter)
{
	if (counter_is_exact(counter))
		return;
	CLEANUP(free_cleanup) char *step = counter_step_remark(counter);
	styled_paragraph(out, STYLE_DIM,
	                 "~ marks an estimate of %s%s%s: a call may have had more or "
	                 "fewer, even where it shows none.",
	                 counter->name, counter_scale_remark(counter), step);
}

void print_call_counts_legend(FILE *out, const struct profile *profile)
{
	for (size_t i = 0; i < profile->counter_count; i++)
		print_call_counter_legend(out, &profile->counters[i]);
}

/* The kernel takes each sample on the program's thread, where no calibration of ours sees it. */
static bool has_slowed_program(const struct profile *profile)
{
	uint64_t samples = 0;
	for (size_t i = 0; i < profile->counter_count; i++)
		samples += profile->totals.counters[i].exclusive /
		           counter_table[profile->counters[i].event].period;
	return samples > profile->measured_cpu_ns / SLOWDOWN_MATTERS / SAMPLE_COST_NS;
}

char *counters_text(const struct profile *profile)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t i = 0; i < profile->counter_count; i++) {
		const struct profile_counter *counter = &profile->counters[i];
		CLEANUP(free_cleanup) char *step = counter_step_remark(counter);
		fprintf(out, "%s%s %s%s", i ? ", " : "Counters: ",
		        counter_text(counter, profile->totals.counters[i].exclusive).text,
		        counter->name, step);
	}
	fputc('.', out);
	if (has_slowed_program(profile))
		fputs(" Counting adds about 2 us for each event to the times.", out);
	return text_builder_finish(&builder);
}

void json_counter_amounts(struct json *json, const struct profile *profile,
                          const struct profile_totals *totals)
{
	json_begin_object(json, "counters");
	for (size_t i = 0; i < profile->counter_count; i++) {
		json_begin_object(json, profile->counters[i].name);
		json_uint(json, "exclusive", totals->counters[i].exclusive);
		json_uint(json, "inclusive", totals->counters[i].inclusive);
		json_end_object(json);
	}
	json_end_object(json);
	if (!profile->ratio_count)
		return;
	json_begin_object(json, "counter_ratios");
	for (size_t i = 0; i < profile->ratio_count; i++) {
		json_begin_object(json, profile->ratios[i].row->key);
		json_double(json, "exclusive", ratio_of(&profile->ratios[i], totals, false));
		json_double(json, "inclusive", ratio_of(&profile->ratios[i], totals, true));
		json_end_object(json);
	}
	json_end_object(json);
}

void json_call_counts(struct json *json, const struct profile *profile, struct call_counts counts)
{
	if (!profile->counter_count)
		return;
	struct profile_totals totals = totals_of(&counts);
	json_counter_amounts(json, profile, &totals);
}

void json_events(struct json *json, const char *key, const struct profile *profile,
                 const uint64_t amounts[MAX_COUNTERS])
{
	if (!profile->counter_count)
		return;
	json_begin_object(json, key);
	for (size_t i = 0; i < profile->counter_count; i++)
		json_uint(json, profile->counters[i].name, amounts[i]);
	json_end_object(json);
}

void json_counter_events(struct json *json, const struct profile *profile)
{
	json_begin_array(json, "counter_events");
	for (size_t i = 0; i < profile->counter_count; i++) {
		const struct profile_counter *counter = &profile->counters[i];
		json_begin_object(json, NULL);
		json_string(json, "name", counter->name);
		json_uint(json, "step", counter->step);
		json_bool(json, "exact", counter_is_exact(counter));
		json_bool(json, "scaled", counter->running_share < 1);
		json_double(json, "running_share", counter->running_share);
		json_bool(json, "user_only", counter->flags & COUNTER_USER_ONLY);
		json_bool(json, "stacks", !(counter->flags & COUNTER_FROM_SWITCHES));
		json_end_object(json);
	}
	json_end_array(json);
}
