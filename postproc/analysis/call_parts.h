/* The parts of a call, which are its direct callees and its own code, and their medians over all of
 * a function's calls. */
#pragma once
#include "model/profile.h"

/* Stands for a function's own code among its callees. */
#define OWN_CODE PROFILE_NONE
/* Stands for the whole call. */
#define WHOLE_CALL (PROFILE_NONE - 1)
/* Stands for the whole call, with this counter as its event. */
#define COUNTER_PART(counter) (WHOLE_CALL - 1 - (uint32_t)(counter))

/* What a call is measured in. */
enum gauge {
	GAUGE_TIME,  /* The duration, or its part on a CPU. */
	GAUGE_EVENT, /* The count of the event that ranks the calls, if one does. */
	GAUGES
};

struct call_part {
	uint32_t function; /* A direct callee, or one of the above. */
	uint64_t calls;
	uint64_t amounts[GAUGES];
};

struct call_parts {
	struct call_part *items;
	size_t count, capacity;
};

/* Zero is empty. */
struct part_medians {
	struct part_statistics *statistics;
};

/* Adds a part of one call of `function`. Each call must add its WHOLE_CALL. */
void part_medians_add(struct part_medians *medians, uint32_t function,
                      const struct call_part *part);
/* The medians of one part's figures, over all calls of `function`. */
struct call_part part_medians_find(const struct part_medians *medians, uint32_t function,
                                   uint32_t part);
void part_medians_clear(struct part_medians *medians);
