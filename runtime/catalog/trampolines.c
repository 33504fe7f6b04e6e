#include "catalog/trampolines.h"

#include <stdatomic.h>

#include "process/forget.h"
#include "system/files.h"

static struct trampolines *_Atomic newest;
PER_RECORDING(newest);

const struct trampolines *trampolines_at(const void *address)
{
	const struct trampolines *each = newest;
	while (each && (uintptr_t)address - (uintptr_t)each->code >= each->code_bytes)
		each = each->next;
	return each;
}

const void *original_address(const void *address)
{
	const struct trampolines *trampolines = trampolines_at(address);
	const struct plan_spot *spot = trampolines ? trampolines_spot(trampolines, address) : NULL;
	return spot ? (const void *)(trampolines->base + spot->address) : address;
}

const void *patched_function_at(const struct trampolines *trampolines, const void *address)
{
	const struct plan_part *part = plan_part_at(
	        &trampolines->plan, (uintptr_t)original_address(address) - trampolines->base);
	return part ? (const void *)(trampolines->base + part->function) : NULL;
}

const void *trampolines_entry_probe(const struct trampolines *trampolines, const void *function)
{
	const struct plan_detour *entry =
	        patched_function_at(trampolines, function) == function
	                ? plan_entry_detour(&trampolines->plan,
	                                    (uintptr_t)function - trampolines->base)
	                : NULL;
	return entry ? trampolines->code + entry->target + DETOUR_BYTES : NULL;
}

const void *patched_entry_probe(const void *function)
{
	const void *probe = NULL;
	for (const struct trampolines *each = newest; each && !probe; each = each->next)
		probe = trampolines_entry_probe(each, function);
	return probe;
}

void trampolines_add(struct trampolines *trampolines)
{
	trampolines->next = newest;
	newest = trampolines;
}

void trampolines_remove(struct trampolines *trampolines)
{
	struct trampolines *_Atomic *link = &newest;
	while (*link != trampolines)
		link = &(*link)->next;
	*link = trampolines->next;
	memory_unmap(trampolines->code, trampolines->code_bytes);
	memory_unmap((void *)trampolines->plan.header, trampolines->plan_bytes);
}
