#include "format/plan.h"

#include <string.h>

#include "format/record.h"

uint64_t plan_variant(uint64_t settings, bool with_functions, const char *rules)
{
	uint64_t variant = (with_functions ? PLAN_FUNCTIONS : 0) |
	                   (settings & SETTING_LIBRARY_CALLS ? PLAN_LIBRARY_CALLS : 0);
	if (!(settings & SETTING_VALUES))
		return variant;
	return variant | PLAN_VALUES | (settings & SETTING_ATTACHED ? 0 : PLAN_CLEARINGS) |
	       (checksum_of(rules, strlen(rules), 0) & ~(uint64_t)PLAN_CONTENTS);
}

const char *plan_add_suffix(struct path *path, uint64_t variant)
{
	if (variant != PLAN_FUNCTIONS) {
		path_add(path, ".", NULL);
		path_add_number(path, variant, 16);
	}
	return path_add(path, ".plan", NULL);
}

static const void *take(const char **next, uint64_t count, size_t size)
{
	const char *start = *next;
	*next += (count * size + 7) / 8 * 8;
	return start;
}

static bool offsets_are_sound(const struct plan *plan)
{
	const struct plan_header *header = plan->header;
	for (uint32_t i = 0; i < header->fixup_count; i++) {
		uint64_t size = plan->fixups[i].kind == FIXUP_ADDRESS ? 8 : 4;
		if (plan->fixups[i].offset + size > header->code_bytes)
			return false;
	}
	for (const struct plan_detour *detour = plan->detours;
	     detour < plan->detours + header->detour_count; detour++)
		if (detour->size > DETOUR_MAX_BYTES || detour->target > detour->target_end ||
		    detour->target_end > header->code_bytes)
			return false;
	for (uint32_t i = 0; i < header->recipe_count; i++) {
		uint64_t first = plan->recipes[i].first_word;
		if (first + words_for(sizeof(struct recipe)) > header->recipe_words ||
		    first + ((const struct recipe *)(plan->recipe_words + first))->size /
		                            sizeof(uint64_t) >
		            header->recipe_words)
			return false;
	}
	return !header->detour_count || header->code_bytes >= PLAN_THUNKS * PLAN_THUNK_BYTES;
}

bool plan_open(struct plan *plan, const void *bytes, size_t size)
{
	const struct plan_header *header = bytes;
	if (size < sizeof(*header) || header->magic != PLAN_MAGIC ||
	    header->checksum != checksum_of(header + 1, size - sizeof(*header), 0))
		return false;
	const char *next = (const char *)(header + 1);
	plan->header = header;
	plan->parts = take(&next, header->part_count, sizeof(*plan->parts));
	plan->detours = take(&next, header->detour_count, sizeof(*plan->detours));
	plan->spots = take(&next, header->spot_count, sizeof(*plan->spots));
	plan->fixups = take(&next, header->fixup_count, sizeof(*plan->fixups));
	plan->shortfalls = take(&next, header->shortfall_count, sizeof(*plan->shortfalls));
	plan->tail_calls = take(&next, header->tail_call_count, sizeof(*plan->tail_calls));
	plan->recipes = take(&next, header->recipe_count, sizeof(*plan->recipes));
	plan->recipe_words = take(&next, header->recipe_words, sizeof(uint64_t));
	plan->code = (const uint8_t *)next;
	return (size_t)(next - (const char *)bytes) + header->code_bytes == size &&
	       offsets_are_sound(plan);
}

/* Of items that start with a 32-bit key and are sorted by it, the last whose key is not above. */
static const void *last_up_to(const void *items, uint32_t count, size_t size, uint64_t key)
{
	uint32_t low = 0, high = count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (*(const uint32_t *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (const char *)items + (low - 1) * size : NULL;
}

const struct plan_part *plan_part_at(const struct plan *plan, uint64_t address)
{
	const struct plan_part *part =
	        last_up_to(plan->parts, plan->header->part_count, sizeof(*part), address);
	return part && address - part->address < part->size ? part : NULL;
}

const struct plan_spot *plan_spot_at(const struct plan *plan, uint64_t offset)
{
	const struct plan_spot *spot =
	        last_up_to(plan->spots, plan->header->spot_count, sizeof(*spot), offset);
	return offset < plan->header->code_bytes && spot && spot->address ? spot : NULL;
}

const struct plan_detour *plan_detour_to(const struct plan *plan, uint64_t offset)
{
	/* A detour starts at or shortly before the instructions that it moves. */
	enum {
		MOST_DETOURS_BACK = 4
	};
	const struct plan_spot *spot = plan_spot_at(plan, offset);
	const struct plan_detour *detour =
	        spot ? last_up_to(plan->detours, plan->header->detour_count, sizeof(*detour),
	                          spot->address)
	             : NULL;
	for (int back = 0; detour && detour >= plan->detours && back < MOST_DETOURS_BACK;
	     back++, detour--)
		if (detour->kind != DETOUR_OTHER && offset >= detour->target &&
		    offset < detour->target_end)
			return detour;
	return NULL;
}

const struct plan_detour *plan_entry_detour(const struct plan *plan, uint64_t function)
{
	const struct plan_detour *end = plan->detours + plan->header->detour_count;
	const struct plan_detour *detour =
	        last_up_to(plan->detours, plan->header->detour_count, sizeof(*detour), function);
	for (detour = detour ?: plan->detours; detour < end; detour++)
		if (detour->address >= function && detour->kind == DETOUR_ENTRY)
			return detour;
	return NULL;
}

const struct plan_detour *plan_call_before(const struct plan *plan, uint64_t return_address)
{
	const struct plan_detour *detour = last_up_to(plan->detours, plan->header->detour_count,
	                                              sizeof(*detour), return_address - 1);
	return detour && detour->callee && detour->address + detour->size == return_address ? detour
	                                                                                    : NULL;
}

const struct recipe *plan_recipe_of(const struct plan *plan, uint64_t function)
{
	const struct plan_recipe *found =
	        last_up_to(plan->recipes, plan->header->recipe_count, sizeof(*found), function);
	return found && found->function == function
	               ? (const void *)(plan->recipe_words + found->first_word)
	               : NULL;
}

const struct plan_tail_call *plan_tail_calls_to(const struct plan *plan, uint64_t function,
                                                uint32_t *count)
{
	const struct plan_tail_call *last = last_up_to(
	        plan->tail_calls, plan->header->tail_call_count, sizeof(*last), function);
	*count = 0;
	while (last && *count <= last - plan->tail_calls && (last - *count)->callee == function)
		++*count;
	return *count ? last + 1 - *count : NULL;
}
