#include "model/samples.h"

#include <sys/param.h>

#include "model/sample_telling.h"

enum {
	/* How far an alignment looks: frames above the match, frames between two matches, and
	 * functions in all. */
	MAX_FRAMES_ABOVE = 64,
	MAX_FRAMES_BETWEEN = 32,
	MAX_COMPARED = 64,
	/* A frame that the chain lacks is likely an inlined function's. A function without a frame
	 * above one that has a frame is not likely at all. */
	MATCH_SCORE = 4,
	FRAME_ABOVE_SCORE = -3,
	FRAME_BETWEEN_SCORE = -1,
	FRAMELESS_SCORE = -4,

	/* Past this length a chain loses its repetitions. */
	EXACT_CHAIN = 16,
	MAX_CHAIN = 256,
};

struct alignment {
	const struct stack *stack;
	const struct sample *sample;
};

static uint32_t chain_entry(const struct alignment *alignment, size_t at)
{
	return catalog_routine(alignment->stack->catalog, alignment->sample->chain[at]);
}

static uint32_t frame_routine(const struct stack *stack, size_t depth)
{
	return catalog_routine(stack->catalog, stack->frames.items[depth].id) & ENTRY_INDEX;
}

static bool is_zone(const struct stack *stack, size_t depth)
{
	return stack->replay->symbols->routines.items[frame_routine(stack, depth)].function.kind ==
	       FUNCTION_ZONE;
}

/* How well the chain's first `length` functions agree with the frames up to `depth`. */
static int score_outwards(const struct alignment *alignment, size_t length, size_t depth)
{
	const struct stack *stack = alignment->stack;
	int score = 0;
	for (size_t compared = 0; length && compared < MAX_COMPARED; compared++) {
		uint32_t entry = chain_entry(alignment, --length);
		size_t at = depth;
		int passed = 0;
		for (; at && depth - at < MAX_FRAMES_BETWEEN; at--) {
			if (frame_routine(stack, at) == (entry & ENTRY_INDEX))
				break;
			passed += !is_zone(stack, at);
		}
		if (at && depth - at < MAX_FRAMES_BETWEEN) {
			score += MATCH_SCORE + passed * FRAME_BETWEEN_SCORE;
			depth = at - 1;
		} else if (!(entry & ENTRY_HIDDEN)) {
			score += FRAMELESS_SCORE;
		}
	}
	return score;
}

/* How many of a whole chain's functions lie at or above the innermost that has an open frame. Under
 * recursion several fit, so the one whose callers agree best wins. */
static size_t count_framed(const struct stack *stack, const struct sample *sample)
{
	struct alignment alignment = {stack, sample};
	size_t framed = 0;
	int best = INT_MIN, above = 0;
	for (size_t depth = stack->depth; depth && stack->depth - depth < MAX_FRAMES_ABOVE;
	     depth--) {
		if (is_zone(stack, depth))
			continue;
		for (size_t length = sample->depth; length; length--) {
			int most = MIN(MIN(length, depth), MAX_COMPARED) * MATCH_SCORE;
			if (above + most <= best)
				break;
			if ((chain_entry(&alignment, length - 1) & ENTRY_INDEX) !=
			    frame_routine(stack, depth))
				continue;
			int score = above + score_outwards(&alignment, length, depth);
			if (score > best) {
				best = score;
				framed = length;
			}
		}
		above += FRAME_ABOVE_SCORE;
	}
	return framed;
}

static size_t find_first(const uint32_t *routines, size_t count, uint32_t routine)
{
	size_t at = 0;
	while (at < count && routines[at] != routine)
		at++;
	return at;
}

/* Appends a routine, and returns the new count. In a long chain a loop of recursion is dropped if
 * all its routines stand before it too, so that each keeps its inclusive time and true callers. */
static size_t extend(uint32_t *routines, size_t count, uint32_t routine)
{
	if (count >= EXACT_CHAIN) {
		size_t needed = 0; /* The loop must start at this place or later. */
		for (size_t at = count; at-- > needed;) {
			if (routines[at] == routine)
				return at + 1;
			needed = MAX(needed, find_first(routines, at, routines[at]));
		}
	}
	count = MIN(count, MAX_CHAIN - 1);
	routines[count] = routine;
	return count + 1;
}

struct frameless {
	uint32_t routines[MAX_CHAIN]; /* Outermost first. */
	size_t count;
	bool is_cut;
};

/* Appends to `found`. */
static void find_frameless(const struct stack *stack, const struct sample *sample,
                           struct frameless *found)
{
	bool had_any = found->count;
	size_t framed = sample->with_open_frames ? count_framed(stack, sample) : 0;
	for (size_t i = framed; i < sample->depth; i++) {
		uint32_t entry = catalog_routine(stack->catalog, sample->chain[i]);
		if (!(entry & (ENTRY_HIDDEN | ENTRY_UNKNOWN)))
			found->count = extend(found->routines, found->count, entry & ENTRY_INDEX);
	}
	found->is_cut = sample->flags & SAMPLE_CUT && !framed && found->count && !had_any;
}

