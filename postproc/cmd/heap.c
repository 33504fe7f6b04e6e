/* instprof heap: who allocated, and what was never freed. */
#include <sys/param.h>

#include "analysis/results_json.h"
#include "cmd/analyse.h"
#include "html/flame.h"
#include "report/profile_json.h"
#include "text/safe.h"
#include "text/table.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	TEXT_FUNCTIONS = 15,
	TEXT_PATHS = 8,
	FIGURES_WIDTH = 64
};
enum format {
	FORMAT_TEXT,
	FORMAT_SVG
};

static const char *const measure_titles[] = {
        [HEAP_BY_BYTES] = "Bytes allocated",
        [HEAP_BY_ALLOCATIONS] = "Allocations",
        [HEAP_BY_PEAK] = "In use at the peak",
        [HEAP_BY_LEAKED] = "Never freed",
};

struct view {
	const struct invocation *inv;
	const struct profile *profile;
	const struct heap_results *results;
	const bool *wanted;
	enum heap_measure measure;
	struct labels labels;
};

static void print_summary(const struct view *view)
{
	const struct heap_results *results = view->results;
	const struct heap_totals *totals = &results->totals;
	FILE *out = view->inv->out;
	styled_line(out, STYLE_BOLD, "%s allocation%s of %s in all, and %s free%s.",
	            format_count(totals->allocations).text, plural(totals->allocations),
	            format_bytes(totals->bytes).text, format_count(results->frees).text,
	            plural(results->frees));
	text_printf(out, "Peak: %s in %s block%s, after %s", format_bytes(totals->peak_bytes).text,
	            format_count(totals->peak_blocks).text, plural(totals->peak_blocks),
	            format_duration(results->peak_ns).text);
	if (view->profile->process_count > 1)
		text_printf(out, ", in process %d",
		            view->profile->processes[results->peak_process].pid);
	fputs(".\n", out);
	styled_printf(out, totals->leaked_blocks ? STYLE_WARN : STYLE_PLAIN, "%s: %s in %s block%s",
	              view->profile->running ? "Not freed so far" : "Never freed",
	              format_bytes(totals->leaked_bytes).text,
	              format_count(totals->leaked_blocks).text, plural(totals->leaked_blocks));
	if (results->library_blocks)
		text_printf(out, ", besides %s that system libraries keep",
		            format_bytes(results->library_bytes).text);
	fputs(".\n", out);
}

static struct table *figures_table(const char *last_title)
{
	static const char *const titles[] = {"allocations", "bytes", "at peak", "never freed",
	                                     "with callees"};
	struct table *table = table_create();
	for (size_t i = 0; i < COUNT_OF(titles); i++)
		table_column(table, titles[i], ALIGN_RIGHT);
	table_column(table, last_title, ALIGN_LEFT);
	return table;
}

static void add_row(struct table *table, enum heap_measure measure, const struct heap_totals *own,
                    const struct heap_totals *inclusive, const char *name)
{
	uint64_t with_callees = heap_measure_of(inclusive, measure);
	table_text(table, format_count(own->allocations).text);
	table_text(table, format_bytes(own->bytes).text);
	table_text(table, format_bytes(own->peak_bytes).text);
	table_styled(table, own->leaked_blocks ? STYLE_WARN : STYLE_PLAIN, "%s",
	             format_bytes(own->leaked_bytes).text);
	table_text(table, measure == HEAP_BY_ALLOCATIONS ? format_count(with_callees).text
	                                                 : format_bytes(with_callees).text);
	table_styled(table, STYLE_NAME, "%s", name);
}

static void print_table(const struct view *view, const char *title, const char *order,
                        struct table *table, size_t left_out)
{
	if (left_out)
		table_note(table, STYLE_DIM, "%zu more; --limit 0 shows all", left_out);
	fputc('\n', view->inv->out);
	styled_line(view->inv->out, STYLE_BOLD, "%s, by %s", title, order);
	table_print(table, view->inv->out);
}

static void print_functions(const struct view *view)
{
	const struct heap_results *results = view->results;
	CLEANUP(heap_ranking_cleanup)
	struct heap_ranking ranking =
	        heap_rank(view->profile, results, view->measure, view->wanted);
	CLEANUP(table_cleanup) struct table *table = figures_table("function");
	size_t shown = MIN(ranking.function_count, command_limit(view->inv, TEXT_FUNCTIONS));
	for (size_t i = 0; i < shown; i++) {
		uint32_t id = ranking.functions[i];
		add_row(table, view->measure, &results->functions[id],
		        &results->functions_inclusive[id], view->labels.of[id]);
	}
	if (shown)
		print_table(view, measure_titles[view->measure], "function", table,
		            ranking.function_count - shown);
}

static void print_paths(const struct view *view, enum heap_measure measure)
{
	const struct heap_results *results = view->results;
	CLEANUP(heap_ranking_cleanup)
	struct heap_ranking ranking = heap_rank(view->profile, results, measure, view->wanted);
	size_t count = ranking.node_count;
	while (count && !heap_measure_of(&results->nodes[ranking.nodes[count - 1]], measure))
		count--;
	CLEANUP(table_cleanup) struct table *table = figures_table("path");
	size_t shown = MIN(count, command_limit(view->inv, TEXT_PATHS));
	for (size_t i = 0; i < shown; i++) {
		uint32_t id = ranking.nodes[i];
		CLEANUP(free_cleanup)
		char *path = analysed_path_text(view->profile, &view->labels, id);
		/* The root's own blocks are not those of a caller of everything else. */
		const struct heap_totals *inclusive =
		        id == PROFILE_ROOT ? results->nodes : results->nodes_inclusive;
		add_row(table, measure, &results->nodes[id], &inclusive[id], path);
	}
	if (shown)
		print_table(view, measure_titles[measure], "path", table, count - shown);
}

