/* Writes the call graph's edges: all of them, and each thread's part. A thread's part comes from
 * all its paths, so it is whole however few of them the page carries. */
#include "html/page_edges.h"

#include "model/rollup.h"
#include "util/cleanup.h"

struct edge_part {
	uint64_t calls, inclusive_ns, off_cpu_ns;
	uint64_t events[MAX_COUNTERS]; /* Inclusive. */
};

struct edge_finder edge_finder_create(const struct profile *profile)
{
	struct id_map edges = {0};
	for (uint32_t i = 0; i < profile->edge_count; i++)
		id_map_intern(&edges, id_pair(profile->edges[i].caller, profile->edges[i].callee),
		              i);
	size_t count = profile->node_count;
	uint32_t *of_node = xcalloc(count, sizeof(*of_node));
	CLEANUP(free_cleanup) uint32_t *parents = xcalloc(count, sizeof(*parents));
	of_node[PROFILE_ROOT] = parents[PROFILE_ROOT] = ID_NONE;
	for (size_t i = PROFILE_ROOT + 1; i < count; i++) {
		const struct profile_node *node = &profile->nodes[i];
		parents[i] = node->parent;
		of_node[i] = id_map_find(
		        &edges, id_pair(profile->nodes[node->parent].function, node->function));
	}
	id_map_clear(&edges);
	return (struct edge_finder){of_node,
	                            rollup_outermost(parents, of_node, count, profile->edge_count)};
}

void edge_finder_cleanup(struct edge_finder *finder)
{
	free(finder->of_node);
	free(finder->outermost);
}

void page_write_edges(struct page *page)
{
	json_begin_array(&page->json, "edges");
	for (size_t i = 0; i < page->profile->edge_count; i++) {
		const struct profile_edge *edge = &page->profile->edges[i];
		PAGE_ROW(page, edge->caller, edge->callee, edge->totals.calls,
		         edge->totals.inclusive[METRIC_TIME],
		         edge->totals.inclusive[METRIC_OFF_CPU], edge->exact);
		for (size_t k = 0; k < page->profile->counter_count; k++)
			PAGE_ROW(page, edge->totals.counters[k].inclusive);
	}
	json_end_array(&page->json);
}

void page_write_thread_edges(struct page *page, const struct edge_finder *finder,
                             const struct profile_thread *thread)
{
	size_t count = page->profile->edge_count;
	CLEANUP(free_cleanup) struct edge_part *parts = xcalloc(count, sizeof(*parts));
	for (size_t i = 0; i < thread->node_count; i++) {
		const struct profile_thread_node *row = &thread->nodes[i];
		if (finder->of_node[row->node] == ID_NONE)
			continue;
		struct edge_part *part = &parts[finder->of_node[row->node]];
		part->calls += row->totals.calls;
		if (!finder->outermost[row->node])
			continue;
		part->inclusive_ns += row->totals.inclusive[METRIC_TIME];
		part->off_cpu_ns += row->totals.inclusive[METRIC_OFF_CPU];
		for (size_t k = 0; k < MAX_COUNTERS; k++)
			part->events[k] += row->totals.counters[k].inclusive;
	}
	json_begin_array(&page->json, "edges");
	for (size_t i = 0; i < count; i++) {
		if (!parts[i].calls && !parts[i].inclusive_ns && !has_events(parts[i].events))
			continue;
		PAGE_ROW(page, i, parts[i].calls, parts[i].inclusive_ns, parts[i].off_cpu_ns);
		page_events(page, parts[i].events);
	}
	json_end_array(&page->json);
}