static uint32_t make_chain(const struct stack *stack, const struct frameless *found, size_t from)
{
	struct sample_names *names = &stack->replay->tally->sample_names;
	uint32_t chain = EMPTY_CHAIN;
	if (found->is_cut && !from)
		chain = sample_chain(names, chain, CHAIN_GAP);
	for (size_t i = from; i < found->count; i++)
		chain = sample_chain(names, chain, found->routines[i]);
	return chain;
}

/* The path of a counted function that unprobed code calls while no frame is open, or ROOT_CELL. */
static uint32_t find_counted_root(struct lane_replay *lane, const struct frameless *found)
{
	struct stack *stack = &lane->stack;
	if (!found->count || lane->context->is_selective || stack->replay->choices ||
	    !stack->replay->symbols->routines.items[found->routines[0]].untimed_in)
		return ROOT_CELL;
	stack_list_thread(stack);
	return tally_cell(stack->replay->tally, CELL_PATH, ROOT_CELL, found->routines[0]);
}

/* No event measures such a function, so a sample's weight is its time. Returns its path. */
static uint32_t charge_counted_root(struct lane_replay *lane, const struct sample *sample,
                                    const struct frameless *found)
{
	struct tally *tally = lane->stack.replay->tally;
	uint32_t path = find_counted_root(lane, found);
	if (path == ROOT_CELL)
		return path;
	struct cost *cost = tally_touch(tally, path);
	cost->of[METRIC_TIME] += sample->weight_ns;
	cost->of[METRIC_OFF_CPU] += sample->is_wait ? sample->weight_ns : 0;
	return path;
}

void lane_sample(struct lane_replay *lane, const struct sample *sample)
{
	struct stack *stack = &lane->stack;
	const struct frame *frame = &stack->frames.items[stack->depth];
	if (!stack->in_view || !sample->weight_ns)
		return;
	struct frameless found;
	found.count = found.is_cut = 0;
	if (sample_kind(sample) != PLACE_RUNTIME) {
		find_frameless(stack, sample, &found);
		tell_sample(stack, sample, found.routines, found.count);
	}
	if (stack->replay->counted_threads)
		return;
	uint32_t path = stack->depth ? frame->path : charge_counted_root(lane, sample, &found);
	if (path == ROOT_CELL)
		return;
	struct tally_thread *thread = stack_thread(stack);
	thread->estimated = true;
	sample_rows_add(
	        &thread->samples,
	        &(struct sample_row){
	                .path = path,
	                .folded_calls = frame->flags & FRAME_FOLDED
	                                        ? stack->details.items[stack->depth].folded_calls
	                                        : ID_NONE,
	                .chain = make_chain(stack, &found, !stack->depth),
	                .place = sample_find_place(sample, stack->catalog,
	                                           &stack->replay->tally->sample_names),
	                .count = 1,
	                .weight_ns = sample->weight_ns,
	        });
}

/* Open frames past the limit on paths have none of their own, so they start the chain. */
static void find_folded(const struct stack *stack, struct frameless *found)
{
	const struct frame *frames = stack->frames.items;
	size_t first = stack->depth;
	while (frames[first - 1].flags & FRAME_FOLDED && stack->depth - first < MAX_CHAIN)
		first--;
	for (size_t depth = first; depth <= stack->depth; depth++)
		if (!(frames[depth].flags & FRAME_UNSEEN))
			found->count = extend(found->routines, found->count, frames[depth].routine);
}

void lane_counter_sample(struct lane_replay *lane, const struct sample *sample,
                         enum counter_event event, uint32_t amount)
{
	struct stack *stack = &lane->stack;
	struct tally *tally = stack->replay->tally;
	const struct frame *frame = &stack->frames.items[stack->depth];
	if (!stack->in_view || sample->flags & SAMPLE_IN_RUNTIME)
		return;
	struct frameless found;
	found.count = 0;
	uint32_t path = frame->path;
	if (frame->flags & FRAME_FOLDED)
		find_folded(stack, &found);
	size_t folded = found.count;
	find_frameless(stack, sample, &found);
	tell_events(stack, event, amount, found.routines + folded, found.count - folded);
	if (stack->replay->counted_threads)
		return;
	if (!stack->depth && (path = find_counted_root(lane, &found)) != ROOT_CELL)
		tally_touch(tally, path);
	if (path == ROOT_CELL)
		return;
	uint32_t place =
	        sample_find_event_place(sample, event, stack->catalog, &tally->sample_names);
	sample_rows_add(&stack_thread(stack)->samples,
	                &(struct sample_row){.path = path,
	                                     .folded_calls = ID_NONE,
	                                     .chain = make_chain(stack, &found, !stack->depth),
	                                     .place = place,
	                                     .count = 1,
	                                     .weight_ns = amount});
}
