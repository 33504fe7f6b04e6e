#include "thread/thread.h"

#include "process/warning.h"
#include "system/kernel.h"
#include "system/libc.h"
#include "thread/events.h"
#include "thread/repair.h"
#include "thread/shelter.h"
#include "thread/upcalls.h"

enum {
	LOST_CALLS_BETWEEN_RETRIES = 1 << 16,
	/* glibc allocates when a later key is first given a value. */
	KEYS_WITHOUT_MALLOC = 32,
};

THREAD_LOCAL struct thread_state self;

static _Atomic uint32_t next_thread;
PER_RECORDING(next_thread);
static pthread_key_t end_key;
static bool has_end_key;

static void note_thread_end(void *unused)
{
	(void)unused;
	if (!thread_resume())
		return;
	/* Ends the stretch with a gap, which also notices a new name. */
	self.recorder->account.since_ticks = self.last_ticks ?: self.recorder->account.since_ticks;
	self.last_ticks = 0;
	event_close_all(NOTE_THREAD_END, NULL, 0);
	self.recorder->ended = true;
	on_thread_end();
}

void threads_watch_ends(void)
{
	static atomic_flag has_tried;
	if (atomic_flag_test_and_set(&has_tried))
		return;
	has_end_key = libc()->key_create && libc()->key_create(&end_key, note_thread_end) == 0 &&
	              end_key < KEYS_WITHOUT_MALLOC;
}

static bool adopt_recorder(void)
{
	struct recorder *recorder = self.recorder = recorder_claim();
	if (!recorder || !frames_reserve(0)) {
		self.recorder = NULL;
		return false;
	}
	self.frames = recorder->frames.frames;
	/* No function or stack matches it, so no exit closes it. With --only, entries under it take
	 * the general path. */
	self.frames[0] =
	        (struct frame){.stack = run.has_roots ? 0 : REACH_NEVER, .function = self.frames};
	self.cursor = 0;
	if (has_end_key)
		libc()->key_set(end_key, recorder);
	return true;
}

/* Leaves the thread idle, with its lane showing no open frames. */
static void begin_in_lane(void)
{
	struct recorder *recorder = self.recorder;
	struct thread_note thread = {.tid = recorder->thread.tid = system_call(SYS_gettid)};
	thread_name(thread.name);
	thread.serial = ++next_thread;
	self.idle = true;
	recorder->vfork.active = false;
	recorder->writer.awaits_image = own_image.is_put_off;
	if (recorder->writer.lane || (!recorder->writer.awaits_image && lane_create()))
		lane_begin_thread(&thread);
	else
		recorder->thread = thread;
	account_open();
}

static void go_idle(void)
{
	uint64_t cursor = cursor_now();
	event_close_all(NOTE_PAUSE, NULL, 0);
	self.cursor = cursor + CURSOR_WORD;
	self.idle = true;
	if (!run.launch.page->gap_ticks)
		on_launch_idle(true);
}

static void go_on(bool after_pause)
{
	uint32_t depth = cursor_depth(self.cursor);
	if (after_pause && !event_note(NOTE_RESUME, NULL, 0))
		return;
	self.idle = false;
	on_launch_idle(false);
	self.cursor = self.recorder->writer.lane->cursor;
	event_inherit(self.frames + 1, depth);
}

static bool should_be_idle(void)
{
	self.recorder->saw_pause = run.launch.page->paused;
	return !thread_can_write() || self.recorder->saw_pause;
}

static void catch_up(void *unused)
{
	(void)unused;
	bool is_new = !self.recorder;
	if (is_new && !adopt_recorder())
		return;
	struct recorder *recorder = self.recorder;
	bool begins = is_new || recorder->epoch != own_image.epoch || !recorder->writer.lane;
	recorder->epoch = own_image.epoch;
	recorder->writer.lost_since_retry = 0;
	if (begins)
		begin_in_lane();

	if (run.launch.page->stopped)
		warn_stopped();
	if (!self.idle && should_be_idle())
		go_idle();
	else if (self.idle && !should_be_idle())
		go_on(!begins);
	else if (begins && thread_can_write())
		lane_write(NOTE_PAUSE, NULL, 0, true);
	if (begins)
		on_thread_begin();
}

/* The child's calls went into this thread's lane, and its frames are gone now. */
static void finish_vfork(void)
{
	self.recorder->vfork.active = false;
	stack_land(self.recorder->vfork.stack, LANDING_SETJMP);
	thread_choose_paths();
}

bool thread_catch_up(void)
{
	if (self.whereabouts != IN_PROGRAM)
		return self.whereabouts == IN_CALIBRATION;
	const struct recorder *recorder = self.recorder;
	/* A child of vfork would make the image and the lane in its own name. */
	bool has_room = recorder && recorder->writer.awaits_image && !recorder->vfork.active &&
	                !run.launch.page->stopped && on_gate_needed();
	if (!recorder || has_room || recorder->epoch != own_image.epoch ||
	    self.idle != should_be_idle() ||
	    recorder->writer.lost_since_retry >= LOST_CALLS_BETWEEN_RETRIES)
		sheltered(catch_up, NULL);
	if (self.recorder && self.recorder->vfork.active &&
	    system_call(SYS_getpid) == own_image.pid)
		finish_vfork();
	return self.recorder != NULL;
}

void thread_choose_paths(void)
{
	const struct recorder *recorder = self.recorder;
	bool records = recorder && recorder->epoch == own_image.epoch && !self.idle &&
	               self.whereabouts == IN_PROGRAM;
	struct lane *lane = records && thread_may_hurry() && !recorder->vfork.active
	                            ? recorder->writer.lane
	                            : NULL;
	thread_set_fast_lane(run.flags & SETTING_LEAN || !lane || recorder->may_lack_frames ? NULL
	                                                                                    : lane);
	self.note_lane = lane;
	bool counts =
	        records && recorder->counters && (!run.has_roots || cursor_depth(self.cursor));
	thread_set_counters(counts ? recorder->counters : NULL);
}

void thread_lose_call(void)
{
	struct recorder *recorder = self.recorder;
	if (recorder && recorder->writer.lane) {
		cpu_increment(&recorder->writer.lane->lost_calls);
		return;
	}
	run.launch.page->lost_calls++;
	if (recorder && own_image.header)
		recorder->writer.lost_since_retry++;
}
