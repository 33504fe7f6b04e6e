#include "report/values.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "report/counters.h"
#include "text/safe.h"
#include "util/cleanup.h"

enum {
	FIGURE_COLUMNS = 56
};

char *call_caption(const struct call_values *values, const char *tag, size_t width)
{
	CLEANUP(free_cleanup) char *whole = values ? values_text(values, ALL_VALUES) : NULL;
	CLEANUP(free_cleanup) char *text = text_fit(whole ?: "", width);
	CLEANUP(free_cleanup) char *label = text_fit(tag ?: "", width);
	return tag ? xasprintf("%s \"%s\"", text, label) : TAKE(text);
}

static void json_value(struct json *json, const char *key, const struct value *value)
{
	if (value->enumerator || value->kind == VALUE_TEXT) {
		json_string(json, key, value->enumerator ?: value->text);
	} else if (value->kind == VALUE_STRUCT) {
		struct value_cursor members = value->members;
		json_begin_object(json, key);
		for (struct value member; value_next(&members, &member);)
			json_value(json, member.name, &member);
		json_end_object(json);
	} else if (value->kind == VALUE_POINTER) {
		CLEANUP(free_cleanup) char *address = xasprintf("0x%" PRIx64, value->bits);
		json_string(json, key, address);
	} else if (value->kind == VALUE_BOOL) {
		json_bool(json, key, value->bits);
	} else if (value->kind == VALUE_SIGNED) {
		json_int(json, key, (int64_t)value->bits);
	} else if (value->kind == VALUE_FLOAT) {
		json_exact_number(json, key, value->real, value_is_float(value));
	} else {
		json_optional_uint(json, key, value->kind == VALUE_UNSIGNED, value->bits);
	}
}

static void json_typed_value(struct json *json, const struct value *value)
{
	json_string(json, "type", value->type);
	json_value(json, "value", value);
	if (value->is_cut)
		json_bool(json, "cut", true);
	json_end_object(json);
}

void json_values(struct json *json, const struct call_values *values)
{
	struct value value;
	if (!values || values->recipe->flags & RECIPE_IS_UNDESCRIBED) {
		json_null(json, "arguments");
	} else {
		json_begin_array(json, "arguments");
		for (struct value_cursor cursor = values_arguments(values);
		     value_next(&cursor, &value);) {
			json_begin_object(json, NULL);
			json_string(json, "name", value.name);
			json_typed_value(json, &value);
		}
		json_end_array(json);
	}
	if (values && values_result(values, &value)) {
		json_begin_object(json, "result");
		json_typed_value(json, &value);
	} else {
		json_null(json, "result");
	}
}

void print_value_groups(const struct view *view, const struct value_grouping *grouping)
{
	const value_group_list *groups = &grouping->groups;
	uint64_t total_ns = 0;
	for (size_t i = 0; i < groups->count; i++)
		total_ns += groups->items[i].inclusive_ns;
	styled_line(view->out, STYLE_BOLD, "Calls by %s, with their %s%s", grouping->name,
	            grouping->cpu_time ? "inclusive CPU time" : "inclusive time",
	            view->profile->counter_count ? " and counts" : "");
	CLEANUP(table_cleanup) struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_RIGHT, "share", "time", "calls", "p50", "p99", "max");
	counter_columns(view->profile, table, view->sort);
	table_column(table, grouping->name, ALIGN_LEFT);
	size_t shown = MIN(groups->count, view->limit);
	for (const struct value_group *group = groups->items; group < groups->items + shown;
	     group++) {
		CLEANUP(free_cleanup)
		char *label = text_fit(
		        group->label,
		        label_width(view->out,
		                    FIGURE_COLUMNS + counter_columns_width(view->profile)));
		table_cell(table, "%s", format_share(group->inclusive_ns, total_ns).text);
		table_cell(table, "%s", format_duration(group->inclusive_ns).text);
		table_cell(table, "%s", format_count(group->calls).text);
		table_cell(table, "%s",
		           format_duration(histogram_percentile(&group->durations, 50)).text);
		table_cell(table, "%s",
		           format_duration(histogram_percentile(&group->durations, 99)).text);
		table_cell(table, "%s", format_duration(group->durations.max_ns).text);
		call_counter_cells(view->profile, table, &group->counts);
		table_cell(table, "%s", label);
	}
	table_print(table, view->out);
	if (shown < groups->count)
		styled_line(view->out, STYLE_DIM, "... %s more values (--limit 0 shows all)",
		            format_count(groups->count - shown).text);
	if (grouping->valueless_calls)
		styled_line(view->out, STYLE_DIM, "%s more calls have no %s.",
		            format_count(grouping->valueless_calls).text, grouping->name);
	print_call_counts_legend(view->out, view->profile);
}

void json_value_groups(struct json *json, const struct view *view,
                       const struct value_grouping *grouping)
{
	json_begin_array(json, "groups");
	for (size_t i = 0; i < MIN(grouping->groups.count, view->limit); i++) {
		const struct value_group *group = &grouping->groups.items[i];
		struct value value = {0};
		if (group->example)
			values_find(group->example, grouping->name, &value);
		json_begin_object(json, NULL);
		json_string(json, "name", group->label);
		json_value(json, "value", &value);
		json_exact_number(json, "low", group->is_numeric ? group->low : NAN,
		                  group->is_float);
		json_exact_number(json, "high", group->is_numeric ? group->high : NAN,
		                  group->is_float);
		json_uint(json, "calls", group->calls);
		json_uint(json, "inclusive_ns", group->inclusive_ns);
		json_uint(json, "exclusive_ns", group->exclusive_ns);
		json_call_counts(json, view->profile, group->counts);
		json_uint(json, "min_ns", group->durations.min_ns);
		json_uint(json, "p50_ns", histogram_percentile(&group->durations, 50));
		json_uint(json, "p90_ns", histogram_percentile(&group->durations, 90));
		json_uint(json, "p99_ns", histogram_percentile(&group->durations, 99));
		json_uint(json, "max_ns", group->durations.max_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_uint(json, "valueless_calls", grouping->valueless_calls);
}
