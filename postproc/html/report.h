/* The one-file HTML report. It listens to the replay for its timeline, then writes the page. */
#pragma once
#include <stdio.h>

#include "model/listener.h"

struct html_settings {
	/* What the profile was loaded with; thread_nodes must have been set. */
	const struct profile_options *loaded_with;
	struct profile_patterns functions; /* The page opens with the costliest match selected. */
	size_t depth;                      /* Deeper calls are folded; SIZE_MAX for no limit. */
	bool cpu_time;                     /* The page opens showing CPU time. */
	bool without_source;
};

struct html_report;

struct html_report *html_report_create(const struct html_settings *settings);
void html_report_destroy(struct html_report *report);

static inline void html_report_cleanup(struct html_report **report)
{
	html_report_destroy(*report);
}

/* For the profile_load() whose result goes to html_report_write(). */
const struct replay_listener *html_report_listener(struct html_report *report);

/* Write errors are left in the stream for the caller. */
bool html_report_write(struct html_report *report, const struct profile *profile, FILE *out,
                       struct error *err);
