/* The flat profile as CSV, with the keys of `report --json` as its columns. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "export/focus.h"
#include "export/graph.h"
#include "report/counters.h"
#include "report/functions.h"
#include "text/safe.h"
#include "util/cleanup.h"

static void put_text(FILE *out, const char *text)
{
	CLEANUP(free_cleanup) char *safe = text_safe(text ? text : "");
	/* A spreadsheet would run a cell that starts like a formula. */
	char first = safe[strspn(safe, " ")];
	fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
	for (const char *at = safe; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputs("\",", out);
}

static void put_optional(FILE *out, bool known, uint64_t value)
{
	if (known)
		fprintf(out, "%" PRIu64, value);
	fputc(',', out);
}

static void put_counters(FILE *out, const struct profile *profile,
                         const struct profile_totals *totals)
{
	for (size_t i = 0; i < profile->counter_count; i++)
		fprintf(out, ",%" PRIu64 ",%" PRIu64, totals->counters[i].inclusive,
		        totals->counters[i].exclusive);
	for (size_t i = 0; i < profile->ratio_count; i++) {
		double value = ratio_of(&profile->ratios[i], totals, false);
		fputc(',', out);
		if (!isnan(value))
			fprintf(out, "%.6g", value);
	}
}

static void put_row(FILE *out, const struct profile *profile,
                    const struct profile_function *function)
{
	put_text(out, function->name);
	put_text(out, function->signature);
	put_text(out, function->file);
	put_optional(out, function->line, function->line);
	put_text(out, function_module(profile, function));
	fprintf(out, "%s,%" PRIu64 ",", function_kind_name(function->kind), function->totals.calls);

	const struct histogram *durations = &function->durations;
	bool measured = function->timed && durations->length;
	bool has_time = function->timed || profile_has_samples(profile);
	put_optional(out, has_time, function->totals.inclusive[METRIC_TIME]);
	put_optional(out, has_time, function->totals.exclusive[METRIC_TIME]);
	put_optional(out, has_time, function->totals.exclusive[METRIC_OFF_CPU]);
	put_optional(out, measured, histogram_percentile(durations, 50));
	put_optional(out, measured, histogram_percentile(durations, 99));
	put_optional(out, measured, durations->max_ns);
	fprintf(out, "%s,%s", function->timed ? "true" : "false",
	        function->distorted ? "true" : "false");
	FOR_EACH_EXTRA_METRIC(metric, profile) {
		const struct metric_row *row = &profile->metrics[metric];
		if (row->inclusive_key)
			fprintf(out, ",%" PRIu64, function->totals.inclusive[metric]);
		if (row->exclusive_key)
			fprintf(out, ",%" PRIu64, function->totals.exclusive[metric]);
	}
	put_counters(out, profile, &function->totals);
	fputc('\n', out);
}

/* Extra metrics come last, so that the other columns keep their positions. */
static void put_heading(FILE *out, const struct profile *profile)
{
	fputs("name,signature,file,line,module,kind,calls,inclusive_ns,exclusive_ns,"
	      "exclusive_off_cpu_ns,p50_ns,p99_ns,max_ns,timed,distorted",
	      out);
	FOR_EACH_EXTRA_METRIC(metric, profile) {
		const struct metric_row *row = &profile->metrics[metric];
		if (row->inclusive_key)
			fprintf(out, ",%s", row->inclusive_key);
		if (row->exclusive_key)
			fprintf(out, ",%s", row->exclusive_key);
	}
	for (size_t i = 0; i < profile->counter_count; i++)
		fprintf(out, ",inclusive_%s,exclusive_%s", profile->counters[i].name,
		        profile->counters[i].name);
	for (size_t i = 0; i < profile->ratio_count; i++)
		fprintf(out, ",%s", profile->ratios[i].row->key);
	fputc('\n', out);
}

bool export_csv(struct export_request *request, struct error *err)
{
	if (!graph_load(request, err))
		return false;
	put_heading(request->out, request->profile);
	CLEANUP(graph_ranking_free)
	struct graph_ranking ranking = graph_rank(request, BY_SELF_WEIGHT);
	size_t rows = 0;
	for (size_t i = 0; i < ranking.count && (!request->limit || rows < request->limit); i++) {
		const struct profile_function *function =
		        &request->profile->functions[ranking.ids[i]];
		if (request->functions.count && !focus_matches(request, function))
			continue;
		put_row(request->out, request->profile, function);
		rows++;
	}
	return true;
}
