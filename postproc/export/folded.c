/* Folded stacks: `root;child;leaf WEIGHT`, one path a line. */
#include <inttypes.h>
#include <string.h>

#include "export/full_names.h"
#include "export/stacks.h"
#include "util/cleanup.h"

/* The format has no quoting. A semicolon would split the frame, and a number after a last space
 * would be read as the first count of a differential profile. */
static void defuse(char *name)
{
	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':';
	char *space = strrchr(name, ' ');
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
}

bool export_folded(struct export_request *request, struct error *err)
{
	if (!request->load(request, &(struct export_load){0}, err))
		return false;
	CLEANUP(labels_cleanup)
	struct labels names = full_names_rewritten(request->profile, defuse);
	CLEANUP(stacks_free) struct stacks stacks = stacks_create(request);
	CLEANUP(free_cleanup)
	struct stack_cost *costs = stacks_costs(&stacks, request, request->weight);
	for (uint32_t stack = 1; stack < stacks.list.count; stack++) {
		const uint32_t *frames = stacks_frames(&stacks, stack);
		for (uint32_t i = 0; i < stacks.list.items[stack].depth; i++) {
			if (i)
				fputc_unlocked(';', request->out);
			fputs_unlocked(names.of[frames[i]], request->out);
		}
		fprintf(request->out, " %" PRIu64 "\n", costs[stack].own);
	}
	return true;
}
