/* The processor's counter: the generic timer's virtual count. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Without a barrier before it the read may come a few instructions early, which is less than a
 * tick on most machines and far less than the barrier would cost. */
static inline uint64_t counter_read(void)
{
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline uint64_t counter_frequency(void)
{
	uint64_t hertz;
	__asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
	return hertz;
}

/* The architecture promises one count for all cores, and Linux traps the read on cores that break
 * the promise. Only the frequency is left to firmware, which may have forgotten it. */
static inline bool counter_is_sound(const char *sources)
{
	(void)sources;
	return counter_frequency() >= 1000000;
}

/* Good to a factor of two, for up to an hour. */
static inline uint64_t counter_rough_ticks(uint64_t ns)
{
	return ns * (counter_frequency() / 1000000) / 1000;
}
