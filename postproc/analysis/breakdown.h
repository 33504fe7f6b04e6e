/* Where one call's time went, at any depth. As in the model's estimate, events measure the own time
 * of each open frame, the anchor, and samples share it out among the counted functions below.
 * An event of --counters is broken down in the same way, and all of it counts as work. */
#pragma once
#include "model/listener.h"
#include "trace/id_map.h"
#include "util/memory.h"

/* The empty route. */
#define NO_STEPS 0
/* In a route, stands for functions that were too light to keep apart. */
#define ROUTE_GAP PROFILE_NONE

/* A route is a list of functions: a shorter route, which has a lower id, and one more. */
struct route {
	uint32_t outer, function;
};

/* Zero is empty. */
struct routes {
	ARRAY(struct route) list; /* Route n is list[n - 1]. */
	struct id_map index;
};

/* Finds or adds. */
uint32_t route_extend(struct routes *routes, uint32_t outer, uint32_t function);
void routes_clear(struct routes *routes);

static inline struct route route_end(const struct routes *routes, uint32_t route)
{
	return routes->list.items[route - 1];
}

enum use {
	USE_WORK,
	USE_BLOCKED,
	USE_PREEMPTED,
	USES
};

struct use_amounts {
	int64_t of[USES]; /* Signed, since a wait is told before the call that holds it. */
};

static inline int64_t use_amounts_sum(const struct use_amounts *uses)
{
	return uses->of[USE_WORK] + uses->of[USE_BLOCKED] + uses->of[USE_PREEMPTED];
}

static inline void use_amounts_add(struct use_amounts *sum, const struct use_amounts *part)
{
	for (enum use use = 0; use < USES; use++)
		sum->of[use] += part->of[use];
}

struct breakdown_row {
	uint32_t anchor; /* A node; in a pool, a function. */
	uint32_t route;  /* From there down. */
	struct use_amounts own;
	uint64_t samples, unprobed_samples;
	uint64_t running_weight, blocked_weight; /* Of samples that have been given no time yet. */
};

/* Zero is empty. */
struct breakdown {
	ARRAY(struct breakdown_row) rows;
	struct id_map index; /* Only past a few rows. */
};

/* Finds or adds. The result lasts until a row is added. */
struct breakdown_row *breakdown_row(struct breakdown *breakdown, uint32_t anchor, uint32_t route);
void breakdown_add_sample(struct breakdown *breakdown, struct routes *routes,
                          const struct replay_sample *sample);
/* Gives the samples their shares of their anchors' time. */
void breakdown_settle(struct breakdown *breakdown);

/* Adds the breakdown of a call at `node` to that of a call around it. Light rows lose their routes,
 * or else deep recursion would take quadratic time. */
void breakdown_add_inner(struct breakdown *outer, const struct breakdown *inner, uint32_t node,
                         struct routes *routes, const struct profile *profile);
/* Adds a call to a pool of calls, which tells functions apart but not their paths. */
void breakdown_add_to_pool(struct breakdown *pool, const struct breakdown *call,
                           struct routes *routes, const struct profile *profile);

/* The function whose own time a row holds, or ROUTE_GAP. Not for a pool. */
static inline uint32_t breakdown_owner(const struct breakdown_row *row, const struct routes *routes,
                                       const struct profile *profile)
{
	return row->route ? route_end(routes, row->route).function
	                  : profile->nodes[row->anchor].function;
}

/* Empties it, but keeps its room. */
void breakdown_reset(struct breakdown *breakdown);
void breakdown_clear(struct breakdown *breakdown);
