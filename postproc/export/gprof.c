/* gprof's text report, as `gprof -b` lays it out, but with measured weights on the edges. */
#include <inttypes.h>

#include "export/full_names.h"
#include "export/graph.h"
#include "report/counters.h"
#include "util/cleanup.h"
#include "util/memory.h"

/* The functions of one cycle of mutual recursion, added up. */
struct cycle {
	uint64_t self, children, calls, inner_calls;
	size_t index; /* Its entry in the call graph; 0 when no member is shown. */
	ARRAY(uint32_t) members;
};

struct gprof {
	const struct export_request *request;
	struct labels names;
	size_t *index;        /* By function: its entry in the call graph, from 1. */
	uint64_t *self_calls; /* By function: calls to itself, which gprof counts apart. */
	struct cycle *cycles; /* By number. */
};

/* In seconds or in events. gprof2dot needs the decimal point in both. */
static void put_weight(const struct export_request *request, uint64_t weight)
{
	if (export_counted_event(request))
		fprintf(request->out, " %11.2f", (double)weight);
	else
		fprintf(request->out, " %11.6f", (double)weight / 1e9);
}

static double percent(const struct export_request *request, uint64_t weight)
{
	uint64_t total = export_self_weight(request, &request->profile->totals);
	return total ? 100.0 * (double)weight / (double)total : 0;
}

static uint64_t calls_from_others(const struct gprof *writer, uint32_t id)
{
	return writer->request->profile->functions[id].totals.calls - writer->self_calls[id];
}

static void write_flat_heading(const struct export_request *request)
{
	const struct profile_counter *event = measure_event(request->profile, request->weight);
	bool is_count = export_counted_event(request);
	fprintf(request->out, "Flat profile:\n\nEach sample counts as %s%s%s%s.\n",
	        is_count ? "1 event" : "1e-06 seconds", event ? " of " : "",
	        event ? event->name : "", event ? counter_scale_remark(event) : "");
	const char *unit = is_count ? "events" : "seconds",
	           *rate = is_count ? "events/call" : "us/call";
	fprintf(request->out,
	        "  %%     cumulative        self                     self        total\n"
	        " time  %11s %11s       calls %12s %12s  name\n",
	        unit, unit, rate, rate);
}

static void write_flat_profile(const struct gprof *writer)
{
	const struct export_request *request = writer->request;
	write_flat_heading(request);
	double per_call_unit = export_counted_event(request) ? 1 : 1e-3;
	CLEANUP(graph_ranking_free)
	struct graph_ranking ranking = graph_rank(request, BY_SELF_WEIGHT);
	uint64_t cumulative = 0;
	for (size_t i = 0; i < ranking.count; i++) {
		uint32_t id = ranking.ids[i];
		const struct profile_totals *totals = &request->profile->functions[id].totals;
		uint64_t self = export_self_weight(request, totals);
		double per_call = totals->calls ? per_call_unit / (double)totals->calls : 0;
		cumulative += self;
		fprintf(request->out, "%6.2f", percent(request, self));
		put_weight(request, cumulative);
		put_weight(request, self);
		fprintf(request->out, " %11" PRIu64 " %12.3f %12.3f  %s\n", totals->calls,
		        (double)self * per_call,
		        (double)export_total_weight(request, totals) * per_call,
		        writer->names.of[id]);
	}
}

static void end_entry(FILE *out)
{
	fputs("-----------------------------------------------\n", out);
}

static void end_line_with_name(const struct gprof *writer, uint32_t id)
{
	FILE *out = writer->request->out;
	uint32_t cycle = writer->request->profile->functions[id].cycle;
	fputs(writer->names.of[id], out);
	if (cycle)
		fprintf(out, " <cycle %u>", cycle);
	fprintf(out, " [%zu]\n", writer->index[id]);
}

static void put_self_and_children(const struct export_request *request, uint64_t self,
                                  uint64_t total)
{
	put_weight(request, self);
	put_weight(request, total > self ? total - self : 0);
}

/* Returns whether there was a line to write. */
static bool write_edge(const struct gprof *writer, const struct profile_edge *edge, uint32_t other)
{
	const struct export_request *request = writer->request;
	if (!graph_has_edge(request->profile, edge))
		return false;
	if (edge->caller == edge->callee) {
		fprintf(request->out, "%37s %11" PRIu64 "%17s", "", edge->totals.calls, "");
	} else {
		fprintf(request->out, "%13s", "");
		put_self_and_children(request, export_self_weight(request, &edge->totals),
		                      export_total_weight(request, &edge->totals));
		fprintf(request->out, " %11" PRIu64 "/%-11" PRIu64 "     ", edge->totals.calls,
		        calls_from_others(writer, edge->callee));
	}
	end_line_with_name(writer, other);
	return true;
}

static void write_primary_line(const struct gprof *writer, uint32_t id)
{
	const struct export_request *request = writer->request;
	const struct profile_totals *totals = &request->profile->functions[id].totals;
	CLEANUP(free_cleanup) char *index = xasprintf("[%zu]", writer->index[id]);
	fprintf(request->out, "%-7s %5.1f", index,
	        percent(request, export_total_weight(request, totals)));
	put_self_and_children(request, export_self_weight(request, totals),
	                      export_total_weight(request, totals));
	fprintf(request->out, " %11" PRIu64, calls_from_others(writer, id));
	if (writer->self_calls[id])
		fprintf(request->out, "+%-11" PRIu64 " ", writer->self_calls[id]);
	else
		fprintf(request->out, "%13s", "");
	end_line_with_name(writer, id);
}

