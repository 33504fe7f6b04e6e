/* Writes the trampolines and the detours for a function's windows. Private to this folder. */
#pragma once
#include "plan/windows.h"

/* The parts of a plan, in no order yet. */
struct plan_draft {
	ARRAY(struct plan_part) parts;
	ARRAY(struct plan_detour) detours;
	ARRAY(struct plan_spot) spots;
	ARRAY(struct plan_fixup) fixups;
	ARRAY(struct plan_shortfall) shortfalls;
	ARRAY(struct plan_tail_call) tail_calls;
	ARRAY(struct plan_recipe) recipes;
	ARRAY(uint64_t) recipe_words;
	ARRAY(uint8_t) code;
};

/* Leaves room for the thunks. */
void trampolines_begin(struct plan_draft *draft);
void trampolines_write(const struct module_code *code, const struct windows *windows,
                       struct plan_draft *draft);
