#include "lean/verdict.h"

#include "lean/patching.h"
#include "process/catalog.h"
#include "process/shelter.h"

enum {
	/* A function is counted after this many calls that took this long on average, once a window
	 * of them comes quickly and calls nothing timed. */
	LEAST_CALLS = 512,
	SHORT_NS = 2000,
	WINDOW_CALLS = 128,
	FREQUENT_NS = 100000,
	/* After each failed window the function is left alone for this much longer. */
	REST_NS = 20000,
	MAX_RESTS = 1000,

	/* It is timed again when most calls of a trial are long, or call something timed. */
	TRIAL_CALLS = 16,
	LONG_NS = 2 * SHORT_NS,
	/* A function's trials come ever further apart, and all trials keep their distance. */
	FIRST_TRIAL_NS = 20000000,
	MAX_TRIAL_DOUBLINGS = 7,
	TRIAL_SPACING_NS = 5000000,
};

_Atomic bool any_function_counted;
static _Atomic uint64_t next_trial;

static uint64_t ticks_in(uint64_t ns)
{
	return ((unsigned __int128)ns * process.ticks_per_ns) >> 32;
}

struct change {
	struct function *function;
	enum timing from, to;
};

/* Readers learn of it unless it only starts or ends a trial. */
static bool announce(const struct change *change)
{
	if (change->from != TIMING_WATCHED && change->to != TIMING_WATCHED)
		return true;
	return catalog_add_timing(change->function->id, change->to == TIMING_WATCHED);
}

static void apply(void *argument)
{
	const struct change *change = argument;
	struct lean_state *lean = &change->function->lean;
	process_lock();
	if (lean->timing == change->from && announce(change)) {
		if (change->to == TIMING_COUNTED) {
			lean->ever_counted = true;
			process.skips_calls = any_function_counted = true;
		}
		for (const struct site *exit = lean->exits; exit; exit = exit->next_exit)
			patch_exit(exit->address, change->to != TIMING_COUNTED);
		if (change->from == TIMING_WATCHED || change->to == TIMING_WATCHED)
			lean->verdicts = 0;
		if (change->to == TIMING_WATCHED)
			lean->leaf_calls = lean->leaf_ticks = 0;
		uint32_t doublings =
		        lean->verdicts < MAX_TRIAL_DOUBLINGS ? lean->verdicts : MAX_TRIAL_DOUBLINGS;
		lean->next_look = 0;
		if (change->to == TIMING_COUNTED) {
			lean->next_look = clock_ticks(process.clock) +
			                  (ticks_in(FIRST_TRIAL_NS) << doublings);
			lean->verdicts++;
		}
		lean->window_calls = lean->window_failures = 0;
		lean->timing = change->to;
	}
	process_unlock();
}

static void change(struct function *function, enum timing from, enum timing to)
{
	sheltered(apply, &(struct change){function, from, to});
}

static void watch(struct function *function, bool is_leaf, uint64_t ticks)
{
	struct lean_state *lean = &function->lean;
	uint64_t now = self.last_ticks;
	if (now < lean->next_look || function->may_be_root)
		return;
	if (!lean->window_calls++)
		lean->window_start = now;
	lean->leaf_calls += is_leaf;
	lean->leaf_ticks += is_leaf ? ticks : 0;
	if (is_leaf && lean->window_calls < WINDOW_CALLS)
		return;

	bool is_frequent = now - lean->window_start < WINDOW_CALLS * ticks_in(FREQUENT_NS);
	bool is_short = lean->leaf_ticks < lean->leaf_calls * ticks_in(SHORT_NS);
	lean->window_calls = 0;
	if (is_leaf && is_frequent && is_short) {
		if (lean->leaf_calls >= LEAST_CALLS)
			change(function, TIMING_WATCHED, TIMING_COUNTED);
		return;
	}
	/* Resting spares threads that share a function from fighting over its statistics. */
	lean->verdicts += lean->verdicts < MAX_RESTS;
	lean->next_look = now + lean->verdicts * ticks_in(REST_NS);
}

void verdict_observe(struct function *function, bool is_leaf, uint64_t ticks)
{
	struct lean_state *lean = &function->lean;
	if (lean->timing == TIMING_WATCHED) {
		watch(function, is_leaf, ticks);
	} else if (lean->timing == TIMING_ON_TRIAL) {
		lean->window_failures += !is_leaf || ticks > ticks_in(LONG_NS);
		if (++lean->window_calls >= TRIAL_CALLS)
			change(function, TIMING_ON_TRIAL,
			       lean->window_failures > TRIAL_CALLS / 2 ? TIMING_WATCHED
			                                               : TIMING_COUNTED);
	}
}

bool verdict_reopen(struct function *function)
{
	uint64_t now = clock_ticks(process.clock);
	if (now < function->lean.next_look ||
	    now < atomic_load_explicit(&next_trial, memory_order_relaxed))
		return false;
	next_trial = now + ticks_in(TRIAL_SPACING_NS);
	change(function, TIMING_COUNTED, TIMING_ON_TRIAL);
	return true;
}

static void adopt(void *argument)
{
	struct site *exit = argument;
	struct lean_state *lean = &exit->host->lean;
	process_lock();
	if (!exit->function) {
		exit->function = exit->host;
		exit->next_exit = lean->exits;
		lean->exits = exit;
		patch_exit(exit->address, lean->timing != TIMING_COUNTED);
	}
	process_unlock();
}

void verdict_adopt_exit(struct site *exit)
{
	sheltered(adopt, exit);
}
