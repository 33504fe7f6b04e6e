/* A flame graph that stands alone. */
#include "export/full_names.h"
#include "export/stacks.h"
#include "html/flame_profile.h"
#include "util/cleanup.h"

bool export_svg(struct export_request *request, struct error *err)
{
	if (!request->load(request, &(struct export_load){0}, err))
		return false;
	const struct profile *profile = request->profile;
	CLEANUP(free_cleanup) char *title = export_title(profile);
	CLEANUP(flame_cleanup) struct flame *flame = flame_create(title, FLAME_NANOSECONDS);
	if (request->weight != MEASURE_EXCLUSIVE)
		flame_weigh_by(flame, measure_event(profile, request->weight));
	else if (request->cpu_time)
		flame_note(flame, "Time on the CPU only");
	for (size_t i = 0; i < profile->warning_count; i++)
		flame_note(flame, profile->warnings[i].message);

	CLEANUP(labels_cleanup) struct labels names = full_names_create(profile);
	flame_label_functions(flame, profile, &names);
	CLEANUP(stacks_free) struct stacks stacks = stacks_create(request);
	CLEANUP(free_cleanup)
	struct stack_cost *costs = stacks_costs(&stacks, request, request->weight);
	CLEANUP(free_cleanup) uint32_t *frames = xcalloc(stacks.list.count, sizeof(*frames));
	frames[0] = FLAME_ROOT;
	for (size_t i = 1; i < stacks.list.count; i++) {
		const struct stack *stack = &stacks.list.items[i];
		frames[i] = flame_child(flame, frames[stack->parent], names.of[stack->function]);
		flame_add(flame, frames[i], FLAME_NEW, costs[i].own);
	}
	flame_write_svg(flame, request->out);
	return true;
}
