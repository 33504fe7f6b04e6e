#include "report/annotation.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/remarks.h"
#include "report/counters.h"
#include "report/overview.h"
#include "report/profile_json.h"
#include "report/source.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define TAB_COLUMNS 8
#define LONGEST_LINE 200
#define LONGEST_NAME 60
#define FIGURE_CELLS 5

struct annotated_file {
	const struct remark *remarks; /* By line. */
	size_t count;
	char *path; /* After --source-map. */
	struct source source;
	bool found, newer;
};

struct annotations {
	struct remarks remarks;
	ARRAY(struct annotated_file) files;
	struct ranking order; /* Of the files. */
};

static void annotations_cleanup(struct annotations *annotations)
{
	for (size_t i = 0; i < annotations->files.count; i++)
		free(annotations->files.items[i].path);
	free(annotations->files.items);
	remarks_cleanup(&annotations->remarks);
	ranking_cleanup(&annotations->order);
}

/* Samples at a line that is lighter than one part in this many of all are left to the JSON, unless
 * the user has chosen its function or its file. */
#define LIGHT_LINE 200

static void drop_light_lines(const struct view *view, bool keeps_light, struct remarks *remarks)
{
	size_t kept = 0;
	for (size_t i = 0; i < remarks->list.count; i++) {
		const struct remark *remark = &remarks->list.items[i];
		const char *home = view->profile->functions[remark->function].file;
		uint64_t weight = code_weight(&remark->sampled, view->sort);
		bool has_any = view_sort_counter(view) ? weight : remark->sampled.samples;
		bool is_chosen = keeps_light ||
		                 (view->pattern_count && home && strcmp(home, remark->file) == 0);
		if (!remark_is_sampled(remark) ||
		    (has_any && (is_chosen || weight >= remarks->placed / LIGHT_LINE)))
			remarks->list.items[kept++] = *remark;
	}
	remarks->list.count = kept;
}

static void split_into_files(const struct view *view, const struct annotation_request *request,
                             struct annotations *annotations)
{
	struct annotated_file *file = NULL;
	struct ranked *rank = NULL;
	for (size_t i = 0; i < annotations->remarks.list.count; i++) {
		const struct remark *remark = &annotations->remarks.list.items[i];
		if (!file || strcmp(file->remarks->file, remark->file) != 0) {
			rank = ARRAY_PUSH(annotations->order);
			*rank = (struct ranked){annotations->files.count, 0, remark->file};
			file = ARRAY_PUSH(annotations->files);
			file->remarks = remark;
			file->path = source_map_apply(request->source_map,
			                              request->source_map_count, remark->file);
		}
		file->count++;
		if (remark->kind == REMARK_DEFINITION)
			rank->value += view_measure(view, &remark->totals);
	}
	ranking_sort(&annotations->order);
}

static void read_file(const struct profile *profile, struct annotated_file *file)
{
	struct error err;
	file->found = source_read(file->path, &file->source, &err);
	if (!file->found) {
		print_warning("%s; if it has moved, use --source-map OLD=NEW", err.message);
		return;
	}
	for (size_t i = 0; i < file->count && !file->newer; i++) {
		uint32_t module = profile->functions[file->remarks[i].function].module;
		file->newer = file->remarks[i].kind != REMARK_CALL &&
		              module < profile->module_count &&
		              source_is_newer(&file->source, profile->modules[module].mtime);
		if (file->newer)
			print_warning("%s is newer than %s, so the figures may stand beside the "
			              "wrong lines",
			              file->path, profile->modules[module].name);
	}
}

static void add_source(struct table *table, const struct annotated_file *file, size_t line,
                       enum style style, const char *mark)
{
	CLEANUP(free_cleanup)
	char *text =
	        source_line_shown(file->source.lines.items[line - 1], TAB_COLUMNS, LONGEST_LINE);
	table_styled(table, STYLE_DIM, "%zu", line);
	table_styled(table, style, "%s%s", text, mark);
}

static void add_plain_lines(struct table *table, const struct annotated_file *file, size_t first,
                            size_t end)
{
	for (size_t line = first; line < end; line++) {
		table_skip(table, FIGURE_CELLS);
		add_source(table, file, line, STYLE_PLAIN, "");
	}
}

/* The lines between two that have figures. `before` is 0 at the top; `after` is past the last
 * line at the bottom. */
