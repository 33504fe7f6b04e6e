/* Writes the page's call paths, and each thread's totals. The size is bounded: the
 * least busy threads are summed into one entry, and the smallest paths are folded. */
#include <string.h>

#include "html/page_edges.h"
#include "report/counters.h"
#include "text/units.h"
#include "util/cleanup.h"

#define MOST_THREADS 256
#define MOST_PATH_ROWS 80000

struct roster {
	/* Shallow copies of the threads that keep their own entry, in the profile's order, and
	 * then perhaps the sum of the others. */
	struct profile_thread entries[MOST_THREADS + 1];
	uint32_t ids[MOST_THREADS + 1]; /* PROFILE_NONE for the sum. */
	size_t count;
	struct profile_thread others; /* Owns the sum's arrays. */
};

static void roster_cleanup(struct roster **roster)
{
	free((*roster)->others.name);
	free((*roster)->others.functions);
	free((*roster)->others.nodes);
	free((*roster)->others.call_sites);
	free(*roster);
}

static int compare_descending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a < b) - (a > b);
}

/* The least value that at most `most` of the values reach. Sorts them. */
static uint64_t cutoff(uint64_t *values, size_t count, size_t most)
{
	if (count <= most)
		return 0;
	qsort(values, count, sizeof(*values), compare_descending);
	return values[most] + 1;
}

static void add_call_sites(struct profile_thread *sum, const struct profile_thread *thread)
{
	for (size_t i = 0; i < thread->call_site_count; i++) {
		const struct profile_call_site *site = &thread->call_sites[i];
		struct profile_call_site *slot = sum->call_sites,
		                         *end = slot + sum->call_site_count;
		while (slot < end && (slot->caller != site->caller || slot->line != site->line ||
		                      slot->file != site->file))
			slot++;
		if (slot == end) {
			sum->call_sites[sum->call_site_count++] = *site;
			continue;
		}
		slot->calls += site->calls;
		slot->inclusive_ns += site->inclusive_ns;
		slot->off_cpu_ns += site->off_cpu_ns;
	}
}

/* The sum has a slot for every function and node. Those that stay zero are not written. */
static void add_to_others(struct profile_thread *sum, const struct profile_thread *thread)
{
	for (size_t i = 0; i < thread->function_count; i++) {
		struct profile_thread_function *slot =
		        &sum->functions[thread->functions[i].function];
		slot->function = thread->functions[i].function;
		profile_totals_add(&slot->totals, &thread->functions[i].totals);
	}
	for (size_t i = 0; i < thread->node_count; i++) {
		struct profile_thread_node *slot = &sum->nodes[thread->nodes[i].node];
		slot->node = thread->nodes[i].node;
		profile_totals_add(&slot->totals, &thread->nodes[i].totals);
	}
	sum->overhead_cpu_ns += thread->overhead_cpu_ns;
	add_call_sites(sum, thread);
}

static struct roster *roster_create(struct page *page)
{
	const struct profile *profile = page->profile;
	CLEANUP(free_cleanup) uint64_t *times = xcalloc(profile->thread_count + 1, sizeof(*times));
	for (size_t i = 0; i < profile->thread_count; i++)
		times[i] = profile->threads[i].totals.exclusive[METRIC_TIME];
	uint64_t least_ns = cutoff(times, profile->thread_count, MOST_THREADS);

