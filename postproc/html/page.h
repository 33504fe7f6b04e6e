/* The parts of the profile that the HTML page carries. viewer/data.js describes what they write. */
#pragma once
#include "analysis/activity.h"
#include "analysis/analysis.h"
#include "html/report.h"
#include "html/timeline.h"
#include "report/functions.h"
#include "text/json.h"

/* Labels aim at the first width, and only a long identifier may reach the second. */
#define PAGE_LABEL_COLUMNS 40
#define PAGE_WIDEST_LABEL 120

struct page {
	struct json json;
	const struct profile *profile;
	const struct html_settings *settings;
	enum measure weight; /* As in html_report_write(). */
	struct labels labels;
	struct activity activity;
	ARRAY(char *) notes; /* What was left out, and why. */
};

/* Each adds members to the page's object. */
void page_write_summary(struct page *page);
void page_write_functions(struct page *page);
void page_write_edges(struct page *page);
void page_write_threads(struct page *page, const struct timeline *timeline);
/* `threads` has the id behind each of the page's threads, or PROFILE_NONE. */
void page_write_timeline(struct page *page, const struct timeline *timeline,
                         const uint32_t *threads, size_t count);
void page_write_samples(struct page *page);
void page_write_source(struct page *page);
void page_write_ranks(struct page *page);
void page_write_analyses(struct page *page, const struct analysis_results *results);

/* Takes the text. */
static inline void page_note(struct page *page, char *text)
{
	*ARRAY_PUSH(page->notes) = text;
}

/* A string with its control and direction characters spelled out. NULL is null. */
void page_text(struct page *page, const char *key, const char *text);

/* A label, and the part of it that the viewer may drop to make room. */
void page_label(struct page *page, const char *label);

/* Large tables are flat lists of numbers, to keep the page small. This adds a row to one. */
#define PAGE_ROW(page, ...)                                                                        \
	page_row(page, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))
void page_row(struct page *page, const int64_t *cells, size_t count);

/* Ends a row with a cell for each of the profile's counters. */
void page_events(struct page *page, const uint64_t events[MAX_COUNTERS]);

static inline bool has_events(const uint64_t events[MAX_COUNTERS])
{
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		if (events[i])
			return true;
	return false;
}

/* The viewer's name for PROFILE_NONE is -1. */
static inline int64_t page_id(uint32_t id)
{
	return id == PROFILE_NONE ? -1 : (int64_t)id;
}
