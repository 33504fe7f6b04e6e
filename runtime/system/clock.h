/* The clock that stamps events, as the runtime and the collector read it. Signal-safe. */
#pragma once
#include <stdint.h>
#include <time.h>

#include "counter.h"

enum clock_kind {
	CLOCK_KIND_MONOTONIC,
	CLOCK_KIND_COUNTER
};

#define NS_PER_SECOND UINT64_C(1000000000)

/* 0 when there is no such clock. */
uint64_t clock_ns(clockid_t clock);

static inline uint64_t clock_ticks(enum clock_kind kind)
{
	return kind == CLOCK_KIND_COUNTER ? counter_read() : clock_ns(CLOCK_MONOTONIC);
}

struct clock_pair {
	uint64_t ticks, monotonic_ns;
};

/* Both clocks at as nearly one instant as can be. */
struct clock_pair clock_pair_read(enum clock_kind kind);

/* The counter, if it runs at one rate on every core. */
enum clock_kind clock_choose(void);