	struct roster *roster = xcalloc(1, sizeof(*roster));
	struct profile_thread *others = &roster->others;
	if (least_ns) {
		others->function_count = profile->function_count;
		others->functions = xcalloc(others->function_count, sizeof(*others->functions));
		others->node_count = profile->node_count;
		others->nodes = xcalloc(others->node_count, sizeof(*others->nodes));
		others->call_sites = xcalloc(profile->call_site_count, sizeof(*others->call_sites));
	}
	for (size_t i = 0; i < profile->thread_count; i++) {
		if (least_ns && profile->threads[i].totals.exclusive[METRIC_TIME] < least_ns) {
			add_to_others(others, &profile->threads[i]);
			continue;
		}
		roster->entries[roster->count] = profile->threads[i];
		roster->ids[roster->count++] = i;
	}
	if (least_ns) {
		size_t count = profile->thread_count - roster->count;
		others->name =
		        xasprintf("%s other thread%s", format_count(count).text, plural(count));
		page_note(page,
		          xasprintf("The %zu busiest threads are shown one by one. The rest are "
		                    "summed as \"%s\", which has no timeline.",
		                    roster->count, others->name));
		roster->entries[roster->count] = *others;
		roster->ids[roster->count++] = PROFILE_NONE;
	}
	return roster;
}

/* Which paths the page has, and their ids there. */
struct path_choice {
	uint64_t least_ns;
	uint32_t *ids; /* By node; 0 for one that is left out. */
};

static bool ran(const struct profile_totals *totals)
{
	bool has_events = false;
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		has_events |= totals->counters[i].inclusive != 0;
	return totals->calls || totals->inclusive[METRIC_TIME] || has_events;
}

static bool path_fits(const struct page *page, const struct profile_thread_node *row,
                      uint64_t least_ns)
{
	return row->node != PROFILE_ROOT && ran(&row->totals) &&
	       row->totals.inclusive[METRIC_TIME] >= least_ns &&
	       page->profile->nodes[row->node].depth <= page->settings->depth;
}

static uint64_t least_path_time(const struct page *page, const struct roster *roster)
{
	ARRAY(uint64_t) times = {0};
	for (const struct profile_thread *t = roster->entries; t < roster->entries + roster->count;
	     t++)
		for (size_t i = 0; i < t->node_count; i++)
			if (path_fits(page, &t->nodes[i], 0))
				*ARRAY_PUSH(times) = t->nodes[i].totals.inclusive[METRIC_TIME];
	uint64_t least_ns = cutoff(times.items, times.count, MOST_PATH_ROWS);
	free(times.items);
	return least_ns;
}

/* Fills choice->ids. */
static void write_paths(struct page *page, const struct roster *roster,
                        const struct path_choice *choice)
{
	const struct profile *profile = page->profile;
	uint32_t *ids = choice->ids;
	size_t folded = 0;
	for (const struct profile_thread *t = roster->entries; t < roster->entries + roster->count;
	     t++) {
		for (size_t i = 0; i < t->node_count; i++) {
			const struct profile_thread_node *row = &t->nodes[i];
			if (!path_fits(page, row, choice->least_ns)) {
				folded += row->node != PROFILE_ROOT && ran(&row->totals);
				continue;
			}
			for (uint32_t node = row->node; node != PROFILE_ROOT && !ids[node];
			     node = profile->nodes[node].parent)
				ids[node] = 1;
		}
	}

	json_begin_array(&page->json, "paths");
	PAGE_ROW(page, -1, -1);
	for (uint32_t node = PROFILE_ROOT + 1, next = 1; node < profile->node_count; node++) {
		if (!ids[node])
			continue;
		ids[node] = next++;
		PAGE_ROW(page, ids[profile->nodes[node].parent], profile->nodes[node].function);
	}
	json_end_array(&page->json);

	json_begin_array(&page->json, "estimated_paths");
	for (uint32_t node = PROFILE_ROOT + 1; node < profile->node_count; node++)
		if (ids[node] && profile->nodes[node].calls_estimated)
			PAGE_ROW(page, ids[node]);
	json_end_array(&page->json);

	json_uint(&page->json, "folded_paths", folded);
	if (choice->least_ns)
		page_note(page,
		          xasprintf("Call paths under %s are folded into their callers in the "
		                    "flame graphs. The figures of functions include them.",
		                    format_duration(choice->least_ns).text));
	if (folded && page->settings->depth != SIZE_MAX)
		page_note(page,
		          xasprintf("Call paths deeper than %zu are folded, as --depth asked.",
		                    page->settings->depth));
}

