/* --by arg:NAME and --by result: the calls of some functions, grouped by one of their values. */
#pragma once
#include "analysis/query.h"
#include "model/listener.h"
#include "model/values.h"
#include "trace/id_map.h"

struct value_group {
	char *label;
	/* Of a group for one value: a call that had it. NULL for a range, or for all the rest. */
	struct call_values *example;
	bool is_numeric;
	bool is_float;         /* Each of its numbers was one. */
	long double low, high; /* Both were met. */
	uint64_t calls, inclusive_ns, exclusive_ns;
	struct call_counts counts;
	struct histogram durations;
};

typedef ARRAY(struct value_group) value_group_list;

struct keyed_groups {
	value_group_list list;
	struct id_map ids;
};

/* Start with the first three set. */
struct value_grouping {
	const char *name;
	struct selection selection;
	bool cpu_time;

	value_group_list groups;  /* The numbers join it at the finish. */
	uint64_t valueless_calls; /* Of functions that have no such value. */

	struct id_map ids;
	struct keyed_groups numbers; /* Until there are too many to keep apart. */
	/* From then on, ranges of two kinds, since only the last number settles which one suits. */
	struct keyed_groups magnitudes, steps;
	int step_exponent; /* A step is this power of ten wide. */
	long double least, most;
};

struct replay_listener value_grouping_listener(struct value_grouping *grouping);
/* Puts many different numbers into ranges, and sorts the groups. Where they tie, as all do by
 * MEASURE_NAME, numbers come in order, and others by their time. */
void value_grouping_finish(struct value_grouping *grouping, enum measure sort);
void value_grouping_cleanup(struct value_grouping *grouping);
