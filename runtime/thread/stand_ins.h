/* Opens frames for calls whose probes opened none, so that an event lies on its true path. Such a
 * frame closes again as soon as it is innermost, unless its function is timed by then. Signal-safe.
 * All of this needs thread_ready() to have returned true. */
#pragma once
#include "thread/events.h"
#include "thread/walk.h"

enum caller_proof {
	CALLER_PROVED,
	CALLER_UNPROVED,  /* A call may be missing from the frames. */
	CALLER_UNSETTLED, /* The frames have changed: look again. */
};

/* With the thread at `cursor`, which follows the frames that are opened. `entry` is the frame that
 * is about to open, or NULL, and `tail_caller` the function that jumped there, or NULL. `steps`
 * gains the calls that were walked through. */
enum caller_proof stand_ins_open(uint64_t *cursor, const struct frame *entry,
                                 struct function *tail_caller, uint32_t *steps);

/* The same where only `tail_caller` is missing. False if the frames have changed. */
bool stand_in_open_for_jump(uint64_t *cursor, const struct frame *entry,
                            struct function *tail_caller);

/* For a thread that has no frames, and stands where the walk starts. */
void stand_ins_open_all(const struct walk *start);

/* Closes the innermost frames for as long as their exits may pass unnoticed. */
static inline void stand_ins_close(void)
{
	for (;;) {
		uint64_t cursor = cursor_now();
		uint32_t depth = cursor_depth(cursor);
		if (likely(!frame_is_loose(&self.frames[depth])) || event_unwind(cursor, depth))
			return;
	}
}
