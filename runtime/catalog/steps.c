#include "catalog/steps.h"

#include "catalog/records.h"
#include "cpu.h"
#include "process/gate.h"

struct shortcut_note {
	struct table_entry entry;
	struct function *function;
	struct code_copy copy;
};

static uintptr_t own_start, own_end;
PER_RECORDING(own_start);
PER_RECORDING(own_end);

void steps_add_own_code(uintptr_t start, uintptr_t end)
{
	own_start = start;
	own_end = end;
	catalog_add_own_code((struct own_code_record){.start = start, .size = end - start});
}

bool code_is_own(uintptr_t address)
{
	return address >= own_start && address < own_end;
}

bool steps_add_shortcut(const void *start, struct function *function, struct code_copy copy)
{
	struct shortcut_note *note = lasting_memory(sizeof(*note));
	if (!note)
		return false;
	*note = (struct shortcut_note){
	        {.address = start, .key = TABLE_KEY(KEY_SHORTCUT)}, function, copy};
	table_add(&note->entry);
	catalog_add_own_code((struct own_code_record){(uintptr_t)start, SHORTCUT_BYTES,
	                                              function ? function->id : 0, 0});
	if (copy.code.size)
		catalog_add_own_code((struct own_code_record){
		        (uintptr_t)copy.code.start, copy.code.size, 0, (uintptr_t)copy.original});
	return true;
}

void steps_add_landing(const void *instruction)
{
	if (table_find(instruction, TABLE_KEY(KEY_LANDING)))
		return;
	struct table_entry *entry = lasting_memory(sizeof(*entry));
	if (!entry)
		return;
	*entry = (struct table_entry){.address = instruction, .key = TABLE_KEY(KEY_LANDING)};
	table_add(entry);
	catalog_add_own_code((struct own_code_record){.start = (uintptr_t)instruction, .size = 1});
}

/* A sample lands on the instruction after the one that took the time. At a shortcut's first that is
 * the call, whose cost a native run shows at the function's first. */
static struct step describe_shortcut(const struct shortcut_note *note, const void *instruction)
{
	struct function *function = instruction == note->entry.address ? note->function : NULL;
	return (struct step){
	        .rule = unwind_rule_at_entry(), .function = function, .is_own = !function};
}

static struct step describe_original(const struct module *module, const void *instruction)
{
	uintptr_t address = (uintptr_t)instruction;
	struct step step = {.module = module};
	if (!module)
		return step;
	step.is_own = module->is_runtime || code_is_own(address) ||
	              table_find(instruction, TABLE_KEY(KEY_LANDING));
	step.code = unwind_rule_find(module->unwind_table, instruction, &step.rule);
	if (module_is_patched(module))
		step.code = patched_function_at(module->trampolines, instruction) ?: step.code;
	if (!step.is_own)
		step.function = function_holding(module, (const char *)instruction + 1);
	return step;
}

static struct step describe_moved(const struct module *module, const char *instruction,
                                  const char *original)
{
	struct step step = describe_original(module, original);
	step.moved_by = original - instruction;
	return step;
}

static struct step describe_trampoline(const struct trampolines *trampolines,
                                       const void *instruction)
{
	const struct plan_spot *spot = trampolines_spot(trampolines, instruction);
	if (!spot)
		return (struct step){.rule = unwind_rule_at_entry(), .is_own = true};
	struct step step =
	        describe_moved(trampolines->module, instruction, original_address(instruction));
	unwind_rule_push(&step.rule, spot->pushed);
	return step;
}

struct step step_describe(const void *instruction)
{
	uintptr_t address = (uintptr_t)instruction;
	const struct shortcut_note *note =
	        table_find((void *)(address - address % SHORTCUT_BYTES), TABLE_KEY(KEY_SHORTCUT));
	size_t copied = note ? (const uint8_t *)instruction - note->copy.code.start : 0;
	if (note && copied >= note->copy.code.size)
		return describe_shortcut(note, instruction);
	if (note)
		return describe_moved(module_running(note->copy.original), instruction,
		                      (const char *)note->copy.original + copied);
	const struct trampolines *trampolines = trampolines_at(instruction);
	return trampolines ? describe_trampoline(trampolines, instruction)
	                   : describe_original(module_running(instruction), instruction);
}

static const void *patched_callee(const struct module *module, const void *return_address)
{
	const struct trampolines *trampolines = module ? module->trampolines : NULL;
	if (!trampolines || trampolines_at(return_address))
		return NULL;
	const struct plan_detour *call =
	        plan_call_before(&trampolines->plan, (uintptr_t)return_address - trampolines->base);
	const void *target = call ? (const void *)(trampolines->base + call->callee)
	                          : cpu_direct_callee(return_address);
	return (call && call->calls_library) ||
	                       (target && patched_function_at(trampolines, target) == target)
	               ? target
	               : NULL;
}

const struct step *step_make(const void *return_address)
{
	struct step described = step_describe((const char *)return_address - 1);
	/* Without an unwind rule the address may be garbage. */
	if (described.code)
		described.callee = patched_callee(described.module, return_address);
	process_lock();
	struct step *step = table_find(return_address, TABLE_KEY(KEY_STEP));
	if (!step && (step = lasting_memory(sizeof(*step)))) {
		*step = described;
		step->entry =
		        (struct table_entry){.address = return_address, .key = TABLE_KEY(KEY_STEP)};
		table_add(&step->entry);
		table_has_strays |= !step->module && !step->is_own && !step->function;
	}
	process_unlock();
	return step;
}