static void add_gap(struct table *table, const struct annotated_file *file, size_t before,
                    size_t after, size_t context)
{
	size_t end = MIN(after, file->source.lines.count + 1);
	if (before + 1 >= end)
		return;
	size_t length = end - before - 1;
	size_t head = before ? MIN(context, length) : 0;
	size_t tail = after <= file->source.lines.count ? MIN(context, length) : 0;
	if (context == SIZE_MAX || head + tail + 1 >= length) {
		add_plain_lines(table, file, before + 1, end);
		return;
	}
	add_plain_lines(table, file, before + 1, before + 1 + head);
	table_skip(table, FIGURE_CELLS);
	table_styled(table, STYLE_DIM, "...");
	table_end_row(table);
	add_plain_lines(table, file, end - tail, end);
}

static void add_sampled(const struct view *view, struct table *table, const struct remark *remark)
{
	bool is_own = remark->kind == REMARK_OWN_TIME;
	uint64_t weight = code_weight(&remark->sampled, view->sort);
	uint64_t whole = view_sort_counter(view) ? view_measure(view, &view->profile->totals)
	                                         : view_total_ns(view);
	table_styled(table, is_own ? STYLE_PLAIN : STYLE_DIM, "%s",
	             weight_text(view_sort_counter(view), weight).text);
	table_styled(table, is_own ? STYLE_PLAIN : STYLE_DIM, "%s",
	             format_share(weight, whole).text);
}

static void add_totals(struct view *view, struct table *table, const struct remark *remark)
{
	bool is_partial = remark->kind == REMARK_CALL &&
	                  view->profile->functions[remark->function].untimed_calls;
	table_cell(table, "%s%s", is_partial ? ">=" : "", format_count(remark->totals.calls).text);
	if (remark->kind == REMARK_CALL)
		table_skip(table, 1);
	else
		view_time_cell(view, table, remark->function,
		               view_exclusive_ns(view, &remark->totals));
	view_time_cell(view, table, remark->function, view_inclusive_ns(view, &remark->totals));
}

/* Columns would leave the source no room, so a definition gets a row for each that it has. */
static void add_counters(const struct view *view, struct table *table, const struct remark *remark)
{
	const struct profile *profile = view->profile;
	for (size_t i = 0; i < counter_column_count(profile); i++) {
		if (counter_column_is_empty(profile, i, &remark->totals))
			continue;
		table_skip(table, 1);
		table_text(table, counter_column_text(profile, i, &remark->totals, false).text);
		table_text(table, counter_column_text(profile, i, &remark->totals, true).text);
		table_skip(table, FIGURE_CELLS - 2);
		table_styled(table, STYLE_NAME, "    # %s", counter_column_title(profile, i));
	}
}

static void add_named_row(struct view *view, struct table *table, const struct remark *remark,
                          bool with_line)
{
	if (remark_is_sampled(remark)) {
		table_skip(table, 3);
		add_sampled(view, table, remark);
	} else {
		add_totals(view, table, remark);
		table_skip(table, 2);
	}
	if (with_line)
		table_styled(table, STYLE_DIM, "%u", remark->line);
	else
		table_skip(table, 1);
	if (remark->kind == REMARK_OWN_TIME) {
		table_skip(table, 1);
	} else if (remark_is_sampled(remark)) {
		CLEANUP(free_cleanup) char *name = short_name(remark->callee, LONGEST_NAME);
		table_styled(table, STYLE_NAME, "    -> %s%s", name,
		             remark->kind == REMARK_INLINED ? " (inlined)" : "");
	} else {
		table_styled(
		        table, STYLE_NAME, "    %s %s%s", remark->kind == REMARK_CALL ? "->" : "=",
		        view->labels.of[remark->function], view_name_mark(view, remark->function));
	}
	if (remark->kind == REMARK_DEFINITION)
		add_counters(view, table, remark);
}

/* Its own time and a lone definition stand on the line itself. Anything else gets named rows below.
 */
