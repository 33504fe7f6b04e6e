/* Completes the chains that unwinding left cut, along the edges on which calls were counted. */
#pragma once
#include "model/tally.h"

struct counted_edge {
	uint32_t caller, next;
};

/* Zero the rest. */
struct bridges {
	struct tally *tally;
	const struct cell_costs *costs;
	bool indexed;
	struct id_map first_edge; /* By callee. */
	ARRAY(struct counted_edge) edges;
	struct id_map known;     /* By caller and callee: the chain between them. */
	struct id_map junctions; /* Likewise: what bridge_junction() gives. */
	routine_list routines;
};

void bridges_clear(struct bridges *bridges);

/* The chain as it hangs under `caller`: without its gap, and with the fewest counted calls that
 * lead across it. Where none do, it hangs there directly, on an edge without calls. */
uint32_t bridge_chain(struct bridges *bridges, uint32_t caller, uint32_t chain);

/* Where that is a guess: the routine in which the calls across the gap meet another way from
 * `caller`. Otherwise UNKNOWN_ROUTINE. */
uint32_t bridge_junction(struct bridges *bridges, uint32_t caller, uint32_t chain);
