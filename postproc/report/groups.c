/* `report --by thread|process|module|file`: totals for each group, with its own functions. */
#include <sys/param.h>

#include "analysis/unprobed.h"
#include "report/overview.h"
#include "report/profile_json.h"
#include "report/report.h"
#include "util/cleanup.h"

const char *const grouping_keys[] = {"thread", "process", "module", "file", "rank", NULL};

static char *name_process(const struct profile_process *process)
{
	CLEANUP(free_cleanup) char *title = process_title(process);
	CLEANUP(free_cleanup) char *command = process_command_text(process);
	return xasprintf("%s %s", title, command);
}

static struct groups named_groups(const struct profile *profile, enum grouping grouping)
{
	struct groups groups = make_groups(profile, grouping);
	for (size_t i = 0; i < groups.count; i++) {
		if (grouping == GROUP_BY_PROCESS)
			groups.items[i].name = name_process(&profile->processes[i]);
		else if (grouping == GROUP_BY_THREAD)
			groups.items[i].name = xasprintf("%d %s", profile->threads[i].tid,
			                                 profile->threads[i].name);
	}
	return groups;
}

/* NULL for an id of rank_members() that is a function's. */
static const struct unprobed_member *unprobed_member(const struct group *group, uint32_t id)
{
	return id < group->members.count ? NULL : &group->unprobed.items[id - group->members.count];
}

/* The ids count the members, and then the unprobed code. */
static struct ranking rank_members(const struct view *view, const struct group *group)
{
	struct ranking ranking = {0};
	for (uint32_t i = 0; i < group->members.count; i++) {
		const struct profile_thread_function *member = &group->members.items[i];
		if (view_selects(view, member->function))
			*ARRAY_PUSH(ranking) =
			        (struct ranked){i, view_measure(view, &member->totals),
			                        view->profile->functions[member->function].name};
	}
	for (uint32_t i = 0; i < group->unprobed.count; i++) {
		const struct unprobed_member *member = &group->unprobed.items[i];
		if (!view->pattern_count ||
		    unprobed_matches(member->code, view->patterns, view->pattern_count))
			*ARRAY_PUSH(ranking) = (struct ranked){group->members.count + i,
			                                       view_measure(view, &member->totals),
			                                       member->code->name};
	}
	ranking_sort(&ranking);
	return ranking;
}

/* Leaves out the groups in which -f selects nothing. */
static struct ranking rank_groups(const struct view *view, const struct groups *groups)
{
	struct ranking ranking = {0};
	for (uint32_t i = 0; i < groups->count; i++) {
		const struct group *group = &groups->items[i];
		CLEANUP(ranking_cleanup) struct ranking members = rank_members(view, group);
		if (members.count)
			*ARRAY_PUSH(ranking) =
			        (struct ranked){i, view_measure(view, &group->totals), group->name};
	}
	ranking_sort(&ranking);
	return ranking;
}

static void add_member(struct view *view, struct table *table,
                       const struct profile_thread_function *member)
{
	uint32_t id = member->function;
	view_share_cells(view, table, id, &member->totals, MEASURE_EXCLUSIVE);
	view_time_cell(view, table, id, view_exclusive_ns(view, &member->totals));
	view_metric_cells(view, table, &member->totals);
	view_time_cell(view, table, id, view_inclusive_ns(view, &member->totals));
	table_text(table, format_count(member->totals.calls).text);
	table_cell(table, "    %s%s", view->labels.of[id], view_name_mark(view, id));
}

static void add_unprobed(struct view *view, struct table *table,
                         const struct unprobed_member *member)
{
	uint64_t ns = view_exclusive_ns(view, &member->totals);
	table_text(table, format_share(ns, view_total_ns(view)).text);
	table_skip(table, 1);
	table_text(table, format_duration(ns).text);
	view_unprobed_metric_cells(view, table, &member->totals);
	table_skip(table, 2);
	table_cell(table, "    %s", member->code->name);
}

