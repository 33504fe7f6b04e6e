/* Fills viewer/page.html with the style, the scripts and the profile. */
#include "html/assets.h"
#include "html/page.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define TIMELINE_DEPTH 200

struct html_report {
	struct html_settings settings;
	struct timeline timeline;
	struct analysis *analysis;
};

struct html_report *html_report_create(const struct html_settings *settings)
{
	struct html_report *report = xcalloc(1, sizeof(*report));
	report->settings = *settings;
	report->timeline.depth_limit =
	        settings->depth < TIMELINE_DEPTH ? settings->depth : TIMELINE_DEPTH;
	struct replay_listener listener = timeline_listener(&report->timeline);
	report->analysis =
	        analysis_create(settings->partial ? ANALYSIS_GROWTH : ANALYSIS_ALL, &listener);
	return report;
}

void html_report_destroy(struct html_report *report)
{
	if (!report)
		return;
	analysis_destroy(report->analysis);
	timeline_clear(&report->timeline);
	free(report);
}

const struct replay_listener *html_report_listener(struct html_report *report)
{
	return analysis_listener(report->analysis);
}

void page_text(struct page *page, const char *key, const char *text)
{
	CLEANUP(free_cleanup) char *safe = text ? text_safe(text) : NULL;
	json_string(&page->json, key, safe);
}

void page_label(struct page *page, const char *label)
{
	CLEANUP(free_cleanup) char *scope = xstrndup(label, label_last_component(label) - label);
	json_string(&page->json, "label", label);
	json_string(&page->json, "scope", scope);
}

void page_row(struct page *page, const int64_t *cells, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_int(&page->json, NULL, cells[i]);
}

void page_events(struct page *page, const uint64_t events[MAX_COUNTERS])
{
	for (size_t i = 0; i < page->profile->counter_count; i++)
		PAGE_ROW(page, events[i]);
}

static void write_profile(struct html_report *report, struct profile *profile, enum measure weight,
                          FILE *out)
{
	const struct analysis_results *results = analysis_finish(report->analysis, profile);
	struct page page = {
	        .json = {.out = out, .compact = true},
	        .profile = profile,
	        .settings = &report->settings,
	        .weight = weight,
	        .labels = labels_create_near(profile, PAGE_LABEL_COLUMNS, PAGE_WIDEST_LABEL),
	        .activity = activity_of(profile)};
	json_begin_document(&page.json);
	page_write_summary(&page);
	page_write_functions(&page);
	page_write_edges(&page);
	page_write_threads(&page, &report->timeline);
	page_write_samples(&page);
	page_write_source(&page);
	page_write_ranks(&page);
	page_write_analyses(&page, results);
	json_begin_array(&page.json, "notes");
	for (size_t i = 0; i < page.notes.count; i++) {
		page_text(&page, NULL, page.notes.items[i]);
		free(page.notes.items[i]);
	}
	free(page.notes.items);
	labels_cleanup(&page.labels);
	activity_cleanup(&page.activity);
	json_end_array(&page.json);
	json_end_object(&page.json);
}

/* An import map of data: URLs lets the viewer's modules import each other inside one file. */
static void write_modules(FILE *out)
{
	const char *separator = "{\"imports\": {\n";
	for (const struct asset *asset = assets; asset->name; asset++) {
		if (strcmp(strrchr(asset->name, '.'), ".js") != 0)
			continue;
		fprintf(out, "%s\"viewer/%s\": \"data:text/javascript;charset=utf-8,", separator,
		        asset->name);
		for (const unsigned char *at = (const unsigned char *)asset->text; *at; at++) {
			if (*at < ' ' || *at > '~' || strchr("%#?\"\\<", *at))
				fprintf(out, "%%%02X", *at);
			else
				putc(*at, out);
		}
		separator = "\",\n";
	}
	fputs("\"}}", out);
}

void html_report_write(struct html_report *report, struct profile *profile, enum measure weight,
                       FILE *out)
{
	const char *rest = copy_until(out, asset_text("page.html"), "@STYLE@");
	fputs(asset_text("style.css"), out);
	rest = copy_until(out, rest, "@PROFILE@");
	write_profile(report, profile, weight, out);
	rest = copy_until(out, rest, "@MODULES@");
	write_modules(out);
	fputs(rest, out);
}
