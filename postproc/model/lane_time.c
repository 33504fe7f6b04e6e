/* Keeps a lane's clock, and says how each stretch between two events was spent. */
#include <string.h>
#include <sys/param.h>

#include "model/lane.h"

enum {
	MAX_EVENT_COST_NS = 100000,
	/* About how long the scheduler lets a thread run while another waits. */
	TIME_SLICE_NS = 4000000,
};

static uint64_t ns_at(const struct lane_replay *lane, uint64_t ticks)
{
	return lane->context->start_ns + trace_image_ns(lane->context->image, ticks);
}

static uint64_t less(uint64_t amount, uint64_t part)
{
	return amount - MIN(amount, part);
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	return part < whole ? (uint64_t)((unsigned __int128)amount * part / whole) : amount;
}

static void update_view(struct lane_replay *lane)
{
	lane->past_window = lane->clock.ticks >= lane->context->to_ticks;
	stack_set_view(&lane->stack, lane->selected && !lane->past_window &&
	                                     lane->clock.ticks >= lane->context->from_ticks);
}

static void mark_gap(struct lane_replay *lane)
{
	lane->clock.gap_ticks = lane->clock.ticks;
	lane->clock.gap_calls = lane->state.calls;
}

void lane_jump_to(struct lane_replay *lane, uint64_t ticks)
{
	lane->clock.ticks = ticks;
	lane->stack.now_ns = ns_at(lane, ticks);
	mark_gap(lane);
	update_view(lane);
}

void lane_calibrate(struct lane_replay *lane, uint64_t event_cost, uint64_t counted_cost)
{
	double ns = (double)event_cost / COST_SCALE * trace_image_ns_per_tick(lane->context->image);
	lane->clock.event_cost = event_cost;
	lane->clock.counted_cost = counted_cost;
	lane->clock.event_cost_ns = ns < MAX_EVENT_COST_NS ? ns * (1 << COST_FRACTION_BITS) : 0;
}

/* A thread is preempted for the CPU time that it has used of late, ours included. The last gap is
 * too short a past: reading the CPU clock there is often what makes the scheduler act. */
static void note_running(struct lane_replay *lane, uint64_t stretch_cpu_ns, uint64_t runtime_cpu_ns)
{
	struct lane_clock *clock = &lane->clock;
	uint64_t events = 2 * less(lane->state.calls, clock->gap_calls);
	uint64_t earlier_ns = less(ns_at(lane, clock->ticks), ns_at(lane, clock->gap_ticks));
	uint64_t probes_ns = MIN(events * clock->event_cost_ns >> COST_FRACTION_BITS, earlier_ns);
	uint64_t new_ns = earlier_ns + stretch_cpu_ns + runtime_cpu_ns;
	uint64_t kept_ns = MIN(clock->recent_cpu_ns, less(TIME_SLICE_NS, new_ns));
	clock->recent_ours_ns = share_of(clock->recent_ours_ns, kept_ns, clock->recent_cpu_ns) +
	                        probes_ns + runtime_cpu_ns;
	clock->recent_cpu_ns = kept_ns + new_ns;
}

/* How a stretch of this length was spent, with the probes still in its time. */
static struct cost gap_cost(struct lane_replay *lane, const struct gap_note *gap,
                            uint64_t overhead_ns, uint64_t measured_ns)
{
	overhead_ns = MIN(overhead_ns, measured_ns);
	uint64_t program_ns = measured_ns - overhead_ns;
	uint64_t off_ns = MIN(gap->off_cpu_ns, program_ns);
	uint64_t preempted_ns = MIN(gap->preempted_ns, off_ns);
	uint64_t overhead_off_ns = MIN(gap->overhead_off_cpu_ns, overhead_ns);
	note_running(lane, program_ns - off_ns, overhead_ns - overhead_off_ns);
	/* Beside a block the preemption is a guess, which must not shorten a sleep. */
	uint64_t certain_ns = gap->preempted_ns < gap->off_cpu_ns ? 0 : preempted_ns;
	uint64_t ours_ns =
	        share_of(certain_ns, lane->clock.recent_ours_ns, MAX(lane->clock.recent_cpu_ns, 1));
	return (struct cost){{
	        [METRIC_TIME] = program_ns - ours_ns,
	        [METRIC_OFF_CPU] = off_ns - ours_ns,
	        [METRIC_PREEMPTED] = preempted_ns - ours_ns,
	        [METRIC_RUNTIME] = overhead_ns + ours_ns,
	        [METRIC_RUNTIME_OFF_CPU] = overhead_off_ns + ours_ns,
	}};
}

/* Charges the stretch up to `ticks`, which lies on one side of each of the window's edges. */
static void pass_time(struct lane_replay *lane, uint64_t ticks, const struct gap_note *gap,
                      uint64_t runtime_from_ticks, bool probed)
{
	struct lane_clock *clock = &lane->clock;
	uint64_t end_ns = ns_at(lane, ticks), measured = end_ns - ns_at(lane, clock->ticks);
	struct cost cost = {{[METRIC_TIME] = measured}};
	if (ticks >= lane->feed.due_ticks)
		feed_until(lane, ticks, runtime_from_ticks);
	if (gap) {
		cost = gap_cost(lane, gap, less(end_ns, ns_at(lane, runtime_from_ticks)), measured);
	} else if (probed) {
		cost.of[METRIC_TIME] = correct_stretch(
		        measured, clock->event_cost_ns,
		        &clock->debts.items[lane->stack.frames.items[lane->stack.depth].id]);
		cost.of[METRIC_PROBES] = measured - cost.of[METRIC_TIME];
	}
	clock->ticks = ticks;
	stack_charge(&lane->stack, &cost, end_ns);
	if (gap)
		mark_gap(lane);
}

