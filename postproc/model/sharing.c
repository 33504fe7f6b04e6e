#include "model/sharing.h"

#include <stdlib.h>
#include <sys/param.h>

#include "model/bridges.h"
#include "model/counts.h"
#include "model/deposit.h"
#include "model/evidence.h"
#include "util/cleanup.h"

enum {
	/* An anchor shorter than this many samples' time may well have got none. */
	SHORT_ANCHOR = 4,
	/* The short anchors of a routine lend their samples once they have this many. */
	LEAST_LENT = 8,
	/* Fewer samples tell too little of how long an anchor was blocked. */
	LEAST_WAIT_SAMPLES = 4,
};

/* What the samples under one anchor say of one chain. */
struct portion {
	uint32_t chain;
	uint32_t next; /* Of the same anchor. */
	double cpu_ns, wait_ns;
};

/* A part of a whole, from which a pool's threads draw in proportion. */
struct fraction {
	uint64_t part, whole;
};

struct anchor {
	struct evidence evidence;
	uint64_t wait_samples, seen_wait_ns;
	uint32_t first_portion;
	struct fraction blocked; /* Of the preemption: what samples show to have been waiting. */
	struct fraction program; /* Of the measured time on the CPU. */
	struct fraction ours;    /* Of the preemption: what came with the cost that is taken out. */
};

struct sharing {
	const struct sharing_rules *rules;
	struct anchor *anchors; /* By entry of the measured costs. */
	size_t anchor_count;
	struct id_map anchor_of_cell;
	ARRAY(struct portion) portions;
	struct id_map counted; /* The routines that have counted calls. */
	struct id_map evidence_of_routine;
	ARRAY(struct evidence) evidence;
	struct depositor depositor;
};

static const struct cell *cell_of(const struct sharing *sharing, uint32_t cell)
{
	return &sharing->rules->tally->cells.items[cell];
}

static uint64_t on_cpu(const struct cost *cost)
{
	return cost->of[METRIC_TIME] - MIN(cost->of[METRIC_OFF_CPU], cost->of[METRIC_TIME]);
}

static uint64_t preempted(const struct cost *cost)
{
	return MIN(cost->of[METRIC_PREEMPTED], cost->of[METRIC_TIME] - on_cpu(cost));
}

/* Folded time stands in two cells, and both must keep the same. */
static bool is_plain_path(const struct cell *cell)
{
	return cell->kind == CELL_PATH && cell->routine != FOLDED_ROUTINE;
}

static void list_counted(const struct sharing *sharing, const struct cell_costs *costs,
                         struct id_map *routines)
{
	for (size_t i = 0; i < costs->list.count; i++)
		if (costs->list.items[i].cost.of[METRIC_UNTIMED_CALLS])
			id_map_intern(routines,
			              cell_of(sharing, costs->list.items[i].cell)->routine, 0);
}

static bool is_counted(const struct sharing *sharing, uint32_t routine)
{
	return sharing->rules->symbols->routines.items[routine].untimed_in ||
	       id_map_find(&sharing->counted, routine) != ID_NONE;
}

static struct evidence *routine_evidence(struct sharing *sharing, uint32_t routine)
{
	uint32_t id =
	        id_map_intern(&sharing->evidence_of_routine, routine, sharing->evidence.count);
	if (id == sharing->evidence.count)
		*ARRAY_PUSH(sharing->evidence) = (struct evidence){0};
	return &sharing->evidence.items[id];
}

static uint32_t anchor_of_row(const struct sharing *sharing, const struct sample_row *row)
{
	return id_map_find(&sharing->anchor_of_cell,
	                   row->folded_calls == ID_NONE ? row->path : row->folded_calls);
}

static enum place_kind kind_of_row(const struct sharing *sharing, const struct sample_row *row)
{
	return sharing->rules->tally->sample_names.places.items[row->place].kind;
}

static void weigh_rows(struct sharing *sharing, const struct cell_costs *costs,
                       const struct sample_row *rows, size_t count)
{
	for (const struct sample_row *row = rows; row < rows + count; row++) {
		uint32_t anchor = anchor_of_row(sharing, row);
		enum place_kind kind = kind_of_row(sharing, row);
		if (anchor == ID_NONE)
			continue;
		if (kind == PLACE_WAIT) {
			sharing->anchors[anchor].wait_samples += row->count;
			sharing->anchors[anchor].seen_wait_ns += row->weight_ns;
			continue;
		}
		uint32_t routine = cell_of(sharing, costs->list.items[anchor].cell)->routine;
		struct evidence *sums[] = {&sharing->anchors[anchor].evidence,
		                           routine_evidence(sharing, routine)};
		for (size_t i = 0; i < COUNT_OF(sums); i++) {
			sums[i]->samples += (double)row->count;
			*(kind == PLACE_RUNTIME ? &sums[i]->runtime_ns : &sums[i]->program_ns) +=
			        (double)row->weight_ns;
		}
	}
}

