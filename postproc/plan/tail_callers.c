#include "plan/tail_callers.h"

#include <string.h>

#include "plan/planner.h"
#include "util/cleanup.h"

enum {
	OPCODE_CALL = 0xe8
};

/* A detour's kind does not tell, since an entry's window may hold the tail call too. */
static bool calls_mark(const struct plan *plan, uint64_t offset)
{
	int32_t distance;
	uint64_t end = offset + 1 + sizeof(distance);
	if (end > plan->header->code_bytes || plan->code[offset] != OPCODE_CALL)
		return false;
	memcpy(&distance, plan->code + offset + 1, sizeof(distance));
	return end + distance == PLAN_MARK * PLAN_THUNK_BYTES;
}

bool tail_callers_in_profile(const char *profile, const char *key, struct id_map *addresses)
{
	size_t size;
	struct plan plan;
	CLEANUP(free_cleanup)
	char *bytes = plan_load(profile, key, plan_find_variant(profile, key), &size);
	if (!bytes || !plan_open(&plan, bytes, size))
		return false;
	for (uint32_t i = 0; i < plan.header->spot_count; i++) {
		const struct plan_spot *spot = &plan.spots[i];
		const struct plan_part *part =
		        calls_mark(&plan, spot->offset) ? plan_part_at(&plan, spot->address) : NULL;
		if (part)
			id_map_intern(addresses, plan.header->base + part->function, 0);
	}
	return true;
}
