/* What is known of an instruction that a stack leads to: whose it is, and how to reach its caller.
 */
#pragma once
#include "arch/code_change.h"
#include "catalog/sites.h"
#include "system/unwind.h"

struct step {
	struct table_entry entry;
	struct unwind_rule rule;
	const struct module *module; /* NULL outside every module. */
	ptrdiff_t moved_by;          /* From generated code back to its place there. */
	const void *code;            /* The start of the machine code that holds it, if known. */
	struct function *function;   /* Whose that is. Read it through step_function(). */
	/* If it is a direct call of a patched function, or a library call: that one's address. */
	const void *callee;
	bool is_own; /* It is the runtime's. */
};

/* Signal-safe. NULL in code without probes. */
static inline struct function *step_function(const struct step *step)
{
	/* Its probe may have been met only since. */
	return step->function || !step->code ? step->function : function_find(step->code);
}

/* Signal-safe. The function that a call entered, if that has since left by a tail call, so that
 * `running`, which may be NULL, stands in its place. */
static inline struct function *step_tail_caller(const struct step *step,
                                                const struct function *running)
{
	struct function *called = step->callee ? function_find(step->callee) : NULL;
	return called && called != running && called->id && called->action != ACTION_SKIP ? called
	                                                                                  : NULL;
}

/* Signal-safe. Of the instruction before a return address, if step_make() has kept it. */
static inline const struct step *step_find(const void *return_address)
{
	return table_find(return_address, TABLE_KEY(KEY_STEP));
}

/* The rest is for the shelter. */

/* Of this copy of the runtime. */
bool code_is_own(uintptr_t address);

/* Without the lock. */
struct step step_describe(const void *instruction);
const struct step *step_make(const void *return_address);

/* With the lock held. Makes the runtime's code known, to walks and to the collector. */
void steps_add_own_code(uintptr_t start, uintptr_t end);
/* Of SHORTCUT_BYTES. `function` is the one whose first instruction it stands for, or NULL. */
bool steps_add_shortcut(const void *start, struct function *function, struct code_copy copy);
/* Makes the samples at one instruction of the program the runtime's. */
void steps_add_landing(const void *instruction);