static struct portion *add_portion(struct sharing *sharing, uint32_t anchor, uint32_t chain)
{
	uint32_t *first = &sharing->anchors[anchor].first_portion;
	struct portion *portion = ARRAY_PUSH(sharing->portions);
	*portion = (struct portion){.chain = chain, .next = *first};
	*first = sharing->portions.count - 1;
	return portion;
}

static struct portion *find_portion(struct sharing *sharing, struct id_map *index, uint32_t anchor,
                                    uint32_t chain)
{
	uint32_t id = id_map_intern(index, id_pair(anchor, chain), sharing->portions.count);
	return id == sharing->portions.count ? add_portion(sharing, anchor, chain)
	                                     : &sharing->portions.items[id];
}

/* Whether the chain is only a timed function: on its way into or out of its frame, or in its tail
 * call. */
static bool is_timed_chain(const struct sharing *sharing, uint32_t chain)
{
	if (chain == EMPTY_CHAIN)
		return false;
	struct chain_link link = chain_end(&sharing->rules->tally->sample_names, chain);
	return link.outer == EMPTY_CHAIN && !is_counted(sharing, link.routine);
}

/* For a row of such a chain. On the way into or out of a frame nothing waits or calls other code.
 */
static bool follows_tail_call(const struct sharing *sharing, const struct sample_row *row)
{
	const struct sample_place *place =
	        &sharing->rules->tally->sample_names.places.items[row->place];
	if (place->kind == PLACE_KERNEL)
		return place->call.module != place->instruction.module;
	return place->kind == PLACE_WAIT || place->kind == PLACE_UNPROBED;
}

static void collect_portions(struct sharing *sharing, const struct cell_costs *costs,
                             const struct sample_row *rows, size_t count)
{
	CLEANUP(bridges_clear)
	struct bridges bridges = {.tally = sharing->rules->tally, .costs = costs};
	struct id_map index = {0};
	for (const struct sample_row *row = rows; row < rows + count; row++) {
		uint32_t anchor = anchor_of_row(sharing, row);
		enum place_kind kind = kind_of_row(sharing, row);
		if (anchor == ID_NONE || kind == PLACE_RUNTIME)
			continue;
		uint32_t routine = cell_of(sharing, costs->list.items[anchor].cell)->routine;
		uint32_t chain = bridge_chain(&bridges, routine, row->chain);
		double weight = (double)row->weight_ns, moved = weight;
		/* Both functions were measured, which one stray sample must not undo. A cut chain
		 * may not even have come from here. */
		if (is_timed_chain(sharing, chain) && chain != row->chain)
			moved = 0;
		else if (is_timed_chain(sharing, chain) && !follows_tail_call(sharing, row))
			moved *= evidence_trust(routine_evidence(sharing, routine));
		const uint32_t chains[] = {chain, EMPTY_CHAIN};
		const double weights[] = {moved, weight - moved};
		for (size_t i = 0; i < COUNT_OF(chains); i++) {
			if (weights[i] <= 0)
				continue;
			struct portion *portion = find_portion(sharing, &index, anchor, chains[i]);
			*(kind == PLACE_WAIT ? &portion->wait_ns : &portion->cpu_ns) += weights[i];
		}
	}
	id_map_clear(&index);
}

struct short_anchor {
	uint32_t routine, entry;
	double cpu_ns;
};

static int by_routine(const void *left, const void *right)
{
	const struct short_anchor *a = left, *b = right;
	uint64_t first = id_pair(a->routine, a->entry), second = id_pair(b->routine, b->entry);
	return (first > second) - (first < second);
}

/* The unsampled among one routine's short anchors get the chains of the sampled, in the same
 * proportions. They are filled one after another, so that each gets few new paths. */
