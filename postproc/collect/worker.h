/* A background thread that repeats a step, with sleeps that can be cut short. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define MILLISECOND_NS 1000000ULL

/* Zero is stopped. */
struct worker {
	uint64_t (*step)(void *context); /* Returns how many nanoseconds to sleep. */
	void *context;
	pthread_t thread;
	bool started;
	_Atomic uint32_t wakes;
	_Atomic bool stopping;
};

/* The thread takes no signal but those of its own faults. Where no thread can be had, the step
 * never runs: callers finish their work themselves after worker_stop(). */
void worker_start(struct worker *worker, const char *name, uint64_t (*step)(void *), void *context);
/* Ends the current sleep, or else the next. */
void worker_wake(struct worker *worker);
/* Waits for the step that is under way. */
void worker_stop(struct worker *worker);
