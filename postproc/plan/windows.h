/* Chooses the *windows* of a function: the instructions that make way for each of its detours.
 * Private to this folder. */
#pragma once
#include "plan/module_code.h"

struct window {
	const struct instruction *first, *last;
	uint32_t spare_bytes;  /* Taken from the padding after `last`. */
	uint32_t hop;          /* Unless 0, there is room only for a short jump, to here. */
	bool hops_to_padding;  /* Else into a clearing. */
	bool is_call;          /* It only gives one call a new target. */
	bool is_clearing;      /* It has no probe, and only makes room for the next window's hop. */
	uint8_t library_flags; /* If that is a library call: enum plan_entry_flag. */
	uint32_t
	        returning_slot; /* Unless 0, it starts by ending a call of that library function. */
};

/* Start at zero, and reuse for each function. */
struct windows {
	ARRAY(struct window) list; /* The entry's comes first, if it has one. */
	uint8_t late_frame_bytes;  /* Not 0 if that one is a call; see format/plan.h. */
	bool has_entry, has_exits;
	/* Branches to before this address are loops, which must not pass the entry probe. */
	uint32_t start, loop_end;
};

/* False when the function cannot be counted or, with `needs_exits`, timed. Notes its shortfall. */
bool windows_choose(struct module_code *code, struct piece *function, bool needs_exits,
                    struct windows *windows);
/* For one that gets no probes of its own: only those of its library calls. */
void windows_choose_for_calls(struct module_code *code, struct piece *function,
                              struct windows *windows);

static inline bool is_loop_to_entry(const struct windows *windows, const struct instruction *branch)
{
	return is_direct_branch(branch) && branch->target >= windows->start &&
	       branch->target < windows->loop_end;
}