static void print_text(const struct view *view)
{
	print_summary(view);
	print_functions(view);
	print_paths(view, view->measure);
	if (view->measure != HEAP_BY_LEAKED)
		print_paths(view, HEAP_BY_LEAKED);
}

static void print_json(const struct view *view)
{
	CLEANUP(heap_ranking_cleanup)
	struct heap_ranking ranking =
	        heap_rank(view->profile, view->results, view->measure, view->wanted);
	size_t limit = command_limit(view->inv, TEXT_FUNCTIONS);
	ranking.function_count = MIN(ranking.function_count, limit);
	ranking.node_count = MIN(ranking.node_count, limit);
	struct json json = {.out = view->inv->out};
	json_begin_document(&json);
	json_profile_status(&json, view->profile);
	json_heap(&json, view->profile, view->results, &ranking);
	json_end_object(&json);
}

static void print_flame_graph(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(flame_cleanup)
	struct flame *flame =
	        flame_create(measure_titles[view->measure],
	                     view->measure == HEAP_BY_ALLOCATIONS ? FLAME_COUNT : FLAME_BYTES);
	CLEANUP(free_cleanup) bool *wanted = paths_through(profile, view->wanted);
	CLEANUP(free_cleanup) uint32_t *frames = xcalloc(profile->node_count, sizeof(*frames));
	for (uint32_t id = 0; id < profile->node_count; id++) {
		const struct profile_node *node = &profile->nodes[id];
		if (!heap_measure_of(&view->results->nodes_inclusive[id], view->measure))
			continue;
		uint64_t weight = heap_measure_of(&view->results->nodes[id], view->measure);
		if (id != PROFILE_ROOT)
			frames[id] = flame_child(flame, frames[node->parent],
			                         profile->functions[node->function].name);
		if (wanted[id] && weight)
			flame_add(flame,
			          frames[id] ?: flame_child(flame, FLAME_ROOT, OUTSIDE_PROBES),
			          FLAME_NEW, weight);
	}
	for (size_t i = 0; i < profile->warning_count; i++)
		flame_note(flame, profile->warnings[i].message);
	flame_write_svg(flame, view->inv->out);
}

static bool fail_without_heap(const struct profile *profile, struct error *err)
{
	if (!profile->with_heap) {
		fail(err, "%s was recorded without --heap", profile->path);
		return fail_hint(err, "record it again with: instprof record --heap PROGRAM");
	}
	fail(err, "%s holds no allocation", profile->path);
	return fail_hint(err, "if the program made some, it is static or defines malloc itself, "
	                      "which hides them; link it dynamically, with the allocator in a "
	                      "shared library");
}

static bool run(struct invocation *inv, struct error *err)
{
	bool svg = option_choice(inv, "format", FORMAT_TEXT) == FORMAT_SVG;
	if (svg && inv->json)
		return fail_usage(err, "--json and --format svg cannot be combined");
	CLEANUP(analysed_cleanup) struct analysed analysed = {0};
	if (!command_analyse(inv, ANALYSIS_HEAP, &analysed, err))
		return false;
	if (!analysed.results->heap)
		return fail_without_heap(analysed.profile, err);

	CLEANUP(labels_cleanup)
	struct labels labels =
	        labels_create(analysed.profile, label_width(inv->out, FIGURES_WIDTH));
	struct view view = {
	        inv, analysed.profile, analysed.results->heap, analysed.wanted, inv->sort, labels};
	command_begin_output(inv, analysed.profile);
	if (svg)
		print_flame_graph(&view);
	else if (inv->json)
		print_json(&view);
	else
		print_text(&view);
	return true;
}

const struct command heap_command = {
        .name = "heap",
        .summary = "Show who allocated memory, the peak, and what was never freed",
        .usage = "[OPTIONS] [PROFILE]",
        .description = "Needs a profile from `instprof record --heap`. A block belongs to the call "
                       "path that allocated it, whichever thread freed it. --sort also picks what "
                       "the flame graph's widths show.",
        .examples =
                (const struct example[]){
                        {"instprof record --heap ./prog && instprof heap", "Who allocates most"},
                        {"instprof heap --sort leaked", "Who allocated what was never freed"},
                        {"instprof heap --sort peak --format svg -o peak.svg",
                         "A flame graph of the memory in use at the peak"},
                        {0}},
        .operands = OPERANDS_PROFILE,
        .shared = SHARED_FUNCTION | SHARED_SELECTION | SHARED_LIMIT | SHARED_SORT | SHARED_JSON |
                  SHARED_OUTPUT,
        .sort_keys = CHOICES("bytes", "allocations", "peak", "leaked"),
        .options = (const struct option_row[]){{.name = "format",
                                                .type = OPTION_CHOICE,
                                                .value = "FORMAT",
                                                .help = "Tables, or a flame graph",
                                                .choices = CHOICES("text", "svg")},
                                               {0}},
        .paged = true,
        .run = run,
};
