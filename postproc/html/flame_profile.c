/* Puts a profile's call paths into a flame graph. */
#include "html/flame_profile.h"

#include "report/functions.h"
#include "util/cleanup.h"
#include "util/memory.h"

static void add_notes(struct flame *flame, const struct profile *profile)
{
	for (size_t i = 0; i < profile->warning_count; i++)
		flame_note(flame, profile->warnings[i].message);
	if (profile->lean)
		flame_note(flame, "Recorded with --lean: functions that were only counted have no "
		                  "frame, and their time is in their callers.");
}

void flame_add_selection(struct flame *flame, const struct profile *profile, enum flame_side side,
                         const struct flame_selection *selection)
{
	const struct profile_patterns *wanted = &selection->functions;
	CLEANUP(free_cleanup) bool *starts = xcalloc(profile->function_count + 1, sizeof(*starts));
	for (size_t i = 0; i < profile->function_count; i++)
		starts[i] = !wanted->count ||
		            function_matches(&profile->functions[i], wanted->items, wanted->count);

	/* Where each node went. Those outside the selection stay at depth 0. */
	struct place {
		uint32_t frame, depth;
	};
	CLEANUP(free_cleanup) struct place *places = xcalloc(profile->node_count, sizeof(*places));
	for (size_t i = PROFILE_ROOT + 1; i < profile->node_count; i++) {
		const struct profile_node *node = &profile->nodes[i];
		struct place place = places[node->parent];
		if (place.depth == 0 && !starts[node->function])
			continue;
		const char *name = profile->functions[node->function].name;
		if (!selection->depth || place.depth < selection->depth)
			place = (struct place){flame_child(flame, place.frame, name),
			                       place.depth + 1};
		places[i] = place;

		uint64_t ns = node->totals.exclusive_ns;
		if (selection->cpu_time)
			ns -= node->totals.exclusive_off_cpu_ns;
		flame_add(flame, place.frame, side, selection->runs ? ns / selection->runs : ns);
	}
	add_notes(flame, profile);
}