static void write_totals(struct page *page, uint32_t id, const struct profile_totals *totals)
{
	if (!ran(totals))
		return;
	PAGE_ROW(page, id, totals->calls, totals->exclusive[METRIC_TIME],
	         totals->inclusive[METRIC_TIME], totals->exclusive[METRIC_OFF_CPU],
	         totals->inclusive[METRIC_OFF_CPU]);
}

static void write_amounts(struct page *page, const struct profile_thread *thread,
                          enum metric metric)
{
	json_begin_array(&page->json, NULL);
	for (size_t i = 0; i < thread->function_count; i++) {
		const struct profile_thread_function *row = &thread->functions[i];
		if (row->totals.exclusive[metric] || row->totals.inclusive[metric])
			PAGE_ROW(page, row->function, row->totals.exclusive[metric],
			         row->totals.inclusive[metric]);
	}
	json_end_array(&page->json);
}

static void write_count(struct page *page, uint32_t id, struct counter_amounts amounts)
{
	if (amounts.exclusive || amounts.inclusive)
		PAGE_ROW(page, id, amounts.exclusive, amounts.inclusive);
}

static void write_function_counts(struct page *page, const struct profile_thread *thread,
                                  size_t counter)
{
	json_begin_array(&page->json, NULL);
	for (size_t i = 0; i < thread->function_count; i++)
		write_count(page, thread->functions[i].function,
		            thread->functions[i].totals.counters[counter]);
	json_end_array(&page->json);
}

static void write_path_counts(struct page *page, const struct profile_thread *thread,
                              size_t counter, const struct path_choice *choice)
{
	json_begin_array(&page->json, NULL);
	for (const struct profile_thread_node *row = thread->nodes;
	     row < thread->nodes + thread->node_count; row++)
		if (path_fits(page, row, choice->least_ns))
			write_count(page, choice->ids[row->node], row->totals.counters[counter]);
	json_end_array(&page->json);
}

static void write_counter(struct page *page, const struct roster *roster, size_t id,
                          const struct path_choice *choice)
{
	const struct profile_counter *counter = &page->profile->counters[id];
	struct json *json = &page->json;
	CLEANUP(free_cleanup)
	char *title = xasprintf("%s%s", counter->name, counter_scale_remark(counter));
	json_begin_object(json, NULL);
	page_text(page, "title", title);
	json_string(json, "unit", metric_unit_name(profile_counter_unit(counter)));
	json_bool(json, "has_inclusive", true);
	json_begin_array(json, "threads");
	for (size_t i = 0; i < roster->count; i++)
		write_function_counts(page, &roster->entries[i], id);
	json_end_array(json);
	json_string(json, "event", counter->name);
	json_bool(json, "exact", counter_is_exact(counter));
	json_begin_array(json, "paths");
	for (size_t i = 0; i < roster->count; i++)
		write_path_counts(page, &roster->entries[i], id, choice);
	json_end_array(json);
	json_end_object(json);
}

