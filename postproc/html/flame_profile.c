/* Puts a profile's call paths into a flame graph. */
#include "html/flame_profile.h"

#include "report/counters.h"
#include "report/functions.h"
#include "util/cleanup.h"
#include "util/memory.h"

#define LABEL_COLUMNS 40
#define WIDEST_LABEL 120

void flame_label_functions(struct flame *flame, const struct profile *profile,
                           const struct labels *names)
{
	CLEANUP(labels_cleanup)
	struct labels labels = labels_create_near(profile, LABEL_COLUMNS, WIDEST_LABEL);
	for (size_t i = 0; i < profile->function_count; i++)
		flame_label(flame, names ? names->of[i] : profile->functions[i].name, labels.of[i]);
}

void flame_weigh_by(struct flame *flame, const struct profile_counter *counter)
{
	flame_set_unit(flame, profile_counter_unit(counter) == UNIT_COUNT ? FLAME_COUNT
	                                                                  : FLAME_NANOSECONDS);
	CLEANUP(free_cleanup) char *step = counter_step_remark(counter);
	CLEANUP(free_cleanup)
	char *note = xasprintf("Widths are %s%s%s", counter_table[counter->event].name,
	                       counter_scale_remark(counter), step);
	flame_note(flame, note);
}

void flame_add_selection(struct flame *flame, const struct profile *profile, enum flame_side side,
                         const struct flame_selection *selection)
{
	const struct profile_patterns *wanted = &selection->functions;
	CLEANUP(free_cleanup) bool *starts = xcalloc(profile->function_count + 1, sizeof(*starts));
	for (size_t i = 0; i < profile->function_count; i++)
		starts[i] = !wanted->count ||
		            function_matches(&profile->functions[i], wanted->items, wanted->count);

	flame_label_functions(flame, profile, NULL);
	/* Nodes outside the selection keep FLAME_ROOT. */
	CLEANUP(free_cleanup) uint32_t *frames = xcalloc(profile->node_count, sizeof(*frames));
	for (size_t i = PROFILE_ROOT + 1; i < profile->node_count; i++) {
		const struct profile_node *node = &profile->nodes[i];
		if (frames[node->parent] == FLAME_ROOT && !starts[node->function])
			continue;
		frames[i] = flame_child(flame, frames[node->parent],
		                        profile->functions[node->function].name);
		uint64_t weight = measure_of(&node->totals, selection->weight, selection->cpu_time);
		flame_add(flame, frames[i], side, weight / selection->runs);
	}
}
