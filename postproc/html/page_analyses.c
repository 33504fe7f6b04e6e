/* Writes the page's locks, heap and growth, each only if it was recorded. */
#include "html/page.h"
#include "report/locks.h"
#include "text/units.h"
#include "util/cleanup.h"

#define MOST_LOCKS 100
#define MOST_WAITS 10
#define MOST_BLOCKED 50
#define MOST_PATH_NAMES 100
#define MOST_HEAP_PATHS 10000
#define MOST_POINTS 400

static size_t at_most(size_t count, size_t limit)
{
	return count < limit ? count : limit;
}

/* The innermost functions of a path, root first; null for PROFILE_NONE. */
static void write_path(struct page *page, const char *key, uint32_t node)
{
	if (node == PROFILE_NONE) {
		json_null(&page->json, key);
		return;
	}
	CLEANUP(free_cleanup) uint32_t *path = profile_path(page->profile, node);
	size_t depth = page->profile->nodes[node].depth;
	json_begin_array(&page->json, key);
	for (size_t i = depth - at_most(depth, MOST_PATH_NAMES); i < depth; i++)
		PAGE_ROW(page, path[i]);
	json_end_array(&page->json);
}

static void write_lock(struct page *page, const struct lock *lock)
{
	struct json *json = &page->json;
	json_begin_object(json, NULL);
	CLEANUP(free_cleanup) char *name = lock_label(&page->labels, lock);
	page_text(page, "name", name);
	json_lock_fields(json, lock);
	json_begin_array(json, "waits");
	for (size_t i = 0; i < at_most(lock->wait_count, MOST_WAITS); i++) {
		const struct lock_wait *wait = &lock->waits[i];
		CLEANUP(free_cleanup)
		char *sentence = lock_wait_sentence(page->profile, &page->labels, lock, wait);
		json_begin_object(json, NULL);
		page_text(page, "sentence", sentence);
		write_path(page, "waiter", wait->waiter);
		write_path(page, "holder", wait->holder);
		json_wait_fields(json, wait);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_locks(struct page *page, const struct lock_results *results)
{
	struct json *json = &page->json;
	json_begin_object(json, "locks");
	json_lock_totals(json, results);
	json_begin_array(json, "locks");
	size_t written[2] = {0}; /* By `idle`. */
	for (size_t i = 0; i < results->lock_count; i++)
		if (written[results->locks[i].idle]++ < MOST_LOCKS)
			write_lock(page, &results->locks[i]);
	json_end_array(json);
	if (written[false] > MOST_LOCKS || written[true] > MOST_LOCKS)
		page_note(page,
		          xstrdup("Only the locks most waited for are shown; `instprof locks` "
		                  "has the rest."));

	json_begin_array(json, "deadlocked");
	for (size_t i = 0; i < at_most(results->blocked_count, MOST_BLOCKED); i++) {
		if (!results->blocked[i].deadlock)
			break;
		CLEANUP(free_cleanup)
		char *sentence = lock_blocked_sentence(page->profile, &page->labels, results,
		                                       &results->blocked[i]);
		page_text(page, NULL, sentence);
	}
	json_end_array(json);
	json_end_object(json);
}

/* Whether a path has more than one part in `parts` of any of the heap's measures. */
static bool heap_path_matters(const struct heap_results *heap, uint32_t node, uint64_t parts)
{
	const struct heap_totals *part = &heap->nodes_inclusive[node], *all = &heap->totals;
	return part->allocations > all->allocations / parts || part->bytes > all->bytes / parts ||
	       part->peak_bytes > all->peak_bytes / parts ||
	       part->leaked_bytes > all->leaked_bytes / parts ||
	       part->temporary > all->temporary / parts;
}

static void write_heap_paths(struct page *page, const struct heap_results *heap)
{
	const struct profile *profile = page->profile;
	uint64_t parts = UINT64_MAX;
	for (; parts > 1; parts /= 2) {
		size_t count = 0;
		for (size_t node = 0; node < profile->node_count; node++)
			count += heap_path_matters(heap, node, parts);
		if (count <= MOST_HEAP_PATHS)
			break;
	}
	if (parts < UINT64_MAX)
		page_note(page,
		          xasprintf("The heap's flame graph folds paths with less than one part "
		                    "in %s.",
		                    format_count(parts).text));

	CLEANUP(free_cleanup) uint32_t *ids = xcalloc(profile->node_count, sizeof(*ids));
	const struct heap_totals *all = &heap->totals;
	json_begin_array(&page->json, "paths");
	PAGE_ROW(page, -1, -1, all->bytes, all->allocations, all->peak_bytes, all->leaked_bytes,
	         all->temporary);
	for (uint32_t node = PROFILE_ROOT + 1, next = 1; node < profile->node_count; node++) {
		if (!heap_path_matters(heap, node, parts))
			continue;
		const struct heap_totals *part = &heap->nodes_inclusive[node];
		ids[node] = next++;
		PAGE_ROW(page, ids[profile->nodes[node].parent], profile->nodes[node].function,
		         part->bytes, part->allocations, part->peak_bytes, part->leaked_bytes,
		         part->temporary);
	}
	json_end_array(&page->json);
}

static void write_heap(struct page *page, const struct heap_results *heap)
{
	json_begin_object(&page->json, "heap");
	write_heap_paths(page, heap);
	json_begin_array(&page->json, "functions");
	for (size_t i = 0; i < page->profile->function_count; i++) {
		const struct heap_totals *own = &heap->functions[i];
		if (own->allocations)
			PAGE_ROW(page, i, own->bytes, own->allocations, own->peak_bytes,
			         own->leaked_bytes, own->temporary);
	}
	json_end_array(&page->json);
	json_end_object(&page->json);
}

/* Writes evenly spaced points, with the last, as rows of: size, cost, cost on the fitted curve. */
static void write_curve(struct page *page, const char *key, const struct growth_series *series,
                        enum growth_cost cost)
{
	struct json *json = &page->json;
	const struct fit *fit = &series->fits[cost];
	json_begin_object(json, key);
	json_string(json, "fit", growth_class_name(fit->growth));
	page_text(page, "reason", fit->reason);
	json_double(json, "error", fit->error);
	json_double(json, "base", fit->growth == GROWTH_EXPONENTIAL ? fit->base : 0);
	json_double(json, "smallest_size", fit->smallest_size);
	json_bool(json, "with_probes", fit->with_probes);
	json_begin_array(json, "points");
	size_t stride = series->point_count / MOST_POINTS + 1;
	size_t count = cost == GROWTH_CALLS && series->lacks_calls ? 0 : series->point_count;
	for (size_t i = (series->point_count - 1) % stride; i < count; i += stride) {
		const struct growth_point *point = &series->points[i];
		json_uint(json, NULL, point->size);
		json_double(json, NULL, growth_point_cost(point, cost));
		json_double(json, NULL,
		            fit->growth == GROWTH_UNDECIDED ? 0 : fit_cost(fit, point->size));
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_growth(struct page *page, const struct growth_results *growth)
{
	json_begin_array(&page->json, "growth");
	for (size_t i = 0; i < growth->series_count; i++) {
		const struct growth_series *series = &growth->series[i];
		json_begin_object(&page->json, NULL);
		json_uint(&page->json, "function", series->function);
		write_curve(page, "calls", series, GROWTH_CALLS);
		write_curve(page, "wall", series, GROWTH_WALL_TIME);
		write_curve(page, "cpu", series, GROWTH_CPU_TIME);
		json_begin_array(&page->json, "events");
		for (size_t k = 0; k < growth->counter_count; k++)
			write_curve(page, NULL, series, GROWTH_EVENT + k);
		json_end_array(&page->json);
		json_end_object(&page->json);
	}
	json_end_array(&page->json);
}

void page_write_analyses(struct page *page, const struct analysis_results *results)
{
	if (page->settings->partial && (page->profile->with_locks || page->profile->with_heap))
		page_note(page, xstrdup("Locks and heap need all of a process's events, so "
		                        "--thread, --from and --to leave them out."));
	if (results->locks)
		write_locks(page, results->locks);
	if (results->heap)
		write_heap(page, results->heap);
	if (results->growth && results->growth->series_count)
		write_growth(page, results->growth);
}
