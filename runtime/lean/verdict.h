/* Decides which functions --lean only counts, and times them again now and then. Signal-safe. */
#pragma once
#include "state.h"

extern _Atomic bool any_function_counted __attribute__((visibility("hidden")));

static inline bool verdicts_count_any(void)
{
	return atomic_load_explicit(&any_function_counted, memory_order_relaxed);
}

/* Whether the function is timed, and for now needs no watching. */
static inline bool verdict_is_resting(const struct function *function)
{
	return atomic_load_explicit(&function->lean.timing, memory_order_relaxed) ==
	               TIMING_WATCHED &&
	       self.last_ticks < function->lean.next_look;
}

/* A timed call has ended. A leaf called nothing timed but its own function; only then is `ticks`
 * its share of their time. */
void verdict_observe(struct function *function, bool is_leaf, uint64_t ticks);

/* Puts a counted function on trial if that is due, and returns whether it did. */
bool verdict_reopen(struct function *function);

/* Patches out an exit probe of a counted function, from now on whenever that is counted. */
void verdict_adopt_exit(struct site *exit);
