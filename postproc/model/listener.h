/* Subscribes a view to the replay that profile_load() runs.
 *
 * Callbacks run on the caller's thread and see what the options let through. A thread's events
 * come in order and well nested: thread_begin, then an enter and a leave for every frame, then
 * thread_end. Threads come one after another unless `time_ordered` is set.
 *
 * The profile that they receive is the one being built. Its processes are complete. Threads,
 * functions and nodes are there from the first event that names them, with their names and links
 * but no totals, and keep their ids in the finished profile. The arrays move as they grow.
 *
 * Every callback may be NULL. One that returns false stops the replay: nothing more is delivered,
 * and the load succeeds with what was read so far. */
#pragma once
#include "model/profile.h"

/* The events of --counters within one call. */
struct call_counts {
	struct counter_amounts of[MAX_COUNTERS]; /* As in profile.counters. */
};

struct replay_call {
	uint32_t thread, function, node;
	uint32_t depth;    /* 1 for a root. */
	uint64_t start_ns; /* Wall-clock, so that calls nest. */
	/* It began earlier and is not counted here: before a fork, a fiber's suspension, the
	 * window's start or lost events. start_ns is when it came into view. */
	bool inherited;
	bool resumed;            /* It is inherited from its own fiber's suspension. */
	bool unchosen;           /* See profile_options.with_unchosen_callers. */
	uint64_t first_start_ns; /* The same for every stretch of a call that was suspended. */
	/* NULL unless they were kept. It lasts for the callback, and has the result on leave. */
	const struct call_values *values;

	/* The rest is set on leave. */
	uint64_t end_ns;
	uint64_t duration_ns; /* Corrected; includes a fiber's earlier stretches. */
	uint64_t exclusive_ns;
	uint64_t off_cpu_ns;  /* Part of duration_ns. */
	uint64_t inner_calls; /* Calls made inside it, at any depth. */
	/* NULL if it had no event. It lasts for the callback, and includes a fiber's earlier
	 * stretches. Those of counted callees are inclusive only. */
	const struct call_counts *counts;
	bool suspended;  /* Its fiber was parked. It comes back as inherited. */
	bool unfinished; /* It was still open when the events or the window ended. */
};

static inline struct call_counts replay_call_counts(const struct replay_call *call)
{
	return call->counts ? *call->counts : (struct call_counts){0};
}

/* A stretch between two events, part of which the thread spent off the CPU. */
struct replay_gap {
	uint32_t thread, node;
	uint64_t start_ns, end_ns;
	uint64_t off_cpu_ns;
	uint64_t preempted_ns; /* Part of off_cpu_ns. */
};

/* A sample of time or of events that fell outside the probes, while a frame was open. */
struct replay_sample {
	uint32_t thread, node; /* Of the innermost open frame. */
	/* The functions without frames between that one and the sample, outermost first. */
	const uint32_t *functions;
	size_t function_count;
	enum counter_event event; /* COUNTER_EVENTS for a sample of time. */
	uint64_t weight;          /* Events, or nanoseconds. */
	bool is_wait;             /* The thread was blocked. */
	bool is_unprobed;         /* It ran in code without probes, or in the kernel. */
};

/* A note that the replay does not consume itself: tag, size, lock, heap and so on. */
struct replay_note {
	uint32_t process, thread;
	uint32_t node, depth; /* Of the innermost open frame; PROFILE_ROOT and 0 without one. */
	uint64_t time_ns;
	unsigned kind; /* enum note_kind of the trace format. */
	const uint64_t *words;
	size_t word_count;
};

struct annex;

struct replay_listener {
	void *context;
	/* The part of it that can go on from a summary, or NULL. See annex.h. */
	const struct annex *annex;
	/* Interleaves the threads of each process so that their notes arrive in time order. Other
	 * events keep their order only within a thread. */
	bool time_ordered;

	bool (*thread_begin)(void *context, const struct profile *profile, uint32_t thread);
	/* The thread's name and end_ns are final here. */
	bool (*thread_end)(void *context, const struct profile *profile, uint32_t thread);
	bool (*enter)(void *context, const struct profile *profile, const struct replay_call *call);
	bool (*leave)(void *context, const struct profile *profile, const struct replay_call *call);
	bool (*gap)(void *context, const struct profile *profile, const struct replay_gap *gap);
	bool (*sample)(void *context, const struct profile *profile,
	               const struct replay_sample *sample);
	bool (*note)(void *context, const struct profile *profile, const struct replay_note *note);
	/* After the last event of a process. */
	void (*process_end)(void *context, uint32_t process);
};
