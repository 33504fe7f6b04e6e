/* Follows the heap notes of one replay, which must come in time order, a process at a time. */
#pragma once
#include "analysis/heap.h"
#include "model/listener.h"

struct heap_tracker;

struct heap_tracker *heap_tracker_create(void);
void heap_tracker_destroy(struct heap_tracker *tracker);

/* Blocks that were allocated outside the selection are followed, but not counted. */
void heap_tracker_note(struct heap_tracker *tracker, const struct replay_note *note, bool selected);

/* The results belong to the tracker. NULL when there was no note. */
const struct heap_results *heap_tracker_finish(struct heap_tracker *tracker,
                                               struct profile *profile);
