/* The events of --counters that have fallen within one lane's open calls. Only a call that has had
 * one takes room, so the others replay as fast as they do without counters. */
#pragma once
#include "model/listener.h"
#include "util/memory.h"

struct counted_frame {
	size_t depth;
	struct call_counts counts;
	/* What its caller has been given already, when their fiber was suspended. */
	uint64_t passed[MAX_COUNTERS];
};

/* Zero is empty. In each function, no frame may be open above `depth`. */
typedef ARRAY(struct counted_frame) open_counts;

void open_counts_add(open_counts *open, size_t depth, uint32_t counter,
                     struct counter_amounts amounts);
/* NULL if that frame has none. It lasts until the next change. */
const struct call_counts *open_counts_at(const open_counts *open, size_t depth);
/* Gives a fiber's frame what it had before it was suspended. */
void open_counts_resume(open_counts *open, size_t depth, const struct call_counts *earlier);
/* Passes a frame's counts to its caller, if it has one. Those of a hidden frame become the caller's
 * own. */
void open_counts_close(open_counts *open, size_t depth, bool is_hidden);
