/* What each thread keeps in thread-local storage: the little that probes read at every call. */
#pragma once
#include "catalog/sites.h"
#include "cpu.h"
#include "format/image.h"

/* An open call. Frame 0 stands under a thread's roots. */
struct frame {
	uintptr_t stack; /* Callees' return addresses lie below it. */
	const void *function;
	const struct site *site;
	const void *return_address;
};

/* Whether its exit may pass unnoticed. */
static inline bool frame_is_loose(const struct frame *frame)
{
	return frame->site && action_is_loose(frame->site->action);
}

/* For the exit of its tail callee. It is loose too. */
static inline bool frame_is_waiting(const struct frame *frame)
{
	return frame->site && frame->site->kind == SITE_WAITING;
}

enum whereabouts {
	IN_PROGRAM,
	IN_SHELTER,
	IN_CALIBRATION
};

/* Small, since a library that is opened late gets little thread-local room. */
struct thread_state {
	struct counter *counters; /* While calls may be only counted. Shortcuts know its offset. */
	struct lane *restartable_lane; /* The next, where the processor's own hooks may run. */
	struct lane *fast_lane;        /* While the fast path may run. */
	struct lane *note_lane;        /* The same for notes, which may take it under --lean too. */
	struct frame *frames;
	uint64_t last_ticks; /* Of the latest event; 0 makes the next one report a gap. */
	/* A private copy, since a forked child cannot trust the shared one. While idle, the only
	 * one. */
	_Atomic uint64_t cursor;
	uint64_t limit; /* The cursor's head may not pass this one's. */
	uint64_t ring_mask;
	struct recorder *recorder;
	uint32_t has_mirror; /* All ones while `counters` is cpu_mirror_address(). */
	uint8_t whereabouts;
	bool idle;        /* Frames are tracked, but no call is written. */
	int *errno_place; /* Asked of libc once, since a sample there counts as the program's. */
};

extern THREAD_LOCAL struct thread_state self HIDDEN;

static inline void thread_set_counters(struct counter *table)
{
	self.counters = table;
	self.has_mirror = table && table == cpu_mirror_address() ? UINT32_MAX : 0;
}
