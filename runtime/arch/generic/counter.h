/* For processors whose counter we do not know: CLOCK_MONOTONIC stamps the events. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Never called, since the counter is never sound. */
static inline uint64_t counter_read(void)
{
	return 0;
}

static inline bool counter_is_sound(const char *sources)
{
	(void)sources;
	return false;
}

static inline uint64_t counter_rough_ticks(uint64_t ns)
{
	return ns;
}
