/* --lean: counts the calls of tiny, frequent functions instead of timing them. Signal-safe. */
#pragma once
#include "lean/counters.h"

/* Counts a call if that is all that it needs. Every 256th is left to lean_enter(). */
static inline bool lean_count(const struct launch_page *launch, const void *probe,
                              const void *return_address)
{
	struct counter *table = self.counters;
	if (!table || !atomic_load_explicit(&launch->gap_ticks, memory_order_relaxed))
		return false;
	struct counter *counter = counter_find(table, probe, return_address, 0);
	if (!counter->probe || counter->calls % 256 == 255)
		return false;
	cpu_increment(&counter->calls);
	return true;
}

enum lean_entry {
	LEAN_COUNTED,
	LEAN_TIMED,
	LEAN_UNPROVED,   /* Timed; but a counted function may stand between it and the top frame. */
	LEAN_LOOK_AGAIN, /* The frames have changed. */
};

/* Decides on a call, with the thread at `cursor`. */
enum lean_entry lean_enter(const struct frame *call, uint64_t cursor);
void lean_entered(void);

/* After a timed call's exit, which was written at `cursor`. */
void lean_exited(struct function *function, uint64_t cursor, uint64_t previous_ticks);
/* An exit probe has fired that no frame waits for. */
void lean_exit_counted(const void *function, const void *return_address, const void *probe);
