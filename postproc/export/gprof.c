/* gprof's text report, as `gprof -b` lays it out, but with measured times on the edges. */
#include <inttypes.h>

#include "export/full_names.h"
#include "export/graph.h"
#include "util/cleanup.h"
#include "util/memory.h"

/* The functions of one cycle of mutual recursion, added up. */
struct cycle {
	uint64_t self_ns, children_ns, calls, inner_calls;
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

static double seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

static double percent(const struct export_request *request, uint64_t ns)
{
	uint64_t total_ns = export_self_ns(request, &request->profile->totals);
	return total_ns ? 100.0 * (double)ns / (double)total_ns : 0;
}

static uint64_t calls_from_others(const struct gprof *writer, uint32_t id)
{
	return writer->request->profile->functions[id].totals.calls - writer->self_calls[id];
}

static void write_flat_profile(const struct gprof *writer)
{
	const struct export_request *request = writer->request;
	fputs("Flat profile:\n\n"
	      "Each sample counts as 1e-06 seconds.\n"
	      "  %     cumulative        self                     self        total\n"
	      " time      seconds     seconds       calls      us/call      us/call  name\n",
	      request->out);
	CLEANUP(graph_ranking_free)
	struct graph_ranking ranking = graph_rank(request, BY_SELF_WEIGHT);
	uint64_t cumulative_ns = 0;
	for (size_t i = 0; i < ranking.count; i++) {
		uint32_t id = ranking.ids[i];
		const struct profile_totals *totals = &request->profile->functions[id].totals;
		uint64_t self_ns = export_self_ns(request, totals);
		double per_call_us = totals->calls ? 1e-3 / (double)totals->calls : 0;
		cumulative_ns += self_ns;
		fprintf(request->out, "%6.2f %11.6f %11.6f %11" PRIu64 " %12.3f %12.3f  %s\n",
		        percent(request, self_ns), seconds(cumulative_ns), seconds(self_ns),
		        totals->calls, (double)self_ns * per_call_us,
		        (double)export_total_ns(request, totals) * per_call_us,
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

static void put_times(FILE *out, uint64_t self_ns, uint64_t total_ns)
{
	fprintf(out, " %11.6f %11.6f", seconds(self_ns),
	        seconds(total_ns > self_ns ? total_ns - self_ns : 0));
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
		put_times(request->out, export_self_ns(request, &edge->totals),
		          export_total_ns(request, &edge->totals));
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
	        percent(request, export_total_ns(request, totals)));
	put_times(request->out, export_self_ns(request, totals), export_total_ns(request, totals));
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

/* The time in a member's callees outside its cycle, which never lead back into it. */
static uint64_t time_outside_cycle(const struct export_request *request, uint32_t id)
{
	const struct profile *profile = request->profile;
	const struct profile_function *function = &profile->functions[id];
	uint64_t total_ns = 0;
	for (uint32_t i = 0; i < function->callee_count; i++) {
		const struct profile_edge *edge = &profile->edges[function->first_callee + i];
		if (profile->functions[edge->callee].cycle != function->cycle)
			total_ns += export_total_ns(request, &edge->totals);
	}
	return total_ns;
}

static void add_member(const struct gprof *writer, struct cycle *cycle, uint32_t id)
{
	const struct export_request *request = writer->request;
	uint64_t inner_calls = calls_from_cycle(request->profile, id);
	cycle->self_ns += export_self_ns(request, &request->profile->functions[id].totals);
	cycle->children_ns += time_outside_cycle(request, id);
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
	uint64_t total_ns = cycle->self_ns + cycle->children_ns;
	CLEANUP(free_cleanup) char *index = xasprintf("[%zu]", cycle->index);
	fprintf(request->out, "%-7s %5.1f", index, percent(request, total_ns));
	put_times(request->out, cycle->self_ns, total_ns);
	fprintf(request->out, " %11" PRIu64 "+%-11" PRIu64 " <cycle %u as a whole> %s\n",
	        cycle->calls, cycle->inner_calls, number, index);
	for (size_t i = 0; i < cycle->members.count; i++) {
		uint32_t id = cycle->members.items[i];
		uint64_t self_ns = export_self_ns(request, &request->profile->functions[id].totals);
		fprintf(request->out, "%13s", "");
		put_times(request->out, self_ns, self_ns + time_outside_cycle(request, id));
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
