/* The one-file HTML report. It listens to the replay, then writes the page. */
#pragma once
#include <stdio.h>

#include "analysis/query.h"
#include "model/listener.h"

/* Borrowed until the report is destroyed. */
struct html_settings {
	struct profile_patterns functions; /* The page opens with the costliest match selected. */
	uint64_t from_ns;                  /* Where the timeline starts. */
	uint64_t to_ns;                    /* UINT64_MAX for the end. */
	size_t depth;                      /* Deeper calls are folded; SIZE_MAX for no limit. */
	bool cpu_time;                     /* The page opens showing CPU time. */
	bool time_chosen;                  /* Otherwise it also does where waiting dominates. */
	bool without_source;
	bool partial; /* The replay leaves out events that locks and heap depend on. */
};

struct html_report;

struct html_report *html_report_create(const struct html_settings *settings);
void html_report_destroy(struct html_report *report);

static inline void html_report_cleanup(struct html_report **report)
{
	html_report_destroy(*report);
}

/* For the profile_load() whose result goes to html_report_write(). Set thread_nodes too. */
const struct replay_listener *html_report_listener(struct html_report *report);

/* Call it once. It may add warnings to the profile. Write errors are left in the stream.
 * The flame graphs open with `weight`: MEASURE_EXCLUSIVE, or a counter's own. */
void html_report_write(struct html_report *report, struct profile *profile, enum measure weight,
                       FILE *out);
