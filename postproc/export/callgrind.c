/* The callgrind format. Its readers take a function's inclusive cost to be the sum of the calls
 * to it, so under recursion each stretch is charged to one call only. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "export/full_names.h"
#include "export/graph.h"
#include "report/counters.h"
#include "text/safe.h"
#include "util/cleanup.h"
#include "util/memory.h"

/* By column. */
struct amounts {
	uint64_t of[1 + MAX_COUNTERS];
};

struct callgrind {
	const struct export_request *request;
	struct labels names;
	/* Time and each counter. Readers open with the first. */
	enum measure columns[1 + MAX_COUNTERS];
	size_t column_count;
	bool *introduced; /* By function: its strings have been given their id. */
	struct amounts *of_edge;
	struct amounts *of_root; /* By function: what no edge accounts for. */
};

static bool is_reentrant(const struct profile *profile, const struct profile_edge *edge)
{
	uint32_t cycle = profile->functions[edge->callee].cycle;
	return edge->caller == edge->callee ||
	       (cycle && cycle == profile->functions[edge->caller].cycle);
}

/* Calls from outside a function's cycle keep their cost. Those from inside share what is left of
 * its inclusive cost, and calls to itself get none. */
static void share_cost(struct callgrind *writer, uint32_t id, size_t column)
{
	const struct profile *profile = writer->request->profile;
	const struct profile_function *function = &profile->functions[id];
	const uint32_t *callers = profile->caller_edges;
	uint32_t end = function->first_caller + function->caller_count;
	enum measure measure = measure_with_callees(writer->columns[column]);
	uint64_t left = measure_of(&function->totals, measure, writer->request->cpu_time);
	for (int reentrant = 0; reentrant < 2; reentrant++) {
		for (uint32_t i = function->first_caller; i < end; i++) {
			const struct profile_edge *edge = &profile->edges[callers[i]];
			if (is_reentrant(profile, edge) != reentrant || edge->caller == id ||
			    (reentrant && function->root_calls))
				continue;
			uint64_t cost =
			        measure_of(&edge->totals, measure, writer->request->cpu_time);
			left -= writer->of_edge[callers[i]].of[column] = MIN(cost, left);
		}
	}
	writer->of_root[id].of[column] = left;
}

static struct amounts own_amounts(const struct callgrind *writer,
                                  const struct profile_totals *totals)
{
	struct amounts own = {0};
	for (size_t i = 0; i < writer->column_count; i++)
		own.of[i] = measure_of(totals, writer->columns[i], writer->request->cpu_time);
	return own;
}

/* Ends a line. */
static void put_amounts(const struct callgrind *writer, struct amounts amounts)
{
	for (size_t i = 0; i < writer->column_count; i++)
		fprintf(writer->request->out, " %" PRIu64, amounts.of[i]);
	fputc('\n', writer->request->out);
}

/* Object, file and function all go by the function's id. */
static void put_function(struct callgrind *writer, uint32_t id, bool called)
{
	const struct profile *profile = writer->request->profile;
	const struct profile_function *function = &profile->functions[id];
	const char *object = function->module < profile->module_count
	                             ? profile->modules[function->module].path
	                             : "";
	/* callgrind_annotate cuts its working directory off a caller's file but not off a callee's,
	 * and then sees two functions. A doubled slash hides the directory from it. */
	const char *file = function->file && *function->file ? function->file : "???";
	const struct {
		const char *key, *lead, *text;
	} lines[] = {
	        {called ? "cob" : "ob", "", *object ? object : "???"},
	        {called ? "cfi" : "fl", *file == '/' ? "/" : "", file},
	        {called ? "cfn" : "fn", "", writer->names.of[id]},
	};
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		if (writer->introduced[id])
			fprintf(writer->request->out, "%s=(%u)\n", lines[i].key, id + 1);
		else
			text_line(writer->request->out, "%s=(%u) %s%s", lines[i].key, id + 1,
			          lines[i].lead, lines[i].text);
	}
	writer->introduced[id] = true;
}

static void put_call(struct callgrind *writer, uint32_t line, uint32_t callee, uint64_t calls,
                     struct amounts amounts)
{
	put_function(writer, callee, true);
	/* A call that began before --from has time but no count. With a count of 0, readers would
	 * take that time for the caller's own. */
	fprintf(writer->request->out, "calls=%" PRIu64 " %u\n%u", calls ? calls : 1,
	        writer->request->profile->functions[callee].line, line);
	put_amounts(writer, amounts);
}

