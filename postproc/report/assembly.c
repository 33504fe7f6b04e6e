#include "report/assembly.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/code_times.h"
#include "report/counters.h"
#include "report/overview.h"
#include "report/profile_json.h"
#include "report/source.h"
#include "util/cleanup.h"

enum {
	LONGEST_LINE = 200,
	/* An instruction with one part in this many of its function's time stands out. */
	HOT_INSTRUCTION = 20,
};

struct listing {
	struct view *view;
	const struct annotation_request *request;
	struct json json;
	struct known_file *files;
};

static void add_source_line(struct listing *listing, struct table *table,
                            const struct instruction_time *row)
{
	CLEANUP(free_cleanup)
	char *path = source_map_apply(listing->request->source_map,
	                              listing->request->source_map_count, row->file);
	const struct source *source = source_of(&listing->files, path);
	const char *line =
	        row->line <= source->lines.count ? source->lines.items[row->line - 1] : "";
	CLEANUP(free_cleanup)
	char *text = source_line_shown(line + strspn(line, " \t"), 1, LONGEST_LINE);
	table_skip(table, 3);
	table_styled(table, STYLE_DIM, "%s:%u  %s", basename(path), row->line, text);
}

/* `counter` is NULL for a time. */
static void add_weight(struct table *table, enum style style, const struct profile_counter *counter,
                       uint64_t weight, uint64_t whole)
{
	table_styled(table, style, "%s", weight ? weight_text(counter, weight).text : "");
	table_styled(table, style, "%s", weight ? format_share(weight, whole).text : "");
}

static void print_function(struct listing *listing, uint32_t id, const instruction_times *rows)
{
	struct view *view = listing->view;
	const struct profile_function *function = &view->profile->functions[id];
	const struct profile_counter *counter = view_sort_counter(view);
	uint64_t whole =
	        measure_of(&function->totals, counter ? view->sort : MEASURE_EXCLUSIVE, true);
	CLEANUP(table_cleanup) struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_RIGHT, counter ? counter->name : "time", "share", "address");
	table_column(table, "", ALIGN_LEFT);
	const struct instruction_time *placed = NULL;
	for (const struct instruction_time *row = rows->items; row < rows->items + rows->count;
	     row++) {
		if (row->file &&
		    (!placed || placed->line != row->line || strcmp(placed->file, row->file) != 0))
			add_source_line(listing, table, placed = row);
		uint64_t weight = code_weight(&row->own, view->sort);
		enum style style = weight > whole / HOT_INSTRUCTION ? STYLE_BAD : STYLE_PLAIN;
		add_weight(table, style, counter, weight, whole);
		table_styled(table, STYLE_DIM, "%" PRIx64, row->address);
		table_styled(table, style, "    %s", row->text);
		if (row->unprobed_ns && !counter) {
			add_weight(table, STYLE_PLAIN, NULL, row->unprobed_ns, whole);
			table_skip(table, 1);
			table_styled(table, STYLE_NAME, "    -> in code without probes");
		}
	}
	if (counter)
		styled_line(view->out, STYLE_BOLD, "%s: %s %s", view->labels.of[id],
		            counter_text(counter, whole).text, counter->name);
	else
		styled_line(view->out, STYLE_BOLD, "%s: %s on the CPU, %s sample%s",
		            view->labels.of[id], format_duration(whole).text,
		            format_count(function->samples).text, plural(function->samples));
	table_print(table, view->out);
	putc('\n', view->out);
}

static void json_listing(struct listing *listing, uint32_t id, const instruction_times *rows)
{
	struct json *json = &listing->json;
	json_begin_object(json, NULL);
	json_function(json, listing->view->profile, id);
	json_begin_array(json, "instructions");
	for (const struct instruction_time *row = rows->items; row < rows->items + rows->count;
	     row++) {
		json_begin_object(json, NULL);
		json_uint(json, "address", row->address);
		json_string(json, "text", row->text);
		json_string(json, "file", row->file);
		json_uint(json, "line", row->line);
		json_uint(json, "self_ns", row->own.ns);
		json_uint(json, "samples", row->own.samples);
		json_uint(json, "unprobed_ns", row->unprobed_ns);
		json_events(json, "events", listing->view->profile, row->own.events);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void begin(struct listing *listing)
{
	if (listing->request->json) {
		json_begin_document(&listing->json);
		json_profile_status(&listing->json, listing->view->profile);
		json_begin_array(&listing->json, "functions");
	} else {
		print_header(listing->view);
	}
}

static const char *footer_of(const struct view *view)
{
	if (view_sort_counter(view))
		return "Shares are of the function. A call has the events of the code without "
		       "probes that it leads to.";
	return profile_has_samples(view->profile)
	               ? "Shares are of the function. A sample tends to fall on the instruction "
	                 "after the one that took the time."
	               : "For the time at each instruction, record with --lean";
}

bool write_assembly(struct view *view, const struct annotation_request *request, struct error *err)
{
	struct listing listing = {view, request, {.out = view->out}, NULL};
	CLEANUP(ranking_cleanup) struct ranking ranking = view_rank_functions(view);
	size_t shown = 0;
	for (size_t i = 0; i < ranking.count && shown < view->limit; i++) {
		CLEANUP(instruction_times_free)
		instruction_times rows = instruction_times_of(view->profile, ranking.items[i].id);
		if (!rows.count)
			continue;
		if (!shown++)
			begin(&listing);
		(request->json ? json_listing : print_function)(&listing, ranking.items[i].id,
		                                                &rows);
	}
	forget_files(&listing.files);
	if (!shown) {
		fail(err, "%s has no instructions for these functions", view->profile->path);
		return fail_hint(
		        err,
		        "--asm reads x86-64 code, from the binary or the profile's copy of it");
	}
	if (request->json) {
		json_end_array(&listing.json);
		json_end_object(&listing.json);
	} else {
		styled_paragraph(view->out, STYLE_DIM, "%s", footer_of(view));
	}
	return true;
}