static void lend_among(struct sharing *sharing, const struct short_anchor *group, size_t count)
{
	double lent_ns = 0, wanted_ns = 0, samples = 0;
	for (size_t i = 0; i < count; i++) {
		const struct evidence *evidence = &sharing->anchors[group[i].entry].evidence;
		samples += evidence->samples;
		lent_ns += evidence->program_ns;
		wanted_ns += evidence->program_ns > 0 ? 0 : group[i].cpu_ns;
	}
	if (samples < LEAST_LENT || lent_ns <= 0)
		return;

	size_t next = 0;
	uint32_t borrower = ID_NONE;
	double room_ns = 0;
	for (size_t i = 0; i < count; i++) {
		const struct anchor *lender = &sharing->anchors[group[i].entry];
		for (uint32_t at = lender->first_portion;
		     at != ID_NONE && lender->evidence.program_ns > 0;
		     at = sharing->portions.items[at].next) {
			struct portion lent = sharing->portions.items[at];
			uint32_t chain =
			        is_timed_chain(sharing, lent.chain) ? EMPTY_CHAIN : lent.chain;
			for (double left_ns = wanted_ns * lent.cpu_ns / lent_ns; left_ns > 0;) {
				for (; room_ns <= 0 && next < count; next++) {
					borrower = group[next].entry;
					if (sharing->anchors[borrower].evidence.program_ns <= 0)
						room_ns = group[next].cpu_ns;
				}
				if (room_ns <= 0)
					return;
				double given_ns = MIN(left_ns, room_ns);
				add_portion(sharing, borrower, chain)->cpu_ns = given_ns;
				left_ns -= given_ns;
				room_ns -= given_ns;
			}
		}
	}
}

/* An anchor without a sample would keep all its time, and recursion makes thousands of them: timed
 * functions would be billed for their counted callees. Anchors are chosen by their length, never
 * by their samples, so that the lenders are a fair draw from the borrowers' kind. */
static void lend_samples(struct sharing *sharing, const struct cell_costs *costs)
{
	ARRAY(struct short_anchor) all = {0};
	for (uint32_t i = 0; i < sharing->anchor_count; i++) {
		const struct cell *cell = cell_of(sharing, costs->list.items[i].cell);
		double cpu_ns = (double)on_cpu(&costs->list.items[i].cost);
		if (is_plain_path(cell) && cpu_ns < SHORT_ANCHOR * sharing->rules->period_ns &&
		    !sharing->rules->symbols->routines.items[cell->routine].untimed_in)
			*ARRAY_PUSH(all) = (struct short_anchor){cell->routine, i, cpu_ns};
	}
	if (all.count)
		qsort(all.items, all.count, sizeof(*all.items), by_routine);
	for (size_t start = 0, end = 0; start < all.count; start = end) {
		while (end < all.count && all.items[end].routine == all.items[start].routine)
			end++;
		lend_among(sharing, all.items + start, end - start);
	}
	free(all.items);
}

/* `called`, if not NULL, holds the only counted routines that may get time. */
static bool may_get_time(const struct sharing *sharing, const struct id_map *called, uint32_t chain)
{
	if (!called || chain == EMPTY_CHAIN)
		return true;
	uint32_t routine = chain_end(&sharing->rules->tally->sample_names, chain).routine;
	return id_map_find(called, routine) != ID_NONE ||
	       (!sharing->counted.count && is_counted(sharing, routine));
}

/* Divides an entry's time among the anchor's chains, and with it counting_ns of its probes' cost.
 */
static void divide(struct sharing *sharing, struct cell_costs *costs, uint32_t entry,
                   const struct anchor *anchor, uint64_t counting_ns, const struct id_map *called)
{
	const struct portion *portions = sharing->portions.items;
	double cpu_left = 0, wait_left = 0;
	for (uint32_t at = anchor->first_portion; at != ID_NONE; at = portions[at].next) {
		if (!may_get_time(sharing, called, portions[at].chain))
			continue;
		cpu_left += portions[at].cpu_ns;
		wait_left += portions[at].wait_ns;
	}

	uint64_t cpu_ns = on_cpu(&costs->list.items[entry].cost);
	uint64_t off_ns = costs->list.items[entry].cost.of[METRIC_TIME] - cpu_ns;
	/* A thread is preempted where it runs, and blocked where it waits. */
	uint64_t preempted_ns = preempted(&costs->list.items[entry].cost);
	uint64_t wait_ns = off_ns - preempted_ns;
	for (uint32_t at = anchor->first_portion; at != ID_NONE; at = portions[at].next) {
		const struct portion *portion = &portions[at];
		if (!may_get_time(sharing, called, portion->chain))
			continue;
		struct cost share = {0};
		share.of[METRIC_PROBES] = take_share(&counting_ns, portion->cpu_ns, cpu_left);
		share.of[METRIC_PREEMPTED] = take_share(&preempted_ns, portion->cpu_ns, cpu_left);
		share.of[METRIC_OFF_CPU] = take_share(&wait_ns, portion->wait_ns, wait_left) +
		                           share.of[METRIC_PREEMPTED];
		share.of[METRIC_TIME] =
		        take_share(&cpu_ns, portion->cpu_ns, cpu_left) + share.of[METRIC_OFF_CPU];
		cpu_left -= portion->cpu_ns;
		wait_left -= portion->wait_ns;
		if (portion->chain == EMPTY_CHAIN)
			continue;
		struct cell_cost *source = &costs->list.items[entry];
		source->cost = cost_since(&source->cost, &share);
		deposit(&sharing->depositor, costs, source->cell, portion->chain, &share);
	}
}

