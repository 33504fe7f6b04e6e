/* The trampolines of patched modules, and the places in those modules that they stand for. Look-ups
 * take no lock and are signal-safe. */
#pragma once
#include "format/plan.h"

struct module;

/* Never freed, though its plan and its code go with its module. */
struct trampolines {
	struct trampolines *_Atomic next;
	struct module *module;
	struct plan plan;
	size_t plan_bytes;
	uint64_t variant;
	uintptr_t base; /* Where the plan's base lies in the process. */
	uint8_t *code;
	uint32_t code_bytes;
};

/* Those that hold the address, or NULL. */
const struct trampolines *trampolines_at(const void *address);

/* NULL in a thunk. */
static inline const struct plan_spot *trampolines_spot(const struct trampolines *trampolines,
                                                       const void *address)
{
	return plan_spot_at(&trampolines->plan, (const uint8_t *)address - trampolines->code);
}

/* That of the trampoline in which a probe returns to this address, or NULL. */
static inline const struct plan_detour *trampolines_detour(const struct trampolines *trampolines,
                                                           const void *probe)
{
	return plan_detour_to(&trampolines->plan, (const uint8_t *)probe - 1 - trampolines->code);
}

/* The address in a module that one in its trampolines stands for. Any other is left as it is. */
const void *original_address(const void *address);

/* The start of the patched function whose code, or trampoline, holds the address; else NULL. */
const void *patched_function_at(const struct trampolines *trampolines, const void *address);

/* Where the entry probe of a function returns to; NULL if it has none. */
const void *trampolines_entry_probe(const struct trampolines *trampolines, const void *function);
/* The same in whichever module. */
const void *patched_entry_probe(const void *function);

/* Of the trampoline whose entry probe returns to `probe`. */
static inline const struct plan_entry *trampoline_entry(const void *probe)
{
	return (const struct plan_entry *)((const char *)probe - DETOUR_BYTES) - 1;
}

/* With the lock held: */
void trampolines_add(struct trampolines *trampolines);
/* Their module has gone, so no thread is in them. */
void trampolines_remove(struct trampolines *trampolines);
