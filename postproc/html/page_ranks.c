/* Writes the page's view of an MPI job: the straggler, and the most uneven functions by rank. */
#include <sys/param.h>

#include "html/page.h"
#include "report/ranks.h"
#include "util/cleanup.h"

#define MOST_FUNCTIONS 100
#define MOST_CELLS 100000

static int compare_rank(const void *wanted, const void *rank)
{
	return *(const int *)wanted - *(const int *)rank;
}

/* For each of the first `count` ranked functions, its figure of view->sort on every rank. Free it.
 */
static uint64_t *amounts_by_rank(const struct view *view, const struct rank_study *study,
                                 const struct ranking *ranking, size_t count)
{
	const struct profile *profile = view->profile;
	uint64_t *amounts = xcalloc(count * study->ranks.count, sizeof(*amounts));
	CLEANUP(free_cleanup) uint64_t **rows = xcalloc(profile->function_count, sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		rows[ranking->items[i].id] = amounts + i * study->ranks.count;
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct profile_thread *thread = &profile->threads[i];
		const int *rank =
		        bsearch(&profile->processes[thread->process].rank, study->ranks.items,
		                study->ranks.count, sizeof(int), compare_rank);
		for (size_t f = 0; rank && f < thread->function_count; f++) {
			uint64_t *row = rows[thread->functions[f].function];
			if (row)
				row[rank - study->ranks.items] +=
				        view_measure(view, &thread->functions[f].totals);
		}
	}
	return amounts;
}

static uint64_t unevenness(const struct view *view, const struct rank_study *study,
                           const struct function_spread *row)
{
	if (!view_sort_counter(view))
		return row == study->culprit ? UINT64_MAX : row->excess_ns;
	const struct spread *events = &row->counters[measure_counter(view->sort)];
	return events->max - events->mean;
}

static void write_functions(struct page *page, const char *key, const struct view *view,
                            const struct rank_study *study)
{
	struct json *json = &page->json;
	CLEANUP(ranking_cleanup) struct ranking ranking = {0};
	for (size_t i = 0; i < study->functions.count; i++) {
		const struct function_spread *spread = &study->functions.items[i];
		const char *name = page->profile->functions[spread->function].name;
		*ARRAY_PUSH(ranking) =
		        (struct ranked){spread->function, unevenness(view, study, spread), name};
	}
	ranking_sort(&ranking);
	size_t count = MIN(ranking.count, MIN(MOST_FUNCTIONS, MOST_CELLS / study->ranks.count + 1));
	if (count < ranking.count && !view_sort_counter(view))
		page_note(page, xasprintf("Ranks shows the %zu most uneven functions.", count));

	CLEANUP(free_cleanup) uint64_t *amounts = amounts_by_rank(view, study, &ranking, count);
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_uint(json, "function", ranking.items[i].id);
		json_begin_array(json, "amounts");
		for (size_t rank = 0; rank < study->ranks.count; rank++)
			PAGE_ROW(page, amounts[i * study->ranks.count + rank]);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

void page_write_ranks(struct page *page)
{
	struct json *json = &page->json;
	struct view view = {.profile = page->profile, .cpu_time = page->settings->cpu_time};
	struct query query = view_query(&view);
	CLEANUP(rank_study_cleanup) struct rank_study study = study_ranks(&query);
	if (study.ranks.count < 2 || study.functions.count == 0)
		return;
	CLEANUP(free_cleanup) char *sentence = straggler_sentence(&study, &page->labels);
	json_begin_object(json, "ranks");
	json_string(json, "finding", sentence);
	json_bool(json, "cpu_time", view.cpu_time);
	json_optional_uint(json, "straggler", study.culprit,
	                   study.culprit ? study.culprit->exclusive_ns.max_rank : 0);
	json_begin_array(json, "ranks");
	for (size_t i = 0; i < study.ranks.count; i++)
		PAGE_ROW(page, study.ranks.items[i]);
	json_end_array(json);
	write_functions(page, "functions", &view, &study);
	json_begin_array(json, "events");
	for (size_t i = 0; i < page->profile->counter_count; i++) {
		view.sort = MEASURE_COUNTER + i;
		write_functions(page, NULL, &view, &study);
	}
	json_end_array(json);
	json_end_object(json);
}
