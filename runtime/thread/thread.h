/* Gives each thread a recorder, and keeps it in step with forks, pauses and stops. Signal-safe. */
#pragma once
#include "process/gate.h"
#include "process/image.h"
#include "system/libc.h"
#include "thread/recorder.h"

/* Whether the thread's lane takes notes. */
static inline bool thread_can_write(void)
{
	const struct recorder *recorder = self.recorder;
	return recorder->writer.lane && !recorder->writer.broken && !run.launch.page->stopped;
}

bool thread_catch_up(void);

/* With the gate open. Returns whether the calling thread may now use events.h. */
static inline bool thread_ready(void)
{
	/* Anything unusual leaves the thread idle, the launch without a gap, or both. */
	const struct recorder *recorder = self.recorder;
	if (likely(recorder && recorder->epoch == own_image.epoch && !self.idle &&
	           !recorder->vfork.active && self.whereabouts == IN_PROGRAM &&
	           run.launch.page->gap_ticks))
		return true;
	return thread_catch_up();
}

/* The same in any state: opens the gate if it can be. */
static inline bool thread_start(void)
{
	return (gate.launch || on_gate_needed()) && thread_ready();
}

/* The same for a thread that has had events: any other has no frames to repair. */
static inline bool thread_resume(void)
{
	return standing.stage == STAGE_RECORDING && self.recorder && thread_start();
}

/* Whether the run's settings allow the fast path. */
static inline bool thread_may_hurry(void)
{
	return run.clock == CLOCK_KIND_COUNTER && !(run.flags & SETTING_CALL_SITES) &&
	       !standing.switches_stacks;
}

static inline void thread_set_fast_lane(struct lane *lane)
{
	self.fast_lane = lane;
#ifdef CPU_HAS_HOOKS
	self.restartable_lane =
	        lane && cpu_can_restart(libc()->sequence_offset, libc()->sequence_size) ? lane
	                                                                                : NULL;
#endif
}

static inline void thread_shut_paths(void)
{
	self.restartable_lane = self.fast_lane = self.note_lane = NULL;
	thread_set_counters(NULL);
}

/* Opens or shuts the fast path and the counting path, as the thread's state allows. */
void thread_choose_paths(void);

void thread_lose_call(void);

/* For a call that an idle thread leaves out. The launch may have gone on since the thread looked.
 */
static inline void thread_miss_call(void)
{
	if (!self.recorder->saw_pause && !run.launch.page->paused)
		thread_lose_call();
}

/* Before the first thread records: has threads report their ends. */
void threads_watch_ends(void);
