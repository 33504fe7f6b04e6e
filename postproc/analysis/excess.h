/* Finds the functions that own a slow call's excess over a typical call. Amounts are
 * nanoseconds, or counts of an event. */
#pragma once
#include "analysis/breakdown.h"

struct call_pool;

/* Sums the calls of each function by their amount, since the median is known only at the end. The
 * mean of the calls near it has parts that add up, and enough samples, which medians of the parts
 * would not. Zero is empty. */
struct typical_calls {
	ARRAY(struct call_pool) pools;
	struct id_map index;
	struct routes routes; /* For the calls' own breakdowns too. */
};

void typical_calls_add(struct typical_calls *typical, const struct profile *profile,
                       uint32_t function, uint64_t amount, const struct breakdown *breakdown);
void typical_calls_clear(struct typical_calls *typical);

struct excess_owner {
	uint32_t function;
	uint32_t route;            /* From the call to where it spent the most. */
	int64_t own, typical;      /* Its exclusive amount in this call, and in a typical one. */
	struct use_amounts excess; /* None is negative. */
	uint64_t samples, unprobed_samples; /* The latter fell in libraries or the kernel. */
};

/* Use with CLEANUP(excess_cleanup). */
struct excess {
	/* False if the call is much like a typical one. All of it is then the excess. */
	bool over_typical;
	struct use_amounts total;
	ARRAY(struct excess_owner) owners; /* Largest first. */
	struct routes routes;              /* They start below the call. */
	/* The longest route that has most of the excess at or below its end, and how much. */
	uint32_t main_route;
	int64_t main_route_amount;
};

struct excess_question {
	const struct profile *profile;
	const struct replay_call *call;
	struct breakdown *breakdown;
	uint64_t amount, median;
	bool cpu_time; /* Only work counts, here and in those two. */
};

/* Settles the breakdowns, so no call may be added afterwards. */
struct excess excess_explain(struct typical_calls *typical, const struct excess_question *question);
void excess_cleanup(struct excess *excess);
