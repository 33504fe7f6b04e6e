/* Takes the probes' cost out of the stretches between a lane's events.
 *
 * A clock may step by more than a probe costs, so many stretches measure less than that cost.
 * Clamping each at zero would keep only the errors of one sign. Instead the shortfall is a debt,
 * which the same function's next stretches pay. The debt is bounded, so a cost that was measured
 * too high cannot eat real time later. */
#pragma once
#include <stdint.h>

#include "util/memory.h"

enum {
	MAX_DEBT_NS = 500,
	COST_FRACTION_BITS = 16,
};

struct lane_clock {
	uint64_t ticks; /* At the latest event. Never goes back within a thread. */
	uint64_t event_cost, counted_cost; /* As in struct calibration_note. */
	uint64_t event_cost_ns;            /* With COST_FRACTION_BITS. */
	uint64_t fraction;                 /* Of a nanosecond of cost, not yet taken. */
	/* By catalog id, which makes the result the same whatever is hidden or run in parallel. */
	ARRAY(uint16_t) debts;
};

/* One event's cost in whole nanoseconds, such that the fractions add up. */
static inline uint64_t next_event_cost(uint64_t *fraction, uint64_t event_cost_ns)
{
	uint64_t sum = *fraction + event_cost_ns;
	*fraction = sum % (1 << COST_FRACTION_BITS);
	return sum >> COST_FRACTION_BITS;
}

static inline uint64_t correct_stretch(uint64_t measured_ns, uint64_t cost_ns, uint16_t *debt)
{
	int64_t left = (int64_t)(measured_ns - cost_ns - *debt);
	/* Written without branches, which would be taken at random. */
	uint64_t short_mask = (uint64_t)(left >> 63), owed = -(uint64_t)left & short_mask;
	*debt = owed < MAX_DEBT_NS ? owed : MAX_DEBT_NS;
	return left & ~short_mask;
}
