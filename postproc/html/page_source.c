/* Writes the source of the page's functions, costliest first, until the space for it is used. */
#include <string.h>

#include "analysis/code_times.h"
#include "html/page.h"
#include "report/source.h"
#include "report/view.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define MOST_BYTES (2 << 20)
#define MOST_LINES 200
#define MOST_SAMPLED_LINES 4000
#define LINE_COLUMNS 300
#define TAB_COLUMNS 4

/* Returns its size. */
static size_t write_line(struct page *page, const char *line)
{
	CLEANUP(free_cleanup) char *safe = source_line_shown(line, TAB_COLUMNS, LINE_COLUMNS);
	json_string(&page->json, NULL, safe);
	return strlen(safe) + sizeof("\"\"");
}

/* Each line gets the time and the events of the code that is inlined there, and of the unprobed
 * code that it calls. */
static void write_costs(struct page *page, uint32_t id, struct excerpt excerpt)
{
	CLEANUP(line_times_cleanup) struct line_times times = {0};
	line_times_add(&times, page->profile, id);
	json_begin_array(&page->json, "costs");
	for (size_t i = 0; i < times.list.count; i++) {
		const struct line_time *time = &times.list.items[i];
		if ((time->cost.samples || has_events(time->cost.events)) &&
		    time->line > excerpt.first && time->line <= excerpt.end &&
		    strcmp(time->file, page->profile->functions[id].file) == 0) {
			PAGE_ROW(page, time->line, time->cost.ns);
			page_events(page, time->cost.events);
		}
	}
	json_end_array(&page->json);
}

/* Returns its size. */
static size_t write_excerpt(struct page *page, uint32_t id, const struct source *source)
{
	struct json *json = &page->json;
	const struct profile *profile = page->profile;
	const struct profile_function *function = &profile->functions[id];
	struct excerpt excerpt =
	        source_excerpt(source, function->line - 1,
	                       function->instruction_count ? MOST_SAMPLED_LINES : MOST_LINES);
	CLEANUP(free_cleanup) char *key = xasprintf("%u", id);
	json_begin_object(json, key);
	json_uint(json, "first_line", excerpt.first + 1);
	json_bool(json, "cut", excerpt.cut);
	json_bool(json, "stale",
	          function->module < profile->module_count &&
	                  source_is_newer(source, profile->modules[function->module].mtime));
	write_costs(page, id, excerpt);
	size_t size = 0;
	json_begin_array(json, "lines");
	for (size_t at = excerpt.first; at < excerpt.end; at++)
		size += write_line(page, source->lines.items[at]);
	json_end_array(json);
	json_end_object(json);
	return size;
}

void page_write_source(struct page *page)
{
	if (page->settings->without_source) {
		json_null(&page->json, "source");
		return;
	}
	CLEANUP(forget_files) struct known_file *files = NULL;
	CLEANUP(ranking_cleanup)
	struct ranking ranking = view_rank_functions(&(struct view){
	        .profile = page->profile, .sort = measure_with_callees(page->weight)});
	json_begin_object(&page->json, "source");
	for (size_t i = 0, size = 0; i < ranking.count; i++) {
		if (size > MOST_BYTES) {
			page_note(page,
			          xasprintf("Source is left out for the %s cheapest functions.",
			                    format_count(ranking.count - i).text));
			break;
		}
		const struct profile_function *function =
		        &page->profile->functions[ranking.items[i].id];
		if (!function->file || !function->line)
			continue;
		const struct source *source = source_of(&files, function->file);
		if (function->line <= source->lines.count)
			size += write_excerpt(page, ranking.items[i].id, source);
	}
	json_end_object(&page->json);
}
