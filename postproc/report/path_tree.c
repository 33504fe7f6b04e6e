#include "report/path_tree.h"

#include <string.h>
#include <sys/param.h>

#include "report/profile_json.h"
#include "text/safe.h"
#include "util/cleanup.h"

/* Deeper rows show their depth as a number, as do those that would pass the terminal's edge. */
#define DEEPEST_INDENT 40

/* The pieces of the lines that tie a row to its parent. */
struct guides {
	size_t width;
	const char *through, *branch, *last_branch;
};

struct layout {
	const struct path_tree *tree;
	bool callers;
	bool both_times; /* Otherwise only the one that leads. */
	bool all_counters;
	const struct guides *guides;
	size_t room; /* For guides and names. */
};

/* goes_on says, by depth, whether the latest row there has a sibling to come. */
static char *row_prefix(const struct tree_row *row, const struct guides *guides,
                        const bool *goes_on, size_t room)
{
	size_t levels = row->depth - 1;
	CLEANUP(free_cleanup) char *number = xasprintf("[%u] ", row->depth);
	const char *end = !levels ? "" : row->last ? guides->last_branch : guides->branch;
	if (levels && (row->depth > DEEPEST_INDENT || levels * guides->width > room)) {
		end = number;
		levels = MIN(DEEPEST_INDENT, 1 + (room - MIN(room, strlen(end))) / guides->width);
	}
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t depth = 2; depth <= levels; depth++)
		fprintf(out, "%*s", (int)guides->width, goes_on[depth] ? guides->through : "");
	fputs(end, out);
	return text_builder_finish(&builder);
}

static void add_name(struct view *view, struct table *table, const struct layout *layout,
                     const struct tree_row *row, const bool *goes_on)
{
	enum style style = row->depth == 1 ? STYLE_BOLD : STYLE_PLAIN;
	CLEANUP(free_cleanup)
	char *name = xasprintf("%s%s%s", view->labels.of[row->function],
	                       view_name_mark(view, row->function), row->cut_much ? " ..." : "");
	size_t width = text_width(name), room = layout->room, columns = terminal_columns(view->out);
	CLEANUP(free_cleanup)
	char *prefix = row_prefix(row, layout->guides, goes_on, room - MIN(room, width));
	width += text_width(prefix);
	if (width <= room) {
		table_styled(table, style, "%s%s", prefix, name);
		return;
	}
	/* As in other tables, a name that is too wide goes to the end of the next line. */
	table_note(table, style, "%*s%s%s", (int)(columns - MIN(columns, width)), "", prefix, name);
}

static struct table *make_table(struct view *view, const struct layout *layout)
{
	bool has_inclusive = layout->both_times || view->sort == MEASURE_INCLUSIVE;
	bool has_exclusive = layout->both_times || view->sort != MEASURE_INCLUSIVE;
	struct table *table = table_create();
	view_share_columns(table);
	if (has_inclusive)
		table_column(table, "inclusive", ALIGN_RIGHT);
	if (has_exclusive)
		table_column(table, "exclusive", ALIGN_RIGHT);
	view_metric_columns(view, table);
	table_column(table, "calls", ALIGN_RIGHT);
	table_column(table,
	             layout->callers ? "function, then its callers" : "function, then its callees",
	             ALIGN_LEFT);

	bool goes_on[DEEPEST_INDENT + 1] = {0};
	uint32_t measured = 0; /* The function whose figures the row holds. */
	for (size_t i = 0; i < layout->tree->count; i++) {
		const struct tree_row *row = &layout->tree->items[i];
		if (!layout->callers || row->depth == 1)
			measured = row->function;
		view_share_cells(view, table, measured, &row->totals,
		                 view->sort == MEASURE_EXCLUSIVE ? MEASURE_EXCLUSIVE
		                                                 : MEASURE_INCLUSIVE);
		if (has_inclusive)
			view_time_cell(view, table, measured,
			               view_inclusive_ns(view, &row->totals));
		if (has_exclusive)
			view_time_cell(view, table, measured,
			               view_exclusive_ns(view, &row->totals));
		view_metric_cells(view, table, &row->totals);
		view_path_calls_cell(view, table, row->totals.calls, row->calls_estimated);
		add_name(view, table, layout, row, goes_on);
		if (row->depth <= DEEPEST_INDENT)
			goes_on[row->depth] = !row->last;
	}
	if (!layout->all_counters)
		table_leave_out_last_spares(table);
	return table;
}

/* Takes a copy of the view, so that the legend explains no mark of a layout that is not shown. */
static bool try_layout(struct view view, const struct layout *layout, size_t *room)
{
	CLEANUP(table_cleanup) struct table *table = make_table(&view, layout);
	*room = table_room_for_last_column(table, view.out);
	return table_fits(table, view.out);
}

/* On a narrow terminal the second time gives way, then further counters, then half of each indent.
 */
static struct layout choose_layout(const struct view *view, const struct path_tree *tree,
                                   bool callers)
{
	static const struct guides ascii[] = {{2, "| ", "|-", "`-"}, {1, "|", "+", "`"}};
	static const struct guides utf8[] = {{2, "│ ", "├─", "└─"}, {1, "│", "├", "└"}};
	struct layout layout = {.tree = tree,
	                        .callers = callers,
	                        .both_times = true,
	                        .all_counters = true,
	                        .guides = locale_is_utf8() ? utf8 : ascii,
	                        .room = SIZE_MAX};
	size_t room;
	if (!terminal_columns(view->out) || try_layout(*view, &layout, &room))
		return layout;
	layout.both_times = false;
	if (try_layout(*view, &layout, &room))
		return layout;
	layout.all_counters = false;
	if (try_layout(*view, &layout, &room))
		return layout;
	layout.guides++;
	layout.room = room;
	return layout;
}

void print_path_tree(struct view *view, const struct path_tree *tree, bool callers)
{
	struct layout layout = choose_layout(view, tree, callers);
	CLEANUP(table_cleanup) struct table *table = make_table(view, &layout);
	if (tree->cut)
		table_note(table, STYLE_DIM,
		           "Some paths are left out, most at the ... (-f NAME starts there; "
		           "--limit 0 shows more)");
	styled_line(view->out, STYLE_BOLD, "Call paths, %s, by %s",
	            callers ? "bottom-up" : "top-down", view_measure_title(view));
	table_print(table, view->out);
}

void json_path_tree(const struct view *view, const struct path_tree *tree, bool callers)
{
	struct json json = {.out = view->out};
	json_begin_document(&json);
	json_profile_status(&json, view->profile);
	json_bool(&json, "callers", callers);
	json_begin_array(&json, "nodes");
	for (size_t i = 0; i < tree->count; i++) {
		const struct tree_row *row = &tree->items[i];
		const struct profile_function *function = &view->profile->functions[row->function];
		json_begin_object(&json, NULL);
		json_optional_uint(&json, "parent", row->parent != PROFILE_NONE, row->parent);
		json_uint(&json, "depth", row->depth);
		json_function(&json, view->profile, row->function);
		json_string(&json, "kind", function_kind_name(function->kind));
		json_bool(&json, "timed", function->timed);
		json_totals(&json, view->profile, &row->totals);
		json_bool(&json, "calls_estimated", row->calls_estimated);
		json_bool(&json, "cut", row->cut);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
