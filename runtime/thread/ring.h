/* Writes events so that a signal handler, with probes of its own, may run at any instruction.
 *
 * A writer reads the cursor, puts its words past the head, and commits by swapping the cursor. A
 * handler that runs meanwhile writes over those words and moves the cursor, so the swap fails and
 * the writer starts again. Neither has to know of the other, and a handler may never return. */
#pragma once
#include "thread/state.h"

static inline uint64_t cursor_read(const _Atomic uint64_t *cursor)
{
	/* Relaxed: only this thread writes it. The fence orders it against handlers. */
	atomic_signal_fence(memory_order_seq_cst);
	uint64_t value = atomic_load_explicit(cursor, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	return value;
}

/* Whether the head stays within the limit when the cursor gets there. */
static inline bool ring_has_room(uint64_t next_cursor)
{
	return (int64_t)(self.limit - next_cursor) >= 0;
}

/* Where the next event goes. Its words follow each other, since none straddles two chunks. */
static inline _Atomic uint64_t *ring_head(struct lane *lane, uint64_t cursor)
{
	_Atomic uint64_t *slot =
	        (_Atomic uint64_t *)&lane_ring(lane)[cursor / CURSOR_WORD & self.ring_mask];
	/* A collector's core read the lines ahead last, and ring_put() would wait for them. */
	__builtin_prefetch((const char *)slot + 8 * CACHE_LINE, 1);
	return slot;
}

/* A plain store could land after a handler had committed an event there. Swapping against what
 * was there while the cursor still stood makes such a late store fail instead. */
static inline bool ring_put(struct lane *lane, uint64_t cursor, _Atomic uint64_t *slot,
                            uint64_t word)
{
	uint64_t stale = cursor_read(slot);
	return likely(cursor_read(&lane->cursor) == cursor) && likely(cpu_swap(slot, stale, word));
}

/* Pairs with the acquire in drain_oldest(). Without it a drainer could see stale words. */
static inline bool cursor_swap(_Atomic uint64_t *cursor, uint64_t expected, uint64_t next)
{
	if (unlikely(!cpu_swap(cursor, expected, next)))
		return false;
	atomic_store_explicit(&self.cursor, next, memory_order_relaxed);
	return true;
}