static uint64_t draw(struct fraction *fraction, uint64_t whole)
{
	if (!whole || whole > fraction->whole)
		return 0;
	uint64_t part = (unsigned __int128)fraction->part * whole / fraction->whole;
	fraction->part -= part;
	fraction->whole -= whole;
	return part;
}

/* In a stretch that also blocked, the runtime could only guess at the preemption. */
static struct fraction blocked_part(const struct anchor *anchor, const struct cost *cost)
{
	uint64_t waiting_ns = cost->of[METRIC_TIME] - on_cpu(cost) - preempted(cost);
	uint64_t seen_ns = anchor->wait_samples >= LEAST_WAIT_SAMPLES ? anchor->seen_wait_ns : 0;
	return (struct fraction){MIN(seen_ns - MIN(waiting_ns, seen_ns), preempted(cost)),
	                         preempted(cost)};
}

/* Leaves the program its part of a cost's time, and returns how much the probes gained. */
static uint64_t correct_by_samples(struct cost *cost, struct anchor *anchor)
{
	cost->of[METRIC_PREEMPTED] -= draw(&anchor->blocked, preempted(cost));
	if (!anchor->program.whole)
		return 0;
	uint64_t before_ns = on_cpu(cost), ours_ns = draw(&anchor->ours, preempted(cost));
	uint64_t program_ns = draw(&anchor->program, before_ns + cost->of[METRIC_PROBES]);
	cost->of[METRIC_TIME] += program_ns - before_ns - ours_ns;
	cost->of[METRIC_PROBES] += before_ns - program_ns;
	cost->of[METRIC_OFF_CPU] -= ours_ns;
	cost->of[METRIC_PREEMPTED] -= ours_ns;
	cost->of[METRIC_RUNTIME] += ours_ns;
	cost->of[METRIC_RUNTIME_OFF_CPU] += ours_ns;
	return before_ns > program_ns ? before_ns - program_ns : 0;
}

static void settle_probe_cost(struct sharing *sharing, const struct cell_costs *costs,
                              const uint64_t *bills)
{
	for (size_t i = 0; i < sharing->anchor_count; i++) {
		const struct cost *cost = &costs->list.items[i].cost;
		const struct cell *cell = cell_of(sharing, costs->list.items[i].cell);
		struct anchor *anchor = &sharing->anchors[i];
		if (!is_plain_path(cell))
			continue;
		anchor->program.whole = on_cpu(cost) + cost->of[METRIC_PROBES];
		struct evidence *sums[] = {&anchor->evidence,
		                           routine_evidence(sharing, cell->routine)};
		for (size_t j = 0; j < COUNT_OF(sums); j++) {
			sums[j]->measured_ns += (double)anchor->program.whole;
			sums[j]->calibrated_ns +=
			        (double)(on_cpu(cost) - MIN(bills[i], on_cpu(cost)));
		}
	}
	for (size_t i = 0; i < sharing->anchor_count; i++) {
		const struct cell *cell = cell_of(sharing, costs->list.items[i].cell);
		struct anchor *anchor = &sharing->anchors[i];
		if (!is_plain_path(cell))
			continue;
		double ns = evidence_program_ns(&anchor->evidence,
		                                routine_evidence(sharing, cell->routine)) +
		            0.5;
		uint64_t measured_ns = anchor->program.whole;
		anchor->program.part =
		        ns >= 0 && ns < (double)measured_ns ? (uint64_t)ns : measured_ns;
		const struct cost *cost = &costs->list.items[i].cost;
		struct fraction removed = {on_cpu(cost) - MIN(anchor->program.part, on_cpu(cost)),
		                           on_cpu(cost)};
		anchor->blocked = blocked_part(anchor, cost);
		anchor->ours.whole = preempted(cost) - anchor->blocked.part;
		if (removed.part)
			anchor->ours.part = (unsigned __int128)anchor->ours.whole * removed.part /
			                    removed.whole;
	}
}