static void write_ratios(struct page *page)
{
	const struct profile *profile = page->profile;
	struct json *json = &page->json;
	json_begin_array(json, "ratios");
	for (size_t i = 0; i < profile->ratio_count; i++) {
		const struct profile_ratio *ratio = &profile->ratios[i];
		json_begin_object(json, NULL);
		page_text(page, "title", ratio->row->title);
		json_uint(json, "part", ratio->part);
		json_uint(json, "whole", ratio->whole);
		json_uint(json, "least_whole",
		          (uint64_t)RATIO_SAMPLES * profile->counters[ratio->whole].step);
		json_bool(json, "is_share", ratio->row->is_share);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Flame graphs can weigh by a counter, so only those come by path too. */
static void write_metrics(struct page *page, const struct roster *roster,
                          const struct path_choice *choice)
{
	struct json *json = &page->json;
	write_ratios(page);
	if (page->profile->counter_count)
		page_note(page, counters_text(page->profile));
	json_begin_array(json, "metrics");
	/* Counters come first, so that a ratio's indices hold here too. */
	for (size_t i = 0; i < page->profile->counter_count; i++)
		write_counter(page, roster, i, choice);
	FOR_EACH_EXTRA_METRIC(metric, page->profile) {
		const struct metric_row *row = &page->profile->metrics[metric];
		if (!row->title)
			continue;
		json_begin_object(json, NULL);
		page_text(page, "title", row->title);
		json_string(json, "unit", metric_unit_name(row->unit));
		json_bool(json, "has_inclusive", row->inclusive_key);
		json_begin_array(json, "threads");
		for (size_t i = 0; i < roster->count; i++)
			write_amounts(page, &roster->entries[i], metric);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_waiting(struct page *page, const struct profile_thread *thread)
{
	json_begin_array(&page->json, "waiting");
	for (size_t i = 0; i < thread->function_count; i++) {
		uint64_t ns = waiting_of(&thread->functions[i].totals);
		if (ns)
			PAGE_ROW(page, thread->functions[i].function, ns);
	}
	json_end_array(&page->json);
}

static void write_call_sites(struct page *page, const struct profile_thread *thread)
{
	json_begin_array(&page->json, "sites");
	for (size_t i = 0; i < thread->call_site_count; i++) {
		const struct profile_call_site *site = &thread->call_sites[i];
		if (site->caller != PROFILE_NONE && site->file &&
		    strcmp(site->file, page->profile->functions[site->caller].file ?: "") == 0)
			PAGE_ROW(page, site->caller, site->line, site->calls, site->inclusive_ns,
			         site->off_cpu_ns);
	}
	json_end_array(&page->json);
}

static void write_thread(struct page *page, const struct profile_thread *thread,
                         const struct path_choice *choice)
{
	struct json *json = &page->json;
	json_int(json, "tid", thread->tid);
	page_text(page, "name", thread->name);
	json_uint(json, "overhead_cpu_ns", thread->overhead_cpu_ns);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < thread->function_count; i++)
		write_totals(page, thread->functions[i].function, &thread->functions[i].totals);
	json_end_array(json);
	json_begin_array(json, "paths");
	for (size_t i = 0; i < thread->node_count; i++)
		if (path_fits(page, &thread->nodes[i], choice->least_ns))
			write_totals(page, choice->ids[thread->nodes[i].node],
			             &thread->nodes[i].totals);
	json_end_array(json);
	write_waiting(page, thread);
	write_call_sites(page, thread);
}

void page_write_threads(struct page *page, const struct timeline *timeline)
{
	struct json *json = &page->json;
	CLEANUP(roster_cleanup) struct roster *roster = roster_create(page);
	CLEANUP(free_cleanup) uint32_t *ids = xcalloc(page->profile->node_count, sizeof(*ids));
	struct path_choice choice = {least_path_time(page, roster), ids};
	write_paths(page, roster, &choice);

	CLEANUP(edge_finder_cleanup) struct edge_finder edges = edge_finder_create(page->profile);
	json_uint(json, "thread_count", page->profile->thread_count);
	json_begin_array(json, "threads");
	for (size_t i = 0; i < roster->count; i++) {
		uint32_t id = roster->ids[i];
		json_begin_object(json, NULL);
		json_optional_uint(json, "process", id != PROFILE_NONE, roster->entries[i].process);
		json_bool(json, "idle", id != PROFILE_NONE && page->activity.idle[id]);
		write_thread(page, &roster->entries[i], &choice);
		if (roster->count > 1)
			page_write_thread_edges(page, &edges, &roster->entries[i]);
		json_end_object(json);
	}
	json_end_array(json);

	write_metrics(page, roster, &choice);
	page_write_timeline(page, timeline, roster->ids, roster->count);
}
