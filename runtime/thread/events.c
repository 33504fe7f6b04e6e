#include "thread/events.h"

#include "thread/cuts.h"
#include "thread/thread.h"

enum {
	/* A thread's name, a gap, a call site, a mark and a prelude's code. */
	MAX_PREFIX_WORDS = 3 + 1 + NOTE_WORDS(struct gap_note) + 2 + 1 + 1,
	INHERIT_BATCH = 32,
};

static bool is_entry(const struct event *event)
{
	return event->code >= EVENT_FIRST_ID && event->code < EVENT_FIRST_NOTE;
}

static unsigned payload_words(const struct event *event)
{
	return event->code >= EVENT_FIRST_NOTE ? note_words_of(event->code) : 0;
}

static void open_frames(uint64_t cursor, const struct event *event)
{
	struct frame *above = &self.frames[cursor_depth(cursor) + 1];
	for (int32_t i = 0; event->frames && i < event->depth_change; i++)
		above[i] = event->frames[i];
}

static ALWAYS_INLINE bool put_words(struct lane *lane, uint64_t cursor, _Atomic uint64_t **slot,
                                    const uint64_t *words, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (!ring_put(lane, cursor, (*slot)++, words[i]))
			return false;
	return true;
}

static bool ends_gap(uint64_t ticks)
{
	return ticks - self.last_ticks >= run.launch.page->usual_gap_ticks &&
	       self.whereabouts != IN_CALIBRATION;
}

static bool commit_to_lane(struct lane *lane, uint64_t cursor, const struct event *event)
{
	unsigned payload = payload_words(event), prelude = note_words_of(event->prelude_code);
	unsigned most = MAX_PREFIX_WORDS + prelude + 1 + payload;
	if (unlikely(!ring_has_room(cursor + most * CURSOR_WORD))) {
		lane_make_room(most);
		return false;
	}
	open_frames(cursor, event);

	uint64_t prefix[MAX_PREFIX_WORDS], now = run_ticks();
	struct gap gap;
	unsigned count = 0;
	if (unlikely(event->is_backdated) && !ends_gap(event->prelude[0]))
		now = event->prelude[0];
	bool after_gap = ends_gap(now);
	if (unlikely(after_gap)) {
		count = gap_measure(&gap, now, prefix);
		now = gap.end_ticks;
	}
	if (event->call_site) {
		prefix[count++] = event_make(now, note_code(NOTE_CALL_SITE, 1));
		prefix[count++] = event->call_site;
	}
	if (event->unproved)
		prefix[count++] = event_make(now, note_code(NOTE_UNPROVED, 0));
	if (event->prelude_code)
		prefix[count++] = event_make(now, event->prelude_code);

	_Atomic uint64_t *head = ring_head(lane, cursor), *slot = head;
	if (!put_words(lane, cursor, &slot, prefix, count) ||
	    !put_words(lane, cursor, &slot, event->prelude, prelude) ||
	    !ring_put(lane, cursor, slot++, event_make(now, event->code)) ||
	    !put_words(lane, cursor, &slot, event->words, payload))
		return false;
	uint64_t next = cursor + (slot - head) * CURSOR_WORD + event->depth_change +
	                (is_entry(event) ? CURSOR_CALL : 0);
	if (!cpu_swap(&lane->cursor, cursor, next))
		return false;
	if (!self.idle)
		atomic_store_explicit(&self.cursor, next, memory_order_relaxed);
	self.last_ticks = now;
	if (unlikely(after_gap))
		gap_reported(&gap);
	return true;
}

static bool commit_while_idle(uint64_t cursor, const struct event *event)
{
	if (event->depth_change > 0) {
		size_t depth = cursor_depth(cursor) + event->depth_change;
		if (!frames_reserve(depth)) {
			thread_lose_call();
			return true;
		}
		open_frames(cursor, event);
	}
	/* The head moves too, so that a handler's balanced calls still make the swap fail. */
	if (!cpu_swap(&self.cursor, cursor, cursor + CURSOR_WORD + event->depth_change))
		return false;
	if (is_entry(event))
		thread_miss_call();
	return true;
}

bool event_commit(uint64_t cursor, const struct event *event)
{
	if (unlikely(self.idle))
		return commit_while_idle(cursor, event);
	/* However the last of --only's functions is left, counting stops with it. */
	if (run.has_roots && cursor_depth(cursor) + event->depth_change == 0)
		thread_set_counters(NULL);
	return commit_to_lane(self.recorder->writer.lane, cursor, event);
}

bool event_end_gap(struct event *event, uint64_t now)
{
	if (event->has_ended_gap || !ends_gap(now))
		return false;
	event_note(NOTE_PAD, NULL, 0);
	return event->has_ended_gap = true;
}

bool event_unwind(uint64_t cursor, uint32_t depth)
{
	uint64_t closed = cursor_depth(cursor) - cut_loose_frames(depth);
	return !closed || event_commit(cursor, &(struct event){.code = note_code(NOTE_UNWIND, 1),
	                                                       .words = &closed,
	                                                       .depth_change = -(int32_t)closed});
}

void event_close_all(unsigned kind, const uint64_t *words, unsigned count)
{
	struct event event = {.code = note_code(kind, count), .words = words};
	uint64_t cursor;
	do {
		cursor = cursor_now();
		event.depth_change = -(int32_t)cursor_depth(cursor);
	} while (!event_commit(cursor, &event));
}

void event_inherit(const struct frame *frames, uint32_t count)
{
	for (uint32_t batch; count; frames += batch, count -= batch) {
		uint64_t ids[INHERIT_BATCH];
		batch = count < INHERIT_BATCH ? count : INHERIT_BATCH;
		for (uint32_t i = 0; i < batch; i++)
			ids[i] = frames[i].site->id;
		struct event event = {.code = note_code(NOTE_INHERIT, batch),
		                      .words = ids,
		                      .depth_change = batch,
		                      .frames = frames};
		while (!event_commit(cursor_now(), &event))
			continue;
	}
}

bool event_note(unsigned kind, const uint64_t *words, unsigned count)
{
	const struct event event = {.code = note_code(kind, count), .words = words};
	while (thread_can_write()) {
		struct lane *lane = self.recorder->writer.lane;
		if (commit_to_lane(lane, cursor_read(&lane->cursor), &event))
			return true;
	}
	return false;
}

void event_warn(enum lane_warning warning, uint32_t function)
{
	if (!self.idle)
		event_note(NOTE_WARNING, (uint64_t[]){warning, function}, 2);
}