static void write_function(struct callgrind *writer, uint32_t id)
{
	const struct profile *profile = writer->request->profile;
	const struct profile_function *function = &profile->functions[id];
	fputc('\n', writer->request->out);
	put_function(writer, id, false);
	fprintf(writer->request->out, "%u", function->line);
	put_amounts(writer, own_amounts(writer, &function->totals));
	for (uint32_t i = 0; i < function->callee_count; i++) {
		const struct profile_edge *edge = &profile->edges[function->first_callee + i];
		if (graph_has_edge(profile, edge))
			put_call(writer, function->line, edge->callee, edge->totals.calls,
			         writer->of_edge[function->first_callee + i]);
	}
}

/* An entry function that other functions call too would otherwise get a wrong
 * inclusive cost. */
static void write_roots(struct callgrind *writer)
{
	const struct profile *profile = writer->request->profile;
	bool started = false;
	for (uint32_t id = 0; id < profile->function_count; id++) {
		const struct profile_function *function = &profile->functions[id];
		bool is_empty = memcmp(&writer->of_root[id], &(struct amounts){0},
		                       sizeof(struct amounts)) == 0;
		if (is_empty || !function->caller_count || !graph_has_function(function))
			continue;
		if (!started)
			fputs("\nob=???\nfl=???\nfn=<spontaneous>\n0 0\n", writer->request->out);
		started = true;
		put_call(writer, 0, id, function->root_calls, writer->of_root[id]);
	}
}

static void choose_columns(struct callgrind *writer)
{
	const struct export_request *request = writer->request;
	writer->columns[writer->column_count++] = request->weight;
	if (request->weight != MEASURE_EXCLUSIVE)
		writer->columns[writer->column_count++] = MEASURE_EXCLUSIVE;
	for (size_t i = 0; i < request->profile->counter_count; i++)
		if (request->weight != MEASURE_COUNTER + i)
			writer->columns[writer->column_count++] = MEASURE_COUNTER + i;
}

/* The format allows only letters and digits in an event's short name: `PageFaults`. */
static void put_event_name(FILE *out, const struct profile_counter *counter)
{
	const char *name = counter ? counter_table[counter->event].name : "ns";
	for (const char *at = name; *at; at++)
		if (*at != '-')
			fputc(counter && (at == name || at[-1] == '-') ? toupper(*at) : *at, out);
}

static void write_events(const struct callgrind *writer)
{
	const struct export_request *request = writer->request;
	FILE *out = request->out;
	for (size_t i = 0; i < writer->column_count; i++) {
		const struct profile_counter *counter =
		        measure_event(request->profile, writer->columns[i]);
		fputs("event: ", out);
		put_event_name(out, counter);
		if (counter)
			fprintf(out, " : %s%s\n", counter->name, counter_scale_remark(counter));
		else
			fprintf(out, " : %s time in nanoseconds\n",
			        request->cpu_time ? "CPU" : "Wall-clock");
	}
	fputs("events:", out);
	for (size_t i = 0; i < writer->column_count; i++) {
		fputc(' ', out);
		put_event_name(out, measure_event(request->profile, writer->columns[i]));
	}
	fputs("\nsummary:", out);
	put_amounts(writer, own_amounts(writer, &request->profile->totals));
}

bool export_callgrind(struct export_request *request, struct error *err)
{
	if (!graph_load(request, err))
		return false;
	const struct profile *profile = request->profile;
	CLEANUP(labels_cleanup) struct labels names = full_names_create(profile);
	CLEANUP(free_cleanup) bool *introduced = xcalloc(profile->function_count, sizeof(bool));
	CLEANUP(free_cleanup)
	struct amounts *of_edge = xcalloc(profile->edge_count, sizeof(*of_edge));
	CLEANUP(free_cleanup)
	struct amounts *of_root = xcalloc(profile->function_count, sizeof(*of_root));
	struct callgrind writer = {request, names, .introduced = introduced, .of_edge = of_edge,
	                           .of_root = of_root};
	choose_columns(&writer);
	for (size_t column = 0; column < writer.column_count; column++)
		for (uint32_t id = 0; id < profile->function_count; id++)
			share_cost(&writer, id, column);

	CLEANUP(free_cleanup) char *title = export_title(profile);
	fprintf(request->out,
	        "# callgrind format\nversion: 1\ncreator: instprof " INSTPROF_VERSION "\ncmd: %s\n"
	        "positions: line\n",
	        title);
	write_events(&writer);
	for (uint32_t id = 0; id < profile->function_count; id++) {
		if (graph_has_function(&profile->functions[id]))
			write_function(&writer, id);
	}
	write_roots(&writer);
	return true;
}
