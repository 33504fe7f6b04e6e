/* How the events of --counters and their rates are shown, in tables and in JSON. */
#pragma once
#include "analysis/query.h"
#include "model/listener.h"
#include "text/json.h"
#include "text/table.h"
#include "text/units.h"

/* Tables leave out a rate whose divisor rests on fewer samples. */
#define RATIO_SAMPLES 10

/* Not a number where there is nothing to divide by. */
double ratio_of(const struct profile_ratio *ratio, const struct profile_totals *totals,
                bool inclusive);

/* Sets the measure to the own count of the event with this name, unless that is NULL. Fails if the
 * profile did not count it. */
bool measure_by_counter(const struct profile *profile, const char *name, enum measure *measure,
                        struct error *err);
/* In its unit, and marked if it is scaled. */
struct quantity counter_text(const struct profile_counter *counter, uint64_t amount);
/* An amount of the counter if there is one, and else a time. */
struct quantity weight_text(const struct profile_counter *counter, uint64_t amount);
/* What follows its name where amounts cannot be marked: " (scaled)" or "". */
const char *counter_scale_remark(const struct profile_counter *counter);
/* " (in steps of 23)" or the like, or "". Free it. */
char *counter_step_remark(const struct profile_counter *counter);

/* There is a column for each counter, and then one for each rate. */
size_t counter_column_count(const struct profile *profile);
const char *counter_column_title(const struct profile *profile, size_t column);
size_t counter_column_width(const struct profile *profile, size_t column);
/* "-" for a rate that rests on too few samples. */
struct quantity counter_column_text(const struct profile *profile, size_t column,
                                    const struct profile_totals *totals, bool inclusive);
/* Whether there is nothing to show, even with the callees. */
bool counter_column_is_empty(const struct profile *profile, size_t column,
                             const struct profile_totals *totals);

/* Adds them all. A narrow terminal keeps the one that sorts, or else the first. */
void counter_columns(const struct profile *profile, struct table *table, enum measure sort);
/* About how many characters they take. */
size_t counter_columns_width(const struct profile *profile);
void counter_cells(const struct profile *profile, struct table *table,
                   const struct profile_totals *totals, bool inclusive);
/* An amount within one call or a few, where a step matters: marked unless it is exact. */
struct quantity call_counter_text(const struct profile_counter *counter, uint64_t amount);
/* The same if there is a counter, and else a time. */
struct quantity call_weight_text(const struct profile_counter *counter, uint64_t amount);
/* The mean of such amounts, with decimals where it is small. */
struct quantity call_counter_mean_text(const struct profile_counter *counter, double mean);
/* "12 page-faults, ~1 cs" with the callees', or "" if `counts` is NULL. Free it. */
char *call_counts_text(const struct profile *profile, const struct call_counts *counts);
/* Names a plain number: `page-faults`, or `cycles (estimated)`. Free it. */
char *call_counter_key(const struct profile_counter *counter);
/* For counter_columns(), with the callees'. */
void call_counter_cells(const struct profile *profile, struct table *table,
                        const struct call_counts *counts);
/* These explain the mark, if a call's count would have it: of one counter, and of all. */
void print_call_counter_legend(FILE *out, const struct profile_counter *counter);
void print_call_counts_legend(FILE *out, const struct profile *profile);
/* The totals, how fine they are, and what they cost. Free it. */
char *counters_text(const struct profile *profile);

/* `counters` and `counter_ratios`. */
void json_counter_amounts(struct json *json, const struct profile *profile,
                          const struct profile_totals *totals);
/* The same for calls, if the profile has counters. */
void json_call_counts(struct json *json, const struct profile *profile, struct call_counts counts);
/* An amount for each counter, by its name, if the profile has any. */
void json_events(struct json *json, const char *key, const struct profile *profile,
                 const uint64_t amounts[MAX_COUNTERS]);
/* `counter_events` */
void json_counter_events(struct json *json, const struct profile *profile);
