/* Where in a function its samples fell: by source line, and by instruction. All times are on the
 * CPU. */
#pragma once
#include "analysis/query.h"
#include "symbols/symbolizer.h"

struct code_cost {
	uint64_t ns, samples;
	uint64_t events[MAX_COUNTERS]; /* As in profile.counters. */
};

void code_cost_add(struct code_cost *sum, const struct code_cost *part);

/* The events of the counter that sorts, or else the time. */
static inline uint64_t code_weight(const struct code_cost *cost, enum measure sort)
{
	return sort >= MEASURE_COUNTER ? cost->events[measure_counter(sort)] : cost->ns;
}

struct line_time {
	const char *file;
	uint32_t line;
	uint32_t function;
	/* NULL for the line's own instructions. Else what it calls that has no probes. */
	const char *callee;
	bool is_inlined; /* The callee's own lines then have this time too. */
	struct code_cost cost;
};

/* Zero is empty. Use with CLEANUP(line_times_cleanup). */
struct line_times {
	ARRAY(struct line_time) list;
	ARRAY(code_frames) texts;
};

/* Adds each line once. Returns the cost of code whose line is unknown. */
struct code_cost line_times_add(struct line_times *times, const struct profile *profile,
                                uint32_t function);
void line_times_cleanup(struct line_times *times);

struct instruction_time {
	uint64_t address;
	char *text, *file; /* The file is NULL when unknown. */
	uint32_t line;
	struct code_cost own;
	uint64_t unprobed_ns; /* In the code that it calls. */
};

typedef ARRAY(struct instruction_time) instruction_times;

/* Every instruction of the function's own code, and of all else in which its samples fell. Empty
 * where the binary is gone, or is not for x86-64. */
instruction_times instruction_times_of(const struct profile *profile, uint32_t function);
void instruction_times_free(instruction_times *times);