static void add_line(struct view *view, struct table *table, const struct annotated_file *file,
                     const struct remark *remarks, size_t count)
{
	bool has_text = remarks->line <= file->source.lines.count;
	size_t used = 0;
	if (has_text) {
		size_t at = used = remarks->kind == REMARK_OWN_TIME;
		bool defines = at < count && remarks[at].kind == REMARK_DEFINITION;
		bool is_lone =
		        defines && (at + 1 == count || remarks[at + 1].kind != REMARK_DEFINITION);
		if (is_lone)
			add_totals(view, table, &remarks[used++]);
		else
			table_skip(table, 3);
		if (at)
			add_sampled(view, table, remarks);
		else
			table_skip(table, 2);
		add_source(table, file, remarks->line, defines ? STYLE_BOLD : STYLE_PLAIN,
		           is_lone ? view_name_mark(view, remarks[at].function) : "");
		if (is_lone)
			add_counters(view, table, &remarks[at]);
	}
	for (; used < count; used++)
		add_named_row(view, table, &remarks[used], !has_text);
}

/* The last line of a function that is defined among these remarks, or 0. */
static size_t end_of_definition(const struct annotated_file *file, size_t start, size_t end)
{
	for (const struct remark *at = file->remarks + start; at < file->remarks + end; at++)
		if (at->kind == REMARK_DEFINITION && at->line <= file->source.lines.count)
			return source_excerpt(&file->source, at->line - 1, file->source.lines.count)
			        .end;
	return 0;
}

static void print_file(struct view *view, const struct annotation_request *request,
                       const struct annotated_file *file)
{
	CLEANUP(table_cleanup) struct table *table = table_create();
	bool has_samples = profile_has_samples(view->profile) || view_sort_counter(view);
	TABLE_COLUMNS(table, ALIGN_RIGHT, "calls", "exclusive", "inclusive");
	table_spare(table, has_samples && !view->profile->counter_count);
	TABLE_COLUMNS(table, ALIGN_RIGHT, has_samples ? "on line" : "", has_samples ? "share" : "",
	              "line");
	table_column(table, "", ALIGN_LEFT);
	size_t context =
	        file->source.lines.count <= request->whole_file_lines ? SIZE_MAX : request->context;
	size_t previous = 0, whole_until = 0;
	for (size_t start = 0, end = 0;; start = end) {
		size_t line = start < file->count ? file->remarks[start].line : SIZE_MAX;
		if (whole_until > previous) {
			add_plain_lines(table, file, previous + 1, MIN(line, whole_until + 1));
			previous = MIN(line - 1, whole_until);
		}
		add_gap(table, file, previous, line, context);
		if (start == file->count)
			break;
		while (end < file->count && file->remarks[end].line == line)
			end++;
		add_line(view, table, file, file->remarks + start, end - start);
		if (request->whole_functions)
			whole_until = MAX(whole_until, end_of_definition(file, start, end));
		previous = line;
	}
	styled_line(view->out, STYLE_BOLD, "%s%s", file->path,
	            !file->found  ? " (not found)"
	            : file->newer ? " (newer than the binary)"
	                          : "");
	table_print(table, view->out);
}

static void json_text(struct json *json, const struct annotated_file *file, uint32_t line)
{
	json_string(json, "text",
	            line <= file->source.lines.count ? file->source.lines.items[line - 1] : NULL);
}

