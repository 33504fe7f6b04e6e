#include "report/rank_study.h"

#include <sys/param.h>

#include "util/cleanup.h"

/* An excess under one part in this many of a rank's time is no imbalance. */
#define IMBALANCE_MATTERS 20
/* How much less an excess counts when it looks like waiting for other ranks. */
#define WAITING_DISCOUNT 4

struct share {
	uint32_t function;
	const struct profile_totals *totals;
	int rank;
};

bool require_ranks(const struct profile *profile, struct error *err)
{
	for (size_t i = 0; i < profile->thread_count; i++) {
		if (profile->processes[profile->threads[i].process].rank >= 0)
			return true;
	}
	fail(err, "%s has no MPI ranks", profile->path);
	return fail_hint(err, "run the program under mpirun or srun, or use --by process");
}

static int compare_ints(const void *left, const void *right)
{
	int a = *(const int *)left;
	int b = *(const int *)right;
	return (a > b) - (a < b);
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left;
	const struct share *b = right;
	return (a->function > b->function) - (a->function < b->function);
}

static void list_ranks(const struct profile *profile, struct job *job)
{
	for (size_t i = 0; i < profile->thread_count; i++) {
		int rank = profile->processes[profile->threads[i].process].rank;
		if (rank >= 0)
			*ARRAY_PUSH(job->ranks) = rank;
	}
	int *ranks = job->ranks.items;
	if (!ranks)
		return;
	qsort(ranks, job->ranks.count, sizeof(int), compare_ints);
	size_t count = 1;
	for (size_t i = 1; i < job->ranks.count; i++) {
		if (ranks[i] != ranks[count - 1])
			ranks[count++] = ranks[i];
	}
	job->ranks.count = count;
}

/* Leaves each rank's figure in `values`. A rank that never called the function has zero. */
static struct spread measure_spread(const struct view *view, enum measure measure,
                                    const struct job *job, const struct profile_totals *by_rank,
                                    uint64_t *values)
{
	const struct view measuring = {.cpu_time = view->cpu_time, .sort = measure};
	struct spread spread = {.min = UINT64_MAX};
	uint64_t sum = 0;
	for (size_t i = 0; i < job->ranks.count; i++) {
		values[i] = view_measure(&measuring, &by_rank[i]);
		sum += values[i];
		if (values[i] < spread.min) {
			spread.min = values[i];
			spread.min_rank = job->ranks.items[i];
		}
		if (i == 0 || values[i] > spread.max) {
			spread.max = values[i];
			spread.max_rank = job->ranks.items[i];
		}
	}
	spread.mean = sum / MAX(job->ranks.count, 1);
	return spread;
}

static void add_function(const struct view *view, struct job *job, const struct share *shares,
                         size_t count)
{
	size_t ranks = job->ranks.count;
	CLEANUP(free_cleanup) struct profile_totals *by_rank = xcalloc(ranks, sizeof(*by_rank));
	CLEANUP(free_cleanup) uint64_t *values = xcalloc(ranks, sizeof(uint64_t));
	for (size_t i = 0; i < count; i++) {
		const int *rank = bsearch(&shares[i].rank, job->ranks.items, ranks, sizeof(int),
		                          compare_ints);
		profile_totals_add(&by_rank[rank - job->ranks.items], shares[i].totals);
		job->total_ns += view_exclusive_ns(view, shares[i].totals);
	}
	struct function_spread *row = ARRAY_PUSH(job->functions);
	row->function = shares->function;
	row->calls = measure_spread(view, MEASURE_CALLS, job, by_rank, values);
	row->off_cpu_ns = measure_spread(view, MEASURE_OFF_CPU, job, by_rank, values);
	row->inclusive_ns = measure_spread(view, MEASURE_INCLUSIVE, job, by_rank, values);
	row->exclusive_ns = measure_spread(view, MEASURE_EXCLUSIVE, job, by_rank, values);
	qsort(values, ranks, sizeof(uint64_t), compare_values);
	row->excess_ns = row->exclusive_ns.max - (values[(ranks - 1) / 2] + values[ranks / 2]) / 2;
}

/* Ranks that finish early wait in MPI, often by spinning, so their time matches the straggler's.
 * Such a wait shows in a function that all ranks call equally often, and that is either nearly
 * free on one rank or a caller of the real work. */
static uint64_t suspicion(const struct profile *profile, const struct function_spread *row)
{
	bool like_waiting = row->calls.min == row->calls.max &&
	                    (row->exclusive_ns.min < row->exclusive_ns.max / IMBALANCE_MATTERS ||
	                     profile->functions[row->function].callee_count > 0);
	return like_waiting ? row->excess_ns / WAITING_DISCOUNT : row->excess_ns;
}

struct job study_job(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct job job = {0};
	list_ranks(profile, &job);
	ARRAY(struct share) shares = {0};
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct profile_thread *thread = &profile->threads[i];
		int rank = profile->processes[thread->process].rank;
		for (size_t f = 0; rank >= 0 && f < thread->function_count; f++)
			*ARRAY_PUSH(shares) = (struct share){thread->functions[f].function,
			                                     &thread->functions[f].totals, rank};
	}
	if (shares.count)
		qsort(shares.items, shares.count, sizeof(struct share), compare_shares);
	for (size_t start = 0, end = 0; start < shares.count; start = end) {
		while (end < shares.count &&
		       shares.items[end].function == shares.items[start].function)
			end++;
		add_function(view, &job, shares.items + start, end - start);
	}
	free(shares.items);

	for (size_t i = 0; i < job.functions.count; i++) {
		const struct function_spread *row = &job.functions.items[i];
		if (row->excess_ns > job.total_ns / MAX(job.ranks.count, 1) / IMBALANCE_MATTERS &&
		    (!job.culprit || suspicion(profile, row) > suspicion(profile, job.culprit)))
			job.culprit = row;
	}
	return job;
}

void job_cleanup(struct job *job)
{
	free(job->ranks.items);
	free(job->functions.items);
}

char *job_verdict(const struct job *job, const struct labels *labels)
{
	if (!job->culprit)
		return xstrdup("No straggler: the ranks are evenly loaded");
	const struct spread *time = &job->culprit->exclusive_ns;
	return xasprintf("Straggler: rank %d, with %s in %s against a median of %s", time->max_rank,
	                 format_duration(time->max).text, labels->of[job->culprit->function],
	                 format_duration(time->max - job->culprit->excess_ns).text);
}
