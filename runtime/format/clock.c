#include "format/clock.h"

#include <string.h>

#include "format/files.h"

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;
	if (clock_gettime(clock, &now) != 0)
		return 0;
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

struct clock_pair clock_pair_read(enum clock_kind kind)
{
	if (kind == CLOCK_KIND_MONOTONIC) {
		uint64_t now = clock_ns(CLOCK_MONOTONIC);
		return (struct clock_pair){now, now};
	}
	/* The narrowest of a few tries is one that nothing interrupted. */
	struct clock_pair best = {0};
	uint64_t narrowest = UINT64_MAX;
	for (int try = 0; try < 3; try++) {
		uint64_t before = counter_read(), now = clock_ns(CLOCK_MONOTONIC);
		uint64_t width = counter_read() - before;
		if (width < narrowest) {
			narrowest = width;
			best = (struct clock_pair){before + width / 2, now};
		}
	}
	return best;
}

enum clock_kind clock_choose(void)
{
	char sources[256];
	file_read_start("/sys/devices/system/clocksource/clocksource0/available_clocksource",
	                sources, sizeof(sources));
	return counter_is_sound(sources) ? CLOCK_KIND_COUNTER : CLOCK_KIND_MONOTONIC;
}
