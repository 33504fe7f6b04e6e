/* The call graph for Graphviz, pruned to the costliest functions and their heaviest edges. */
#include "export/full_names.h"
#include "export/graph.h"
#include "report/counters.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "text/units.h"
#include "util/cleanup.h"
#include "util/memory.h"

enum {
	DEFAULT_FUNCTIONS = 40,
	EDGES_PER_FUNCTION = 3,
	VIEWER_FUNCTIONS = 500, /* Beyond this, dot takes minutes and the result is unreadable. */
	LABEL_COLUMNS = 60,
	TITLE_COLUMNS = 100,
};

struct edge_list {
	uint32_t *ids;
	size_t count, left_out;
};

/* Graphviz expands backslash escapes and HTML entities in any string. */
static void put_escaped(FILE *out, const char *safe_text)
{
	for (const char *at = safe_text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
		if (*at == '&')
			fputs("amp;", out);
	}
}

static double share_of(const struct export_request *request, uint64_t weight)
{
	uint64_t total = export_total_weight(request, &request->profile->totals);
	return total ? (double)weight / (double)total : 0;
}

static void put_time(const struct export_request *request, const char *kind, uint64_t ns)
{
	fprintf(request->out, "\\n%s %s (%s)", kind, format_duration(ns).text,
	        format_share(ns, export_total_ns(request, &request->profile->totals)).text);
}

/* A line for each event and rate that is not empty. */
static void put_counters(const struct export_request *request, const struct profile_totals *totals,
                         bool with_exclusive)
{
	const struct profile *profile = request->profile;
	for (size_t i = 0; i < counter_column_count(profile); i++) {
		if (counter_column_is_empty(profile, i, totals))
			continue;
		fprintf(request->out, "\\n%s %s", counter_column_title(profile, i),
		        counter_column_text(profile, i, totals, true).text);
		if (with_exclusive)
			fprintf(request->out, " (exclusive %s)",
			        counter_column_text(profile, i, totals, false).text);
	}
}

static void write_function(const struct export_request *request, uint32_t id, const char *label)
{
	const struct profile_function *function = &request->profile->functions[id];
	fprintf(request->out, "\tf%u [label=\"", id);
	put_escaped(request->out, label);
	if (profile_has_time(request->profile, id)) {
		put_time(request, "inclusive", export_total_ns(request, &function->totals));
		put_time(request, "exclusive", export_self_ns(request, &function->totals));
	}
	put_counters(request, &function->totals, true);
	/* Redder with more weight of its own. */
	fprintf(request->out, "\\n%s call%s%s\", fillcolor=\"0.05 %.3f 1\"];\n",
	        format_count(function->totals.calls).text, plural(function->totals.calls),
	        profile_has_time(request->profile, id) ? "" : ", not timed",
	        0.04 + 0.76 * share_of(request, export_self_weight(request, &function->totals)));
}

static void write_edge(const struct export_request *request, const struct profile_edge *edge)
{
	fprintf(request->out, "\tf%u -> f%u [label=\"%s%s call%s", edge->caller, edge->callee,
	        edge->exact ? "" : "about ", format_count(edge->totals.calls).text,
	        plural(edge->totals.calls));
	if (profile_has_time(request->profile, edge->callee))
		fprintf(request->out, "\\n%s",
		        format_duration(export_total_ns(request, &edge->totals)).text);
	put_counters(request, &edge->totals, false);
	fprintf(request->out, "\", penwidth=%.2f%s];\n",
	        0.7 + 3.3 * share_of(request, export_total_weight(request, &edge->totals)),
	        edge->exact ? "" : ", style=dashed");
}

static int compare_edges(const void *left, const void *right, void *context)
{
	const struct export_request *request = context;
	const struct profile_edge *a = &request->profile->edges[*(const uint32_t *)left];
	const struct profile_edge *b = &request->profile->edges[*(const uint32_t *)right];
	uint64_t of_a = export_total_weight(request, &a->totals);
	uint64_t of_b = export_total_weight(request, &b->totals);
	if (of_a != of_b)
		return of_a > of_b ? -1 : 1;
	return a < b ? -1 : 1;
}

