/* Writes any event, with the notes that must go before it. Signal-safe.
 * All of this needs thread_ready() to have returned true. */
#pragma once
#include "thread/recorder.h"
#include "thread/ring.h"

/* gcc would clear a larger one by `rep stos`, which is slow to start. */
struct event {
	uint32_t code; /* A function's id, EVENT_EXIT or note_code(). */
	int32_t depth_change;
	const uint64_t *words;
	const struct frame *frames; /* Those that it opens. */
	/* A note that goes right before it, unless the code is 0. */
	const uint64_t *prelude;
	uint32_t prelude_code;
	uint32_t call_site; /* For an entry: the id to note, or 0. */
	bool unproved;      /* For an entry. */
	/* It happened at the clock in the prelude's first word, unless a gap ends there. */
	bool is_backdated;
	bool has_ended_gap;
};

/* Where the thread stands. Decide on an event from this, then try to commit it. */
static inline uint64_t cursor_now(void)
{
	return cursor_read(self.idle ? &self.cursor : &self.recorder->writer.lane->cursor);
}

/* Returns false when the thread no longer stands at `cursor`, or had to make room first: look and
 * decide again. While the thread is idle, only its frames change. */
bool event_commit(uint64_t cursor, const struct event *event);

/* Reports a long stretch now, and not with the event; once for each. If so, decide again. */
bool event_end_gap(struct event *event, uint64_t now);

/* Closes the frames above `depth`, and the loose ones that would be innermost then. Fails like
 * event_commit(). */
bool event_unwind(uint64_t cursor, uint32_t depth);

/* These try until they succeed. */
/* Closes every frame. */
void event_close_all(unsigned kind, const uint64_t *words, unsigned count);
/* Opens frames that count as no calls. */
void event_inherit(const struct frame *frames, uint32_t count);
/* Written even while paused. Returns false when the lane can take nothing. */
bool event_note(unsigned kind, const uint64_t *words, unsigned count);
void event_warn(enum lane_warning warning, uint32_t function);
