/* How a profile's time divides between work and waiting, and which threads did next to nothing. */
#pragma once
#include "analysis/query.h"

/* Use with CLEANUP(activity_cleanup). */
struct activity {
	uint64_t cpu_ns;
	uint64_t waiting_ns; /* Of the threads that are not idle. */
	uint64_t idle_ns;    /* The waiting of those that are. */
	bool *idle;          /* By thread. A program's only thread is never idle. */
	size_t idle_count;
	/* Ranking by elapsed time would put waits above the work. */
	bool waiting_dominates;
};

struct activity activity_of(const struct profile *profile);
void activity_cleanup(struct activity *activity);

/* The functions in which threads that are not idle waited, longest first. */
struct ranking rank_waiting(const struct profile *profile, const struct activity *activity);

struct idle_group {
	uint32_t function; /* In which they spent most of their time. */
	uint32_t thread;   /* One of them. */
	size_t count;
	uint64_t waiting_ns;
};

/* The idle threads, by where they waited, longest first. Free it. */
struct idle_group *group_idle_threads(const struct profile *profile,
                                      const struct activity *activity, size_t *count);