/* The calibrated cost of counting is known for each anchor only once the calls have paths, and they
 * go where the time is. So the time is shared out once for that, and then taken back. */
static void spread_and_bill(struct sharing *sharing, struct cell_costs *costs, uint64_t *bills)
{
	size_t count = sharing->anchor_count;
	CLEANUP(free_cleanup) struct cost *measured = xcalloc(count, sizeof(*measured));
	for (size_t i = 0; i < count; i++)
		measured[i] = cost_part(&costs->list.items[i].cost, SUM_INTO_CALLER);
	for (size_t i = count; i-- > 0;)
		divide(sharing, costs, i, &sharing->anchors[i], 0, NULL);
	counts_spread_by_time(sharing->rules->tally, sharing->rules->symbols, costs,
	                      &(struct sampled_spread){.period_ns = sharing->rules->period_ns,
	                                               .bills = bills,
	                                               .bill_count = count});
	for (size_t i = 0; i < costs->list.count; i++) {
		struct cell_cost *entry = &costs->list.items[i];
		entry->cost = cost_part(&entry->cost, SUM_OWN);
		if (i < count && cell_of(sharing, entry->cell)->kind != CELL_COUNTED)
			cost_add(&entry->cost, &measured[i]);
	}
}

struct sharing *sharing_create(const struct sharing_rules *rules, struct cell_costs *costs,
                               const struct sample_row *rows, size_t row_count)
{
	size_t count = costs->list.count;
	struct sharing *sharing = xcalloc(1, sizeof(*sharing));
	*sharing = (struct sharing){
	        .rules = rules,
	        .anchors = xcalloc(count, sizeof(*sharing->anchors)),
	        .anchor_count = count,
	        .depositor = {.tally = rules->tally, .max_paths = rules->max_paths}};
	for (size_t i = 0; i < count; i++)
		sharing->anchors[i].first_portion = ID_NONE;
	id_map_copy(&sharing->anchor_of_cell, &costs->index);
	list_counted(sharing, costs, &sharing->counted);
	weigh_rows(sharing, costs, rows, row_count);
	collect_portions(sharing, costs, rows, row_count);
	lend_samples(sharing, costs);

	CLEANUP(free_cleanup) uint64_t *bills = xcalloc(count, sizeof(*bills));
	if (sharing->counted.count)
		spread_and_bill(sharing, costs, bills);
	settle_probe_cost(sharing, costs, bills);
	/* Callees first, so that no anchor divides what it got from its callers. */
	for (size_t i = count; i-- > 0;) {
		struct anchor whole = sharing->anchors[i];
		divide(sharing, costs, i, &whole,
		       correct_by_samples(&costs->list.items[i].cost, &whole), NULL);
	}
	return sharing;
}

void sharing_apply(struct sharing *pool, struct cell_costs *costs)
{
	struct id_map called = {0};
	list_counted(pool, costs, &called);
	for (size_t i = costs->list.count; i-- > 0;) {
		struct cost *cost = &costs->list.items[i].cost;
		struct anchor *anchor = &pool->anchors[id_map_find(&pool->anchor_of_cell,
		                                                   costs->list.items[i].cell)];
		if (cell_of(pool, costs->list.items[i].cell)->kind == CELL_COUNTED)
			cost->of[METRIC_PROBES] = 0;
		divide(pool, costs, i, anchor, correct_by_samples(cost, anchor), &called);
	}
	if (called.count)
		counts_spread_by_time(pool->rules->tally, pool->rules->symbols, costs,
		                      &(struct sampled_spread){.period_ns = pool->rules->period_ns,
		                                               .only_known_paths = true});
	id_map_clear(&called);
}

void sharing_destroy(struct sharing *sharing)
{
	free(sharing->anchors);
	free(sharing->portions.items);
	free(sharing->evidence.items);
	depositor_clear(&sharing->depositor);
	id_map_clear(&sharing->anchor_of_cell);
	id_map_clear(&sharing->counted);
	id_map_clear(&sharing->evidence_of_routine);
	free(sharing);
}
