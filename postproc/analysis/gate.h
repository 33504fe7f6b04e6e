/* Whether the runs of a comparison can be held against one another, and what has regressed. */
#pragma once
#include "analysis/change.h"

struct gate {
	enum measure measure; /* MEASURE_INCLUSIVE, MEASURE_CALLS or a counter's inclusive. */
	bool by_function;     /* The selected functions that the old side has, or else the total. */
	double percent;
	const struct profile_counter *counter; /* The comparison's, or NULL. */
};

/* Adds a warning for each way in which the runs differ but for their code. */
void comparison_warn_of_differences(struct comparison *comparison);

/* Whether the two sides' first runs overlapped, as under `record --together`. */
bool comparison_ran_together(const struct comparison *comparison);

/* Fails, naming the run and the way out, when a verdict would mean nothing. */
bool gate_accepts(const struct gate *gate, const struct comparison *comparison, struct error *err);

struct regression {
	const struct compared *function; /* NULL for the total. */
	struct change change;
};

struct regressions {
	struct gate gate;
	ARRAY(struct regression) list;
	bool is_undecided; /* Noise may hide one more. */
};

/* Where the measure grew by more than the percentage, and beyond noise. */
struct regressions find_regressions(const struct gate *gate, const struct comparison *comparison);
void regressions_cleanup(struct regressions *regressions);