static void add_group(struct view *view, struct table *table, const struct group *group,
                      size_t functions)
{
	uint64_t exclusive_ns = view_exclusive_ns(view, &group->totals);
	table_styled(table, STYLE_BOLD, "%s", format_share(exclusive_ns, view_total_ns(view)).text);
	table_skip(table, 1);
	table_styled(table, STYLE_BOLD, "%s", format_duration(exclusive_ns).text);
	if (group_is_unprobed(group))
		view_unprobed_metric_cells(view, table, &group->totals);
	else
		view_metric_cells(view, table, &group->totals);
	table_styled(table, STYLE_BOLD, "%s",
	             format_duration(view_inclusive_ns(view, &group->totals)).text);
	table_styled(table, STYLE_BOLD, "%s",
	             group_is_unprobed(group) ? "-" : format_count(group->totals.calls).text);
	table_styled(table, STYLE_BOLD, "%s", group->name);

	CLEANUP(ranking_cleanup) struct ranking members = rank_members(view, group);
	for (size_t i = 0; i < MIN(members.count, functions); i++) {
		const struct unprobed_member *unprobed =
		        unprobed_member(group, members.items[i].id);
		if (unprobed)
			add_unprobed(view, table, unprobed);
		else
			add_member(view, table, &group->members.items[members.items[i].id]);
	}
	if (members.count > functions) {
		table_skip(table, 5 + view_metric_column_count(view));
		table_styled(table, STYLE_DIM, "    ... %s more",
		             format_count(members.count - functions).text);
	}
}

void print_groups(struct view *view, enum grouping grouping, size_t functions)
{
	CLEANUP(groups_cleanup) struct groups groups = named_groups(view->profile, grouping);
	CLEANUP(ranking_cleanup) struct ranking ranking = rank_groups(view, &groups);
	CLEANUP(table_cleanup) struct table *table = table_create();
	CLEANUP(free_cleanup) char *title = xasprintf("%s / function", grouping_keys[grouping]);
	view_share_columns(table);
	table_column(table, "exclusive", ALIGN_RIGHT);
	view_metric_columns(view, table);
	table_column(table, "inclusive", ALIGN_RIGHT);
	table_spare(table, view->sort != MEASURE_INCLUSIVE);
	table_column(table, "calls", ALIGN_RIGHT);
	table_column(table, title, ALIGN_LEFT);
	for (size_t i = 0; i < MIN(ranking.count, view->limit); i++)
		add_group(view, table, &groups.items[ranking.items[i].id], functions);
	view_note_left_out(view, table, ranking.count);
	styled_line(view->out, STYLE_BOLD, "Each %s, by %s", grouping_keys[grouping],
	            view_measure_title(view));
	table_print(table, view->out);
}

static void json_members(struct json *json, const struct view *view, const struct group *group)
{
	CLEANUP(ranking_cleanup) struct ranking members = rank_members(view, group);
	size_t count = MIN(members.count, view->limit);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < count; i++) {
		if (unprobed_member(group, members.items[i].id))
			continue;
		const struct profile_thread_function *member =
		        &group->members.items[members.items[i].id];
		json_begin_object(json, NULL);
		json_function(json, view->profile, member->function);
		json_totals(json, view->profile, &member->totals);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "unprobed");
	for (size_t i = 0; i < count; i++) {
		const struct unprobed_member *unprobed =
		        unprobed_member(group, members.items[i].id);
		if (!unprobed)
			continue;
		json_begin_object(json, NULL);
		json_string(json, "name", unprobed->code->name);
		json_uint(json, "self_ns", unprobed->code->self_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_groups(struct json *json, const struct view *view, enum grouping grouping)
{
	CLEANUP(groups_cleanup) struct groups groups = named_groups(view->profile, grouping);
	CLEANUP(ranking_cleanup) struct ranking ranking = rank_groups(view, &groups);
	json_begin_array(json, "groups");
	for (size_t i = 0; i < MIN(ranking.count, view->limit); i++) {
		const struct group *group = &groups.items[ranking.items[i].id];
		json_begin_object(json, NULL);
		json_string(json, "name", group->name);
		if (grouping == GROUP_BY_THREAD || grouping == GROUP_BY_PROCESS)
			json_uint(json, grouping_keys[grouping], ranking.items[i].id);
		json_totals(json, view->profile, &group->totals);
		json_bool(json, "probed", !group_is_unprobed(group));
		json_members(json, view, group);
		json_end_object(json);
	}
	json_end_array(json);
}
