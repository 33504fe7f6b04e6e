#include "cmd/by_value.h"

#include <string.h>

#include "analysis/where.h"
#include "cmd/load.h"
#include "report/overview.h"
#include "report/profile_json.h"
#include "report/report.h"
#include "report/values.h"
#include "util/cleanup.h"

enum {
	TEXT_GROUPS = 40
};

const char *by_value_name(const struct invocation *inv)
{
	const char *by = option_text(inv, "by", "");
	if (strncmp(by, "arg:", strlen("arg:")) == 0)
		return by + strlen("arg:");
	return strcmp(by, "result") == 0 ? by : NULL;
}

bool report_by_value(struct invocation *inv, struct error *err)
{
	if (!inv->functions.count) {
		fail_usage(err, "--by %s needs a function", option_text(inv, "by", ""));
		return fail_hint(err, "name one with -f");
	}
	CLEANUP(value_grouping_cleanup)
	struct value_grouping grouping = {.name = by_value_name(inv),
	                                  .selection = {.patterns = inv->functions.items,
	                                                .pattern_count = inv->functions.count},
	                                  .cpu_time = inv->cpu_time};
	struct replay_listener listener = value_grouping_listener(&grouping);
	CLEANUP(profile_cleanup) struct profile *profile = NULL;
	struct load_request request = {
	        .listener = &listener, .needs_events = true, .durations = DURATIONS_OF_NAMED};
	if (!command_load_with(inv, &request, &profile, err) ||
	    !command_require_functions(inv, profile, err) ||
	    !require_value(profile, inv->functions.items, inv->functions.count, grouping.name, err))
		return false;
	CLEANUP(view_cleanup) struct view view = command_view(inv, profile, TEXT_GROUPS);
	if (!view_sort_by_counter(&view, command_sort_event(inv), true, err))
		return false;
	value_grouping_finish(&grouping, option_given(inv, "sort") ? view.sort : MEASURE_NAME);
	if (!grouping.groups.count)
		return fail_without_values(profile, inv->functions.items, inv->functions.count,
		                           grouping.name, err);
	if (!inv->json) {
		print_header(&view);
		print_value_groups(&view, &grouping);
		return true;
	}
	struct json json = {.out = inv->out};
	json_begin_document(&json);
	json_profile_status(&json, profile);
	json_profile_totals(&json, profile);
	json_processes_and_threads(&json, profile);
	json_functions_and_edges(&json, &view);
	json_value_groups(&json, &view, &grouping);
	json_end_object(&json);
	return true;
}
