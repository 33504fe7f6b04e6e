#include "count/watch.h"

#include "catalog/records.h"
#include "count/mute.h"
#include "count/shortcuts.h"
#include "count/silence.h"
#include "process/gate.h"
#include "process/image.h"
#include "thread/shelter.h"

enum {
	/* A function is counted once this many calls have been short on average, if a window of
	 * them has come within FREQUENT_RATIO times that limit of one another. */
	LEAST_CALLS = 512,
	WINDOW_CALLS = 128,
	SHORT_NS = 2000,
	FREQUENT_RATIO = 50,
	/* With this many counted, one window will do for calls that are this much shorter still. */
	MANY_COUNTED = 16,
	TINY_RATIO = 2,

	/* While timing costs a thread more than its budget, the limit doubles. Effort is in steps
	 * of a walk, each about 40 ns. */
	CALL_EFFORT = 8,
	REVIEW_EFFORT = 1 << 15,
	REVIEW_BUDGET_NS = 200000000,
	MAX_DOUBLINGS = 9,

	/* A counted function is timed again when its calls come this much less often than they did.
	 */
	SLOWER_RATIO = 4,
	SLOW_GRANTS = 2,

	/* So it is when walks of this many frames or more have cost this much more than timing it
	 * would. */
	LONG_WALK = 8,
	MAX_WALK_DEBT = 1 << 17,

	/* Of a function that has stayed timed, a thread observes one run of calls in this many. */
	OBSERVED_RUN = 16,
	OBSERVED_SHARE = 8,
};

static _Atomic unsigned doublings, counted_functions;
PER_RECORDING(doublings);
PER_RECORDING(counted_functions);

bool watch_begin(struct function *function)
{
	return (function->watch = lasting_memory(sizeof(struct watch))) != NULL;
}

static uint64_t short_ticks(void)
{
	return ns_to_ticks(SHORT_NS) << atomic_load_explicit(&doublings, memory_order_relaxed);
}

static void count_from_now(void *argument)
{
	struct function *function = argument;
	process_lock();
	if (function->action == ACTION_TIME && catalog_add_timing(function->id, false)) {
		function_set_action(function, ACTION_COUNT);
		counted_functions++;
	}
	process_unlock();
}

/* Without its exit probes a function can only be counted. */
static void time_from_now(void *argument)
{
	struct function *function = argument;
	struct watch *watch = function->watch;
	process_lock();
	if (function->action == ACTION_COUNT && !function->stays_counted && !mutes_exist() &&
	    shortcuts_remove(function) && exits_restore(function) &&
	    catalog_add_timing(function->id, true)) {
		watch->calls = watch->ticks = watch->longest_ticks = 0;
		watch->named_inside = watch->walks_foreseen;
		watch->has_stayed_timed = false;
		function_set_action(function, ACTION_TIME);
	}
	process_unlock();
}

static void review_effort(struct counting *counting, uint64_t now)
{
	uint64_t elapsed = (now - counting->effort_since) * REVIEW_EFFORT / counting->effort;
	unsigned level = doublings;
	if (elapsed < ns_to_ticks(REVIEW_BUDGET_NS) && level < MAX_DOUBLINGS)
		doublings = level + 1;
	else if (elapsed > 8 * ns_to_ticks(REVIEW_BUDGET_NS) && level)
		doublings = level - 1;
	counting->effort = 0;
	counting->effort_since = now;
}

