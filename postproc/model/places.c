#include "model/places.h"

#include <stdlib.h>

#include "model/counter_list.h"
#include "util/cleanup.h"

/* One function's samples at one place. */
struct hit {
	uint32_t function, place;
	uint64_t samples;
	double weight;
	uint64_t events; /* A counter's place has only these. */
};

struct placing {
	struct profile *profile;
	struct publisher *publisher;
	ARRAY(struct hit) hits;
	struct id_map hit_index;
	ARRAY(struct profile_unprobed) unprobed;
	struct id_map unprobed_index;
	ARRAY(struct profile_instruction) instructions;
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* The function in which the samples fell, or PROFILE_NONE. */
static uint32_t function_of_row(const struct placing *placing, const struct sample_row *row)
{
	const struct publisher *publisher = placing->publisher;
	const struct tally *tally = publisher->tally;
	uint32_t routine =
	        tally->cells.items[row->folded_calls == ID_NONE ? row->path : row->folded_calls]
	                .routine;
	if (row->chain != EMPTY_CHAIN &&
	    chain_end(&tally->sample_names, row->chain).routine != CHAIN_GAP)
		routine = chain_end(&tally->sample_names, row->chain).routine;
	return routine < publisher->function_of_routine.count
	               ? publisher->function_of_routine.items[routine]
	               : PROFILE_NONE;
}

/* PROFILE_NONE unless the place is one of the profile's counters'. */
static uint32_t counter_at(const struct placing *placing, uint32_t place)
{
	enum place_kind kind = placing->publisher->tally->sample_names.places.items[place].kind;
	return place_is_counter(kind)
	               ? profile_find_counter(placing->profile, kind - PLACE_FIRST_COUNTER)
	               : PROFILE_NONE;
}

static void add_row(struct placing *placing, uint32_t process, const struct sample_row *row)
{
	enum place_kind kind =
	        placing->publisher->tally->sample_names.places.items[row->place].kind;
	uint32_t function = function_of_row(placing, row),
	         counter = counter_at(placing, row->place);
	if (kind == PLACE_RUNTIME || kind == PLACE_WAIT || function == PROFILE_NONE ||
	    (place_is_counter(kind) && counter == PROFILE_NONE))
		return;
	uint32_t id = id_map_intern(&placing->hit_index, id_pair(function, row->place),
	                            placing->hits.count);
	if (id == placing->hits.count)
		*ARRAY_PUSH(placing->hits) =
		        (struct hit){.function = function, .place = row->place};
	struct hit *hit = &placing->hits.items[id];
	if (counter == PROFILE_NONE) {
		hit->samples += row->count;
		hit->weight += (double)row->weight_ns;
	} else {
		hit->events += counter_scaled(placing->profile, process, counter, row->weight_ns);
	}
}

static uint32_t module_of(const struct placing *placing, const struct symbol_module *module)
{
	return symbol_table_module(placing->publisher->symbols, module);
}

static uint32_t find_unprobed(struct placing *placing, const struct sample_place *place)
{
	struct profile_unprobed named = symbol_table_unprobed(placing->publisher->symbols, place);
	const uint64_t fields[] = {(uintptr_t)named.name, named.module};
	uint32_t id =
	        id_map_intern(&placing->unprobed_index, checksum_of(fields, sizeof(fields), 0),
	                      placing->unprobed.count);
	if (id == placing->unprobed.count)
		*ARRAY_PUSH(placing->unprobed) = named;
	return id;
}

static struct profile_instruction describe_hit(struct placing *placing, const struct hit *hit)
{
	const struct sample_place *place =
	        &placing->publisher->tally->sample_names.places.items[hit->place];
	struct profile_instruction instruction = {
	        .function = hit->function, .unprobed = PROFILE_NONE, .samples = hit->samples};
	struct code_location at = place->instruction;
	if (place_is_counter(place->kind)) {
		instruction.events[counter_at(placing, hit->place)] = hit->events;
	} else if (place->kind != PLACE_OWN) {
		instruction.unprobed = find_unprobed(placing, place);
		at = place->call;
		at.address -= at.address != 0;
	}
	instruction.module = at.module ? module_of(placing, at.module) : PROFILE_NONE;
	instruction.address = at.address;
	return instruction;
}

static int by_address(const void *left, const void *right)
{
	const struct profile_instruction *a = left, *b = right;
	return compare(a->function, b->function) ?: compare(a->module, b->module) ?:
	       compare(a->address, b->address) ?: compare(a->unprobed, b->unprobed);
}

static uint64_t exclusive_cpu_ns(const struct profile_function *function)
{
	return function->totals.exclusive[METRIC_TIME] - function->totals.exclusive[METRIC_OFF_CPU];
}

/* Each function's time goes to its hits, to the nanosecond. */
static void list_instructions(struct placing *placing)
{
	struct profile *profile = placing->profile;
	CLEANUP(free_cleanup) double *weights = xcalloc(profile->function_count, sizeof(*weights));
	CLEANUP(free_cleanup) uint64_t *left = xcalloc(profile->function_count, sizeof(*left));
	for (size_t i = 0; profile_has_samples(profile) && i < profile->function_count; i++)
		left[i] = profile->functions[i].self_ns = exclusive_cpu_ns(&profile->functions[i]);
	for (size_t i = 0; i < placing->hits.count; i++)
		weights[placing->hits.items[i].function] += placing->hits.items[i].weight;

	for (size_t i = 0; i < placing->hits.count; i++) {
		const struct hit *hit = &placing->hits.items[i];
		struct profile_instruction instruction = describe_hit(placing, hit);
		if (hit->samples)
			instruction.self_ns = take_share(&left[hit->function], hit->weight,
			                                 weights[hit->function]);
		weights[hit->function] -= hit->weight;
		struct profile_function *function = &profile->functions[hit->function];
		function->samples += hit->samples;
		if (instruction.unprobed != PROFILE_NONE)
			function->self_ns -= instruction.self_ns;
		*ARRAY_PUSH(placing->instructions) = instruction;
	}
}

static void merge_instructions(struct placing *placing)
{
	struct profile *profile = placing->profile;
	struct profile_instruction *all = profile->instructions = placing->instructions.items;
	qsort(all, placing->instructions.count, sizeof(*all), by_address);
	size_t kept = 0;
	for (size_t i = 0; i < placing->instructions.count; i++) {
		if (kept && !by_address(&all[kept - 1], &all[i])) {
			all[kept - 1].self_ns += all[i].self_ns;
			all[kept - 1].samples += all[i].samples;
			for (size_t counter = 0; counter < MAX_COUNTERS; counter++)
				all[kept - 1].events[counter] += all[i].events[counter];
			continue;
		}
		struct profile_function *function = &profile->functions[all[i].function];
		if (!function->instruction_count++)
			function->first_instruction = kept;
		all[kept++] = all[i];
	}
	profile->instruction_count = kept;
}

static int longest_first(const void *left, const void *right)
{
	const struct profile_unprobed_caller *a = left, *b = right;
	return compare(b->self_ns, a->self_ns) ?: compare(a->function, b->function);
}

/* The instructions are sorted by function, so a caller's come together. */
static void sum_unprobed(struct profile *profile)
{
	for (size_t i = 0; i < profile->instruction_count; i++) {
		const struct profile_instruction *call = &profile->instructions[i];
		if (call->unprobed == PROFILE_NONE)
			continue;
		struct profile_unprobed *code = &profile->unprobed[call->unprobed];
		if (!code->caller_count ||
		    code->callers[code->caller_count - 1].function != call->function) {
			code->callers = xreallocarray(code->callers, ++code->caller_count,
			                              sizeof(*code->callers));
			code->callers[code->caller_count - 1] =
			        (struct profile_unprobed_caller){.function = call->function};
		}
		code->callers[code->caller_count - 1].self_ns += call->self_ns;
		code->callers[code->caller_count - 1].samples += call->samples;
		code->self_ns += call->self_ns;
		code->samples += call->samples;
	}
	for (size_t i = 0; i < profile->unprobed_count; i++)
		qsort(profile->unprobed[i].callers, profile->unprobed[i].caller_count,
		      sizeof(*profile->unprobed[i].callers), longest_first);
}

void places_fill(struct profile *profile, struct publisher *publisher)
{
	struct placing placing = {.profile = profile, .publisher = publisher};
	const struct tally *tally = publisher->tally;
	ARRAY_RESERVE(placing.instructions, 1);
	for (size_t i = 0; i < tally->threads.count; i++)
		for (size_t j = 0; j < tally->threads.items[i].samples.list.count; j++)
			add_row(&placing, tally->threads.items[i].process,
			        &tally->threads.items[i].samples.list.items[j]);
	list_instructions(&placing);
	merge_instructions(&placing);
	profile->unprobed = placing.unprobed.items;
	profile->unprobed_count = placing.unprobed.count;
	sum_unprobed(profile);

	/* Unprobed code may lie in modules that no function does. */
	const struct symbol_table *symbols = publisher->symbols;
	profile->modules = xreallocarray(profile->modules, symbols->modules.count + 1,
	                                 sizeof(*profile->modules));
	for (; profile->module_count < symbols->modules.count; profile->module_count++)
		profile->modules[profile->module_count] =
		        symbols->modules.items[profile->module_count];
	free(placing.hits.items);
	id_map_clear(&placing.hit_index);
	id_map_clear(&placing.unprobed_index);
}