/* Past the limit an edge stays only if it is the heaviest one into its function. */
static struct edge_list pick_edges(struct export_request *request, const bool *shown, size_t limit)
{
	const struct profile *profile = request->profile;
	struct edge_list list = {.ids = xcalloc(profile->edge_count, sizeof(uint32_t))};
	size_t candidates = 0;
	for (uint32_t i = 0; i < profile->edge_count; i++) {
		const struct profile_edge *edge = &profile->edges[i];
		if (graph_has_edge(profile, edge) && shown[edge->caller] && shown[edge->callee])
			list.ids[candidates++] = i;
	}
	qsort_r(list.ids, candidates, sizeof(*list.ids), compare_edges, request);
	CLEANUP(free_cleanup) bool *reached = xcalloc(profile->function_count, sizeof(*reached));
	for (size_t i = 0; i < candidates; i++) {
		const struct profile_edge *edge = &profile->edges[list.ids[i]];
		if (i / EDGES_PER_FUNCTION < limit || !reached[edge->callee])
			list.ids[list.count++] = list.ids[i];
		reached[edge->callee] |= edge->caller != edge->callee;
	}
	list.left_out = candidates - list.count;
	return list;
}

static void write_heading(const struct export_request *request, size_t functions_left_out,
                          size_t edges_left_out)
{
	CLEANUP(free_cleanup) char *command = export_title(request->profile);
	CLEANUP(free_cleanup) char *title = text_fit(command, TITLE_COLUMNS);
	fputs("digraph profile {\n\tgraph [fontname=\"Helvetica\", labelloc=t, label=\"",
	      request->out);
	put_escaped(request->out, title);
	if (request->weight != MEASURE_EXCLUSIVE)
		fprintf(request->out, "\\nChosen and coloured by %s",
		        measure_event(request->profile, request->weight)->name);
	if (functions_left_out)
		fprintf(request->out, "\\nLeft out: %zu function%s (--limit 0 shows all)",
		        functions_left_out, plural(functions_left_out));
	if (edges_left_out)
		fprintf(request->out, "\\nLeft out: %zu light edge%s between those shown",
		        edges_left_out, plural(edges_left_out));
	if (!request->profile->complete)
		fputs("\\nThe profile is incomplete: calls are missing", request->out);
	fputs("\"];\n"
	      "\tnode [fontname=\"Helvetica\", fontsize=11, shape=box, style=\"filled,rounded\"];\n"
	      "\tedge [fontname=\"Helvetica\", fontsize=10, color=\"gray35\"];\n",
	      request->out);
}

bool export_dot(struct export_request *request, struct error *err)
{
	if (!graph_load(request, err))
		return false;
	const struct profile *profile = request->profile;
	CLEANUP(graph_ranking_free)
	struct graph_ranking ranking = graph_rank(request, BY_TOTAL_WEIGHT);
	size_t limit = request->limit ? request->limit : DEFAULT_FUNCTIONS;
	size_t count = ranking.count < limit ? ranking.count : limit;
	if (count > VIEWER_FUNCTIONS)
		print_warning(
		        "a graph of %s functions is too large for dot to lay out well; trim it "
		        "with --limit or -f",
		        format_count(count).text);
	CLEANUP(free_cleanup) bool *shown = xcalloc(profile->function_count, sizeof(*shown));
	for (size_t i = 0; i < count; i++)
		shown[ranking.ids[i]] = true;
	struct edge_list edges = pick_edges(request, shown, limit);

	write_heading(request, ranking.count - count, edges.left_out);
	CLEANUP(labels_cleanup) struct labels labels = labels_create(profile, LABEL_COLUMNS);
	for (size_t i = 0; i < count; i++)
		write_function(request, ranking.ids[i], labels.of[ranking.ids[i]]);
	for (size_t i = 0; i < edges.count; i++)
		write_edge(request, &profile->edges[edges.ids[i]]);
	fputs("}\n", request->out);
	free(edges.ids);
	return true;
}