static void write_entry(const struct gprof *writer, uint32_t id)
{
	const struct profile *profile = writer->request->profile;
	const struct profile_function *function = &profile->functions[id];
	bool called = false;
	for (uint32_t i = 0; i < function->caller_count; i++) {
		const struct profile_edge *edge =
		        &profile->edges[profile->caller_edges[function->first_caller + i]];
		called |= write_edge(writer, edge, edge->caller);
	}
	if (!called || function->root_calls)
		fprintf(writer->request->out, "%66s<spontaneous>\n", "");
	write_primary_line(writer, id);
	for (uint32_t i = 0; i < function->callee_count; i++) {
		const struct profile_edge *edge = &profile->edges[function->first_callee + i];
		write_edge(writer, edge, edge->callee);
	}
	end_entry(writer->request->out);
}

static uint64_t calls_from_cycle(const struct profile *profile, uint32_t id)
{
	const struct profile_function *function = &profile->functions[id];
	uint64_t calls = 0;
	for (uint32_t i = 0; i < function->caller_count; i++) {
		const struct profile_edge *edge =
		        &profile->edges[profile->caller_edges[function->first_caller + i]];
		if (edge->caller != id && profile->functions[edge->caller].cycle == function->cycle)
			calls += edge->totals.calls;
	}
	return calls;
}

/* The weight in a member's callees outside its cycle, which never lead back into it. */
static uint64_t weight_outside_cycle(const struct export_request *request, uint32_t id)
{
	const struct profile *profile = request->profile;
	const struct profile_function *function = &profile->functions[id];
	uint64_t total = 0;
	for (uint32_t i = 0; i < function->callee_count; i++) {
		const struct profile_edge *edge = &profile->edges[function->first_callee + i];
		if (profile->functions[edge->callee].cycle != function->cycle)
			total += export_total_weight(request, &edge->totals);
	}
	return total;
}

static void add_member(const struct gprof *writer, struct cycle *cycle, uint32_t id)
{
	const struct export_request *request = writer->request;
	uint64_t inner_calls = calls_from_cycle(request->profile, id);
	cycle->self += export_self_weight(request, &request->profile->functions[id].totals);
	cycle->children += weight_outside_cycle(request, id);
	cycle->inner_calls += inner_calls;
	cycle->calls += calls_from_others(writer, id) - inner_calls;
	*ARRAY_PUSH(cycle->members) = id;
}

/* A cycle's entry stands just before that of its costliest member. */
static void number_entries(const struct gprof *writer, const struct graph_ranking *ranking)
{
	size_t entries = 0;
	for (size_t i = 0; i < ranking->count; i++) {
		uint32_t id = ranking->ids[i];
		uint32_t number = writer->request->profile->functions[id].cycle;
		if (number && !writer->cycles[number].index)
			writer->cycles[number].index = ++entries;
		if (number)
			add_member(writer, &writer->cycles[number], id);
		writer->index[id] = ++entries;
	}
}

static void write_cycle(const struct gprof *writer, uint32_t number)
{
	const struct export_request *request = writer->request;
	const struct cycle *cycle = &writer->cycles[number];
	uint64_t total = cycle->self + cycle->children;
	CLEANUP(free_cleanup) char *index = xasprintf("[%zu]", cycle->index);
	fprintf(request->out, "%-7s %5.1f", index, percent(request, total));
	put_self_and_children(request, cycle->self, total);
	fprintf(request->out, " %11" PRIu64 "+%-11" PRIu64 " <cycle %u as a whole> %s\n",
	        cycle->calls, cycle->inner_calls, number, index);
	for (size_t i = 0; i < cycle->members.count; i++) {
		uint32_t id = cycle->members.items[i];
		uint64_t self =
		        export_self_weight(request, &request->profile->functions[id].totals);
		fprintf(request->out, "%13s", "");
		put_self_and_children(request, self, self + weight_outside_cycle(request, id));
		fprintf(request->out, " %11" PRIu64 "%17s", calls_from_cycle(request->profile, id),
		        "");
		end_line_with_name(writer, id);
	}
	end_entry(request->out);
}

bool export_gprof(struct export_request *request, struct error *err)
{
	if (!graph_load(request, err))
		return false;
	const struct profile *profile = request->profile;
	CLEANUP(labels_cleanup) struct labels names = full_names_create(profile);
	CLEANUP(graph_ranking_free)
	struct graph_ranking ranking = graph_rank(request, BY_TOTAL_WEIGHT);
	CLEANUP(free_cleanup) size_t *index = xcalloc(profile->function_count, sizeof(*index));
	CLEANUP(free_cleanup)
	uint64_t *self_calls = xcalloc(profile->function_count, sizeof(uint64_t));
	for (size_t i = 0; i < profile->edge_count; i++) {
		if (profile->edges[i].caller == profile->edges[i].callee)
			self_calls[profile->edges[i].caller] = profile->edges[i].totals.calls;
	}

	CLEANUP(free_cleanup)
	struct cycle *cycles = xcalloc(profile->cycle_count + 1, sizeof(*cycles));
	struct gprof writer = {request, names, index, self_calls, cycles};
	number_entries(&writer, &ranking);
	write_flat_profile(&writer);
	fputs("\f\n\t\t\tCall graph\n\n"
	      "index  % time        self    children      called             name\n",
	      request->out);
	for (size_t i = 0; i < ranking.count; i++) {
		uint32_t id = ranking.ids[i];
		uint32_t number = profile->functions[id].cycle;
		if (number && cycles[number].members.items[0] == id)
			write_cycle(&writer, number);
		write_entry(&writer, id);
	}
	for (size_t i = 1; i <= profile->cycle_count; i++)
		free(cycles[i].members.items);
	fputs("\f\n", request->out);
	return true;
}
