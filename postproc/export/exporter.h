/* The table of export formats, and what each is given. A new format is a file and a row. */
#pragma once
#include <stdio.h>

#include "analysis/query.h"
#include "model/listener.h"

struct export_load {
	const struct replay_listener *listener;
	bool thread_nodes, needs_events;
};

struct export_request {
	FILE *out;            /* Write errors are left in it for the command. */
	const char *out_path; /* NULL unless it is a file, beside which others may be written. */

	struct profile_patterns functions; /* -f */
	size_t depth;                      /* SIZE_MAX for all. */
	size_t limit;                      /* 0 for the format's default, SIZE_MAX for all. */
	uint64_t from_ns, to_ns;           /* Applied by load(). UINT64_MAX is no end. */
	bool partial; /* --thread, --from or --to keeps some of a process's events from the replay.
	               */
	uint64_t min_time_ns;
	bool cpu_time, time_chosen, without_source;
	/* What widths and ranks go by: MEASURE_EXCLUSIVE, or the own count of the event that --sort
	 * names. Set by load(). */
	enum measure weight;

	/* Sets `profile`, which the command frees. A second call reads the same profile again. */
	bool (*load)(struct export_request *request, const struct export_load *needs,
	             struct error *err);
	struct profile *profile;
};

enum exporter_trait {
	EXPORTER_BINARY = 1 << 0,
	EXPORTER_LIMITS = 1 << 1,    /* Obeys --limit. */
	EXPORTER_TIMELINE = 1 << 2,  /* Obeys --min-time, and has no use for --time cpu. */
	EXPORTER_SOURCE = 1 << 3,    /* Obeys --no-source. */
	EXPORTER_DATABASE = 1 << 4,  /* Obeys --min-time, and holds both kinds of time. */
	EXPORTER_VALUES = 1 << 5,    /* Holds what --args kept. */
	EXPORTER_WEIGHS = 1 << 6,    /* Obeys --sort. */
	EXPORTER_DURATIONS = 1 << 7, /* Holds single calls or percentiles. */
};

struct exporter {
	const char *name;
	const char *summary;
	const char *ending; /* Of the file names that imply this format. */
	unsigned traits;
	bool (*write)(struct export_request *request, struct error *err);
};

/* NULL past the last. */
const struct exporter *exporter_at(size_t index);

bool export_html(struct export_request *request, struct error *err);
bool export_svg(struct export_request *request, struct error *err);
bool export_gmon(struct export_request *request, struct error *err);
bool export_gprof(struct export_request *request, struct error *err);
bool export_callgrind(struct export_request *request, struct error *err);
bool export_pprof(struct export_request *request, struct error *err);
bool export_perfetto(struct export_request *request, struct error *err);
bool export_chrome(struct export_request *request, struct error *err);
bool export_speedscope(struct export_request *request, struct error *err);
bool export_folded(struct export_request *request, struct error *err);
bool export_dot(struct export_request *request, struct error *err);
bool export_csv(struct export_request *request, struct error *err);
bool export_sqlite(struct export_request *request, struct error *err);

/* The exclusive and inclusive time that --time asks for. */
static inline uint64_t export_self_ns(const struct export_request *request,
                                      const struct profile_totals *totals)
{
	return totals->exclusive[METRIC_TIME] -
	       (request->cpu_time ? totals->exclusive[METRIC_OFF_CPU] : 0);
}

static inline uint64_t export_total_ns(const struct export_request *request,
                                       const struct profile_totals *totals)
{
	return totals->inclusive[METRIC_TIME] -
	       (request->cpu_time ? totals->inclusive[METRIC_OFF_CPU] : 0);
}

/* The same for request->weight. */
static inline uint64_t export_self_weight(const struct export_request *request,
                                          const struct profile_totals *totals)
{
	return measure_of(totals, request->weight, request->cpu_time);
}

static inline uint64_t export_total_weight(const struct export_request *request,
                                           const struct profile_totals *totals)
{
	return measure_of(totals, measure_with_callees(request->weight), request->cpu_time);
}

/* NULL unless the weight is a count: task-clock is a time too. */
static inline const struct profile_counter *
export_counted_event(const struct export_request *request)
{
	const struct profile_counter *event = measure_event(request->profile, request->weight);
	return event && profile_counter_unit(event) == UNIT_COUNT ? event : NULL;
}
