#include "analysis/remarks.h"

#include <string.h>

#include "filter/glob.h"
#include "util/cleanup.h"

struct search {
	const struct query *query;
	const char *const *files;
	size_t file_count;
	bool *is_shown; /* By function. */
	struct remarks *remarks;
};

static bool is_wanted(const struct search *search, const char *file, uint32_t line)
{
	bool wanted = search->file_count == 0;
	for (size_t i = 0; file && i < search->file_count; i++)
		wanted |= glob_covers_path(
		        (struct glob){search->files[i], strlen(search->files[i])}, file);
	return wanted && file && line;
}

static void add_functions(const struct search *search)
{
	const struct profile *profile = search->query->profile;
	struct remarks *remarks = search->remarks;
	CLEANUP(ranking_cleanup) struct ranking ranking = rank_functions(search->query);
	for (size_t i = 0; i < ranking.count; i++) {
		uint32_t id = ranking.items[i].id;
		const struct profile_function *function = &profile->functions[id];
		if (!is_wanted(search, function->file, function->line)) {
			/* A chosen file's code may be inlined anywhere. */
			if (search->file_count)
				line_times_add(&remarks->times, profile, id);
		} else if ((search->is_shown[id] = remarks->list.count < search->query->limit)) {
			*ARRAY_PUSH(remarks->list) = (struct remark){.file = function->file,
			                                             .line = function->line,
			                                             .kind = REMARK_DEFINITION,
			                                             .function = id,
			                                             .totals = function->totals};
			struct code_cost unplaced = line_times_add(&remarks->times, profile, id);
			remarks->unplaced += code_weight(&unplaced, search->query->sort);
		} else {
			remarks->left_out++;
		}
	}
}

/* The calls that the shown functions make; with patterns also the lines that call them. */
static void add_calls(const struct search *search)
{
	const struct profile *profile = search->query->profile;
	for (size_t i = 0; i < profile->call_site_count; i++) {
		const struct profile_call_site *site = &profile->call_sites[i];
		if (site->caller != PROFILE_NONE &&
		    (search->is_shown[site->caller] ||
		     (search->query->pattern_count && search->is_shown[site->callee])) &&
		    is_wanted(search, site->file, site->line))
			*ARRAY_PUSH(search->remarks->list) = (struct remark){
			        .file = site->file,
			        .line = site->line,
			        .kind = REMARK_CALL,
			        .function = site->callee,
			        .totals = {.calls = site->calls,
			                   .inclusive[METRIC_TIME] = site->inclusive_ns}};
	}
}

static void add_samples(const struct search *search)
{
	struct remarks *remarks = search->remarks;
	for (size_t i = 0; i < remarks->times.list.count; i++) {
		const struct line_time *time = &remarks->times.list.items[i];
		if (!is_wanted(search, time->file, time->line))
			continue;
		remarks->placed +=
		        time->is_inlined ? 0 : code_weight(&time->cost, search->query->sort);
		*ARRAY_PUSH(remarks->list) =
		        (struct remark){.file = time->file,
		                        .line = time->line,
		                        .kind = time->is_inlined ? REMARK_INLINED
		                                : time->callee   ? REMARK_UNPROBED
		                                                 : REMARK_OWN_TIME,
		                        .function = time->function,
		                        .callee = time->callee,
		                        .sampled = time->cost};
	}
}

static int compare(uint32_t a, uint32_t b)
{
	return (a > b) - (a < b);
}

static int compare_remarks(const void *left, const void *right)
{
	const struct remark *a = left, *b = right;
	return strcmp(a->file, b->file) ?: compare(a->line, b->line) ?: compare(a->kind, b->kind) ?:
	       remark_is_sampled(a) ? strcmp(a->callee ?: "", b->callee ?: "")
	                            : compare(a->function, b->function);
}

/* A line can have several call instructions, and be inlined into several functions. */
static void sort_and_merge(struct remarks *remarks)
{
	struct remark *all = remarks->list.items;
	qsort(all, remarks->list.count, sizeof(*all), compare_remarks);
	size_t last = 0;
	for (size_t i = 1; i < remarks->list.count; i++) {
		if (compare_remarks(&all[last], &all[i])) {
			all[++last] = all[i];
			continue;
		}
		profile_totals_add(&all[last].totals, &all[i].totals);
		code_cost_add(&all[last].sampled, &all[i].sampled);
	}
	remarks->list.count = last + 1;
}

struct remarks remarks_find(const struct query *query, const char *const *files, size_t file_count)
{
	struct remarks remarks = {0};
	CLEANUP(free_cleanup)
	bool *is_shown = xcalloc(query->profile->function_count, sizeof(bool));
	struct search search = {query, files, file_count, is_shown, &remarks};
	add_functions(&search);
	add_calls(&search);
	add_samples(&search);
	if (remarks.list.count)
		sort_and_merge(&remarks);
	return remarks;
}

void remarks_cleanup(struct remarks *remarks)
{
	free(remarks->list.items);
	line_times_cleanup(&remarks->times);
}