/* Takes from a gap's waits the share of its first ticks. */
static struct gap_note split_gap(struct gap_note *gap, uint64_t first_ticks, uint64_t all_ticks)
{
	struct gap_note first = {
	        .off_cpu_ns = share_of(gap->off_cpu_ns, first_ticks, all_ticks),
	        .preempted_ns = share_of(gap->preempted_ns, first_ticks, all_ticks),
	        .overhead_off_cpu_ns =
	                share_of(gap->overhead_off_cpu_ns,
	                         less(first_ticks, less(all_ticks, gap->overhead_ticks)),
	                         MAX(gap->overhead_ticks, 1)),
	};
	gap->off_cpu_ns -= first.off_cpu_ns;
	gap->preempted_ns -= first.preempted_ns;
	gap->overhead_off_cpu_ns -= first.overhead_off_cpu_ns;
	return first;
}

void lane_advance(struct lane_replay *lane, uint64_t ticks, const struct gap_note *gap, bool probed)
{
	if (ticks < lane->clock.ticks)
		ticks = lane->clock.ticks;
	struct gap_note rest = gap ? *gap : (struct gap_note){0};
	uint64_t runtime_from = less(ticks, rest.overhead_ticks);
	const uint64_t edges[] = {lane->context->from_ticks, lane->context->to_ticks};
	for (size_t i = 0; i < COUNT_OF(edges); i++) {
		if (edges[i] <= lane->clock.ticks || edges[i] > ticks)
			continue;
		struct gap_note first =
		        split_gap(&rest, edges[i] - lane->clock.ticks, ticks - lane->clock.ticks);
		pass_time(lane, edges[i], &first, runtime_from, false);
		update_view(lane);
	}
	pass_time(lane, ticks, gap ? &rest : NULL, runtime_from, probed);
}

void lane_advance_over_runtime(struct lane_replay *lane, uint64_t begin_ticks, uint64_t ticks,
                               bool probed)
{
	/* A probe's cost stands for the work before the first reading and after the second. */
	lane_advance(lane, MIN(begin_ticks, ticks), NULL, probed);
	lane_advance(lane, ticks,
	             &(struct gap_note){.overhead_ticks = less(ticks, lane->clock.ticks)}, false);
}

/* What someone else saw of the thread's CPU clock tells how the last stretch was spent, and what
 * nobody saw is taken to have gone on alike. With nothing seen, nothing shows that it ran. */
static uint64_t last_off_cpu_ns(const struct lane_replay *lane, uint64_t end_ticks)
{
	const struct trace_lane *source = lane_source(lane);
	uint64_t start_ns = ns_at(lane, lane->clock.ticks);
	uint64_t length_ns = less(ns_at(lane, end_ticks), start_ns);
	if (source->observed_ticks <= lane->clock.ticks ||
	    source->observed_ticks < source->checked_ticks)
		return length_ns;
	uint64_t seen_until_ns = ns_at(lane, source->observed_ticks);
	uint64_t off_ns = less(seen_until_ns - ns_at(lane, source->checked_ticks),
	                       less(source->observed_cpu_ns, source->checked_cpu_ns));
	return share_of(length_ns, off_ns, seen_until_ns - start_ns);
}

static void take_observed_name(struct lane_replay *lane)
{
	const struct trace_lane *source = lane_source(lane);
	struct tally_thread *thread = stack_thread(&lane->stack);
	if (source->observed_name[0] && (uint32_t)thread->tid == source->tid)
		memcpy(thread->name, source->observed_name, THREAD_NAME_BYTES);
}

void lane_pass_last_stretch(struct lane_replay *lane, uint64_t end_ticks)
{
	take_observed_name(lane);
	if (lane->stack.depth)
		lane_advance(lane, end_ticks,
		             &(struct gap_note){.off_cpu_ns = last_off_cpu_ns(lane, end_ticks)},
		             false);
	else
		feed_until(lane, end_ticks, end_ticks);
}

void lane_preview_last_stretch(struct lane_replay *lane, uint64_t end_ticks,
                               struct cell_costs *costs)
{
	const struct stack *stack = &lane->stack;
	const struct frame *frame = &stack->frames.items[stack->depth];
	take_observed_name(lane);
	if (stack->in_view && frame->path != ROOT_CELL && !(frame->flags & FRAME_FOLDED) &&
	    lane->state.position >= lane->limit && end_ticks > lane->clock.ticks) {
		uint64_t time = ns_at(lane, end_ticks) - ns_at(lane, lane->clock.ticks);
		cell_costs_add(
		        costs, frame->path,
		        &(struct cost){{[METRIC_TIME] = time,
		                        [METRIC_OFF_CPU] = last_off_cpu_ns(lane, end_ticks)}});
	}
}
