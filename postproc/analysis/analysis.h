/* Works out locks, heap and growth from the notes of one replay:
 *
 *	CLEANUP(analysis_cleanup) struct analysis *analysis = analysis_create(ANALYSIS_HEAP, NULL);
 *	profile_load(path, options, analysis_listener(analysis), &profile, err);
 *	const struct analysis_results *results = analysis_finish(analysis, profile);
 */
#pragma once
#include "analysis/growth.h"
#include "analysis/heap.h"
#include "analysis/locks.h"
#include "model/listener.h"

enum analysis_part {
	ANALYSIS_LOCKS = 1 << 0,
	ANALYSIS_HEAP = 1 << 1,
	ANALYSIS_GROWTH = 1 << 2,
	ANALYSIS_ALL = ANALYSIS_LOCKS | ANALYSIS_HEAP | ANALYSIS_GROWTH,
};

/* A part is NULL when it was not asked for, or when the profile has no note of its kind. */
struct analysis_results {
	const struct lock_results *locks;
	const struct heap_results *heap;
	const struct growth_results *growth;
};

struct analysis;

/* `also` is another listener that is to see the same replay, or NULL; it is copied. Locks and heap
 * need time order, so with either of them it may see a process's threads interleaved. */
struct analysis *analysis_create(unsigned parts, const struct replay_listener *also);
void analysis_destroy(struct analysis *analysis);

static inline void analysis_cleanup(struct analysis **analysis)
{
	analysis_destroy(*analysis);
}

/* For one profile_load(). It belongs to the analysis. */
const struct replay_listener *analysis_listener(struct analysis *analysis);

/* Call it once, after the load. It may add warnings to the profile. The results belong to the
 * analysis; their node, function and thread ids are the profile's. */
const struct analysis_results *analysis_finish(struct analysis *analysis, struct profile *profile);
