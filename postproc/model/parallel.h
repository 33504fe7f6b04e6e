/* Replays lanes on several cores. Each lane fills a tally of its own, and these are merged in the
 * lanes' order, so the result is the same as on one core. */
#pragma once
#include "model/process.h"

/* How many threads are worth starting for this many lanes. */
size_t parallel_workers(size_t lane_count);

/* Replays and finishes the lanes of processes that have ended, which must not have been started.
 * `replay` has no listener and no limit on paths. Its pulse is called on this thread. */
void parallel_run(struct process_replay *const *processes, size_t count, struct replay *replay);