static void json_lines(struct json *json, const struct profile *profile,
                       const struct annotated_file *file)
{
	json_begin_array(json, "lines");
	for (size_t start = 0, end = 0; start < file->count; start = end) {
		uint32_t line = file->remarks[start].line;
		struct code_cost costs[REMARK_UNPROBED + 1] = {0};
		bool is_sampled = false;
		for (; end < file->count && file->remarks[end].line == line; end++) {
			const struct remark *remark = &file->remarks[end];
			code_cost_add(&costs[remark->kind], &remark->sampled);
			is_sampled |= remark_is_sampled(remark);
		}
		if (!is_sampled)
			continue;
		json_begin_object(json, NULL);
		json_uint(json, "line", line);
		json_uint(json, "self_ns", costs[REMARK_OWN_TIME].ns);
		json_uint(json, "samples", costs[REMARK_OWN_TIME].samples);
		json_uint(json, "inlined_ns", costs[REMARK_INLINED].ns);
		json_uint(json, "unprobed_ns", costs[REMARK_UNPROBED].ns);
		json_events(json, "events", profile, costs[REMARK_OWN_TIME].events);
		json_events(json, "inlined_events", profile, costs[REMARK_INLINED].events);
		json_text(json, file, line);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_file(struct json *json, const struct profile *profile,
                      const struct annotated_file *file)
{
	json_begin_object(json, NULL);
	json_string(json, "file", file->remarks->file);
	json_string(json, "path", file->path);
	json_bool(json, "found", file->found);
	json_bool(json, "newer", file->newer);
	for (int calls = 0; calls <= 1; calls++) {
		json_begin_array(json, calls ? "call_sites" : "functions");
		for (const struct remark *remark = file->remarks;
		     remark < file->remarks + file->count; remark++) {
			if (remark->kind != (calls ? REMARK_CALL : REMARK_DEFINITION))
				continue;
			json_begin_object(json, NULL);
			if (calls) {
				json_uint(json, "line", remark->line);
				json_uint(json, "calls", remark->totals.calls);
				json_uint(json, "inclusive_ns",
				          remark->totals.inclusive[METRIC_TIME]);
				json_begin_object(json, "callee");
				json_function(json, profile, remark->function);
				json_end_object(json);
			} else {
				json_function(json, profile, remark->function);
				json_totals(json, profile, &remark->totals);
			}
			json_bool(json, "timed", profile->functions[remark->function].timed);
			json_text(json, file, remark->line);
			json_end_object(json);
		}
		json_end_array(json);
	}
	json_lines(json, profile, file);
	json_end_object(json);
}

static void print_footer(const struct view *view, const struct annotations *annotations)
{
	putc('\n', view->out);
	if (annotations->remarks.left_out)
		styled_line(view->out, STYLE_DIM,
		            "%s lighter function%s no figures here (-f NAME or --file picks; "
		            "--limit 0 shows all)",
		            format_count(annotations->remarks.left_out).text,
		            annotations->remarks.left_out == 1 ? " has" : "s have");
	const struct profile_counter *counter = view_sort_counter(view);
	if (counter)
		styled_line(view->out, STYLE_DIM,
		            "'on line' is %s; --asm shows them by instruction", counter->name);
	else if (profile_has_samples(view->profile))
		styled_line(view->out, STYLE_DIM,
		            "'on line' is CPU time by samples; --asm shows it by instruction");
	else
		styled_line(view->out, STYLE_DIM, "For the time at each line, record with --lean");
	if (!counter && view->profile->counter_count)
		styled_line(view->out, STYLE_DIM, "For the events at each line, add --sort %s",
		            view->profile->counters->name);
	if (annotations->remarks.unplaced > annotations->remarks.placed / LIGHT_LINE)
		styled_line(view->out, STYLE_DIM, "%s more is in code whose line is unknown",
		            weight_text(counter, annotations->remarks.unplaced).text);
	if (view->profile->call_site_count)
		styled_line(
		        view->out, STYLE_DIM,
		        "-> marks the calls that the line above it made, with their elapsed time");
	else
		styled_line(
		        view->out, STYLE_DIM,
		        "For figures at the lines that make the calls, record with --call-sites");
	view_print_legend(view);
}

bool write_annotations(struct view *view, const struct annotation_request *request,
                       struct error *err)
{
	struct query query = view_query(view);
	CLEANUP(annotations_cleanup)
	struct annotations annotations = {
	        .remarks = remarks_find(&query, request->files, request->file_count)};
	if (!annotations.remarks.list.count && request->file_count) {
		fail(err, "no function that was called is in a file that matches '%s'",
		     request->files[0]);
		return fail_hint(err, "'instprof report --by file' lists the files");
	}
	if (!annotations.remarks.list.count) {
		fail(err, "%s has no source lines for these functions", view->profile->path);
		return fail_hint(err, "build with -g, and keep the debug information");
	}
	if (!request->json)
		drop_light_lines(view, request->file_count, &annotations.remarks);
	split_into_files(view, request, &annotations);

	struct json json = {.out = view->out};
	if (request->json) {
		json_begin_document(&json);
		json_profile_status(&json, view->profile);
		json_begin_array(&json, "files");
	} else {
		print_header(view);
	}
	for (size_t i = 0; i < annotations.order.count; i++) {
		struct annotated_file *file =
		        &annotations.files.items[annotations.order.items[i].id];
		read_file(view->profile, file);
		if (request->json) {
			json_file(&json, view->profile, file);
		} else {
			fputs(i ? "\n" : "", view->out);
			print_file(view, request, file);
		}
		source_cleanup(&file->source);
	}
	if (request->json) {
		json_end_array(&json);
		json_end_object(&json);
	} else {
		print_footer(view, &annotations);
	}
	return true;
}
