/* Decides which functions --lean only counts, and times them again now and then. Signal-safe. */
#pragma once
#include "state.h"

extern _Atomic bool any_function_counted __attribute__((visibility("hidden")));

static inline bool verdicts_count_any(void)
{
	return atomic_load_explicit(&any_function_counted, memory_order_relaxed);
}

/* A timed call has ended. A leaf had no event inside it; only then is `ticks` its duration. */
void verdict_observe(struct function *function, bool is_leaf, uint64_t ticks);

/* Puts a counted function on trial if that is due, and returns whether it did. */
bool verdict_reopen(struct function *function);

/* Patches out an exit probe of a counted function, from now on whenever that is counted. */
void verdict_adopt_exit(struct site *exit);
