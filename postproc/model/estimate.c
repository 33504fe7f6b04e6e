#include "model/estimate.h"

#include <stdlib.h>

#include "model/counts.h"
#include "model/path_doubts.h"
#include "model/rollup.h"
#include "model/sharing.h"

/* Threads that ran for less than this many samples' time pool their samples. With a thread for
 * each request, most get none. */
enum {
	SHORT_THREAD = 32
};

static struct profile_sampling count_samples(const struct tally *tally)
{
	struct profile_sampling sampling = {.sampler = SAMPLER_NONE};
	double weight = 0, squares = 0;
	for (size_t i = 0; i < tally->threads.count; i++) {
		const struct sample_rows *rows = &tally->threads.items[i].samples;
		for (size_t j = 0; j < rows->list.count; j++) {
			const struct sample_row *row = &rows->list.items[j];
			const struct sample_place *place =
			        &tally->sample_names.places.items[row->place];
			if (place_is_counter(place->kind))
				continue;
			if (place->kind == PLACE_WAIT) {
				sampling.wait_samples += row->count;
				if (sampling.sampler == SAMPLER_NONE)
					sampling.sampler = place->sampler;
				continue;
			}
			/* With both kinds, the coarser decides how far to trust the profile. */
			if (!sampling.samples || place->sampler == SAMPLER_TIMER)
				sampling.sampler = place->sampler;
			sampling.samples += row->count;
			weight += (double)row->weight_ns;
			squares += (double)row->weight_ns * (double)row->weight_ns /
			           (double)row->count;
		}
	}
	sampling.period_ns = weight > 0 ? squares / weight : 0;
	return sampling;
}

static void add_to_sum(struct estimate *estimate, const struct tally *tally,
                       const struct cell_costs *costs, enum metric_sum part)
{
	estimate->sum.count = tally->cells.count;
	ARRAY_RESERVE(estimate->sum, estimate->sum.count);
	for (size_t i = 0; i < costs->list.count; i++) {
		struct cost cost = cost_part(&costs->list.items[i].cost, part);
		cost_add(&estimate->sum.items[costs->list.items[i].cell], &cost);
	}
}

/* Calls come from each thread, even in a pool: its counts are exact, and so keep to its paths. */
static void finish_thread(struct estimate *estimate, const struct tally *tally, uint32_t id,
                          bool with_cells)
{
	struct thread_estimate *thread = &estimate->threads[id];
	add_to_sum(estimate, tally, &thread->cells, SUM_OWN);
	path_doubts_add(&estimate->doubted_edges, tally, &tally->threads.items[id].cells,
	                &thread->cells);
	id_map_clear(&thread->cells.index);
	thread->routines = rollup_routines(tally, &thread->cells, &thread->routine_count);
	if (!with_cells)
		cell_costs_clear(&thread->cells);
}

static bool is_short(const struct tally *tally, const struct tally_thread *thread, double period_ns)
{
	double cpu_ns = 0;
	for (size_t i = 0; i < thread->cells.list.count; i++) {
		const struct cell_cost *entry = &thread->cells.list.items[i];
		if (tally->cells.items[entry->cell].kind == CELL_PATH)
			cpu_ns += (double)(cost_time(&entry->cost, true) -
			                   entry->cost.of[METRIC_OFF_CPU]);
	}
	return cpu_ns < SHORT_THREAD * period_ns;
}

static void estimate_pool(struct estimate *estimate, const struct sharing_rules *rules,
                          const uint32_t *members, size_t count, bool with_cells)
{
	const struct tally *tally = rules->tally;
	struct cell_costs costs = {0};
	ARRAY(struct sample_row) rows = {0};
	ARRAY_RESERVE(rows, 1);
	for (size_t i = 0; i < count; i++) {
		const struct tally_thread *thread = &tally->threads.items[members[i]];
		cell_costs_add_all(&costs, &thread->cells);
		for (size_t j = 0; j < thread->samples.list.count; j++) {
			const struct sample_row *row = &thread->samples.list.items[j];
			if (!place_is_counter(tally->sample_names.places.items[row->place].kind))
				*ARRAY_PUSH(rows) = *row;
		}
	}
	struct sharing *sharing = sharing_create(rules, &costs, rows.items, rows.count);
	free(rows.items);
	add_to_sum(estimate, tally, &costs, SUM_INTO_CALLER);

	for (size_t i = 0; i < count; i++) {
		struct thread_estimate *thread = &estimate->threads[members[i]];
		if (count == 1) {
			thread->cells = costs;
			costs = (struct cell_costs){0};
		} else {
			cell_costs_add_all(&thread->cells, &tally->threads.items[members[i]].cells);
			sharing_apply(sharing, &thread->cells);
		}
		finish_thread(estimate, tally, members[i], with_cells);
	}
	cell_costs_clear(&costs);
	sharing_destroy(sharing);
}

struct estimate estimate_make(const struct replay *replay, bool with_cells)
{
	struct tally *tally = replay->tally;
	struct estimate estimate = {
	        .sampling = count_samples(tally),
	        .threads = xcalloc(tally->threads.count, sizeof(*estimate.threads)),
	        .thread_count = tally->threads.count,
	};
	struct sharing_rules rules = {tally, replay->symbols, replay->max_paths,
	                              estimate.sampling.period_ns};
	ARRAY(uint32_t) pool = {0};
	for (uint32_t i = 0; i < tally->threads.count; i++) {
		const struct tally_thread *thread = &tally->threads.items[i];
		if (!thread->estimated)
			continue;
		if (estimate.sampling.sampler == SAMPLER_NONE) {
			struct cell_costs *costs = &estimate.threads[i].cells;
			cell_costs_add_all(costs, &thread->cells);
			counts_spread(tally, replay->symbols, costs);
			add_to_sum(&estimate, tally, costs, SUM_INTO_CALLER);
			finish_thread(&estimate, tally, i, with_cells);
		} else if (is_short(tally, thread, rules.period_ns)) {
			*ARRAY_PUSH(pool) = i;
		} else {
			estimate_pool(&estimate, &rules, &i, 1, with_cells);
		}
	}
	if (pool.count)
		estimate_pool(&estimate, &rules, pool.items, pool.count, with_cells);
	free(pool.items);
	return estimate;
}

void estimate_clear(struct estimate *estimate)
{
	for (size_t i = 0; i < estimate->thread_count; i++) {
		free(estimate->threads[i].routines);
		cell_costs_clear(&estimate->threads[i].cells);
	}
	free(estimate->threads);
	free(estimate->sum.items);
	id_map_clear(&estimate->doubted_edges);
}
