/* Gives each thread a recorder, and keeps it in step with forks, pauses and stops. Signal-safe. */
#pragma once
#include "process/start.h"
#include "state.h"

/* Whether the thread's lane takes notes. */
static inline bool thread_can_write(void)
{
	const struct recorder *recorder = self.recorder;
	return recorder->lane && !recorder->broken && !process.launch.page->stopped;
}

bool thread_catch_up(void);

/* With the gate open. Returns whether the calling thread may now use events.h. */
static inline bool thread_ready(void)
{
	/* Anything unusual leaves the thread idle, the launch without a gap, or both. */
	const struct recorder *recorder = self.recorder;
	if (likely(recorder && recorder->epoch == process.epoch && !self.idle &&
	           !recorder->vforking && self.whereabouts == IN_PROGRAM &&
	           process.launch.page->gap_ticks))
		return true;
	return thread_catch_up();
}

/* The same in any state: opens the gate if it can be. */
static inline bool thread_start(void)
{
	return (gate.launch || process_open()) && thread_ready();
}

/* The same for a thread that has had events: any other has no frames to repair. */
static inline bool thread_resume(void)
{
	return process.stage == STAGE_RECORDING && self.recorder && thread_start();
}

/* Whether the run's settings allow the fast path. */
static inline bool thread_may_hurry(void)
{
	return process.clock == CLOCK_KIND_COUNTER && !(process.flags & SETTING_CALL_SITES);
}

static inline void thread_set_fast_lane(struct lane *lane)
{
	self.fast_lane = lane;
#ifdef CPU_HAS_HOOKS
	self.restartable_lane = lane && cpu_can_restart() ? lane : NULL;
#endif
}

static inline void thread_shut_paths(void)
{
	self.restartable_lane = self.fast_lane = self.lean_lane = NULL;
	self.counters = NULL;
}

/* Opens or shuts the fast path and the counting path, as the thread's state allows. */
void thread_choose_paths(void);

/* Returns false when there can be no room for that many frames. */
bool thread_reserve_frames(size_t depth);

void thread_lose_call(void);

/* Once, before the first thread records: has threads report their ends. */
void threads_watch_ends(void);

/* In a forked child, in the shelter: lets go of the parent's lanes. */
void threads_after_fork(void);