static void end_window(struct function *function, uint64_t now)
{
	struct watch *watch = function->watch;
	uint64_t interval = (now - watch->window_start) / WINDOW_CALLS;
	interval /= watch->has_stayed_timed ? OBSERVED_SHARE : 1;
	watch->window_start = now;
	uint64_t ticks = watch->ticks - watch->longest_ticks;
	bool is_frequent = interval < FREQUENT_RATIO * short_ticks();
	bool is_tiny = TINY_RATIO * ticks < watch->calls * short_ticks();
	if (watch->calls < LEAST_CALLS &&
	    !(counted_functions >= MANY_COUNTED && is_tiny && is_frequent))
		return;
	/* One preemption must not keep a tiny function timed. Slow calls that recur do, for as long
	 * as timing costs little beside them. */
	bool is_short = ticks < watch->calls * short_ticks();
	bool spares_walks = watch->named_inside > watch->calls * CALL_EFFORT;
	if (!is_short || !is_frequent || spares_walks) {
		watch->has_stayed_timed = true;
		return;
	}
	uint64_t slow = SLOWER_RATIO * (interval > short_ticks() ? interval : short_ticks());
	watch->slow_interval = slow > watch->slow_interval ? slow : watch->slow_interval;
	watch->last_grant = now;
	sheltered(count_from_now, function);
}

void watch_exit(struct function *function, uint32_t depth)
{
	struct counting *counting = self.recorder->counting;
	struct watch *watch = function->watch;
	uint64_t now = self.last_ticks;
	/* A thread's entry function stays timed, since short threads get too few samples. */
	bool is_first_call = depth == 1 && !counting->has_left_first_call;
	counting->has_left_first_call |= is_first_call;
	counting->named_calls += function->stays_timed;
	if (function->action != ACTION_TIME || function->stays_timed || !now || is_first_call)
		return;
	if (watch->has_stayed_timed) {
		if ((counting->effort += CALL_EFFORT) >= REVIEW_EFFORT)
			review_effort(counting, now);
		/* Spares threads that share a function from fighting over its statistics. */
		if (++counting->exits / OBSERVED_RUN % OBSERVED_SHARE)
			return;
	}
	struct remembered_entry entry = counting->entries[depth % REMEMBERED_ENTRIES];
	watch->named_inside += counting->named_calls - entry.named_calls;
	/* Under recursion a stretch counts once. */
	uint64_t start = entry.ticks;
	if (watch->last_thread == counting && watch->last_exit > start)
		start = watch->last_exit;
	uint64_t ticks = start && start < now ? now - start : 0;
	if (!watch->calls)
		watch->window_start = now;
	watch->last_thread = counting;
	watch->last_exit = now;
	watch->ticks += ticks;
	watch->longest_ticks = ticks > watch->longest_ticks ? ticks : watch->longest_ticks;
	if (++watch->calls % WINDOW_CALLS == 0)
		end_window(function, now);
}

void watch_stand_ins(uint32_t first_depth, uint32_t count)
{
	for (uint32_t i = 0; count >= LONG_WALK && i < count; i++) {
		struct function *function = self.frames[first_depth + i].site->function;
		struct watch *watch = function->watch;
		if (function->action != ACTION_COUNT || function->stays_counted ||
		    ++watch->walk_debt < MAX_WALK_DEBT)
			continue;
		watch->walk_debt = 0;
		/* Recursion may outrun the remembered entries, and so hide the cause while it is
		 * timed. Without this it would change back and forth at a steady cost. */
		watch->walks_foreseen = 2 * watch->walks_foreseen + MAX_WALK_DEBT;
		sheltered(time_from_now, function);
	}
}

void watch_grant(struct function *function, uint32_t calls)
{
	if (function->stays_counted)
		return;
	struct watch *watch = function->watch;
	uint32_t debt = watch->walk_debt, saved = calls * CALL_EFFORT;
	watch->walk_debt = debt > saved ? debt - saved : 0;
	uint64_t now = run_ticks(), interval = (now - watch->last_grant) / calls;
	watch->slow_grants = now > watch->last_grant && interval > watch->slow_interval
	                             ? watch->slow_grants + 1
	                             : 0;
	watch->last_grant = now;
	if (watch->slow_grants < SLOW_GRANTS)
		return;
	/* If its calls prove to be only rarer, it is not tried again until they are rarer still. */
	watch->slow_grants = 0;
	watch->slow_interval = SLOWER_RATIO * interval;
	sheltered(time_from_now, function);
}
