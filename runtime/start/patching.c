#include "start/patching.h"

#include <errno.h>
#include <string.h>

#include "catalog/imports.h"
#include "filter/rules.h"
#include "patch/detours.h"
#include "process/gate.h"
#include "process/run.h"
#include "process/warning.h"
#include "start/linkage.h"
#include "system/libc.h"
#include "thread/shelter.h"

/* Probes call into these, and they run while a thread has no storage of its own. */
static bool serves_probes(const struct module *module, const struct loaded_object *object)
{
	return module->is_runtime || module->is_vdso || module->is_permanent ||
	       loaded_holds(object, (uintptr_t)libc()->iterate_objects) ||
	       loaded_holds(object, (uintptr_t)libc()->key_set);
}

/* Of the plan that the module is to get; 0 for none. */
static uint64_t choose_variant(struct module *module, const struct loaded_object *object,
                               const struct module_file *file)
{
	bool is_program = !object->name[0];
	if (!is_program && serves_probes(module, object))
		return 0;
	module->has_probes = (is_program && linkage_is_embedded()) || imports_probes(object);
	bool is_named = is_program
	                        ? run.flags & SETTING_PATCH && !linkage_is_embedded()
	                        : rules_name(run.launch.rules, RULE_PATCH_MODULE, file->path.text);
	return is_named || module->has_probes ? plan_variant(run.flags, is_named, run.launch.rules)
	                                      : 0;
}

/* Those that `attach` makes, in modules that threads were already running in. */
static struct attach_changes *late_changes;
static size_t late_bytes;
PER_RECORDING(late_changes);
PER_RECORDING(late_bytes);

/* No more than is needed: the process may have locked its memory, or have a limit on it. */
static bool make_room_for_late(size_t count)
{
	size_t size = (late_bytes ?: sizeof(*late_changes)) + count * sizeof(*late_changes->items);
	struct attach_changes *old = late_changes, *new = memory_map(-1, 0, size);
	if (!new)
		return false;
	if (old)
		memcpy(new, old, late_bytes);
	late_changes = new;
	memory_unmap(old, late_bytes);
	late_bytes = size;
	return true;
}

static void consider(const struct loaded_object *object, bool is_late)
{
	struct module_file file;
	struct module *module = module_loaded(object, &file);
	if (!module || module->was_considered)
		return;
	module->was_considered = true;
	uint64_t variant = choose_variant(module, object, &file);
	if (!variant || !detours_prepare(module, &file, variant))
		return;
	process_lock();
	if (!is_late)
		detours_lay(module);
	else if (!make_room_for_late(module->trampolines->plan.header->detour_count) ||
	         !detours_list(module, late_changes))
		warn_fault("cannot change the program's code", ENOMEM);
	process_unlock();
}

/* The loader's list stands still meanwhile, and no code of a new module has run, unless the
 * changes are left to `attach`. */
static void patch_new_modules(void *is_late)
{
	const struct link_map *map;
	struct loaded_object object;
	modules_forget_unloaded();
	for (loaded_namespace(0, &map); map; map = map->l_next)
		if (map->l_ld && (!map->l_name[0] || run_may_patch_libraries() || is_late) &&
		    loaded_find(map->l_ld, &object))
			consider(&object, is_late);
}

void patching_follow_loader(void)
{
	if (_r_debug.r_state == RT_CONSISTENT && (gate.launch || on_gate_needed()))
		sheltered(patch_new_modules, NULL);
}

/* The loader tells debuggers of each change by calling an empty function. */
static void watch_loader(void *unused)
{
	(void)unused;
#ifdef CPU_HAS_STUBS
	uint8_t *notice = (uint8_t *)_r_debug.r_brk;
	const struct module *loader = module_running(notice);
	process_lock();
	if (!loader || !detour_empty_function(loader, notice, cpu_detour_loader))
		warn_fault("cannot patch the libraries that are opened later", EBUSY);
	process_unlock();
#endif
}

void patching_start(void)
{
	if (!_r_debug.r_brk) {
		if (run.flags & SETTING_VALUES)
			warn_fault("cannot keep values in a static program", ENOTSUP);
		return;
	}
	sheltered(patch_new_modules, NULL);
	if (run_may_patch_libraries())
		sheltered(watch_loader, NULL);
}

/* Visits only the first object, to run with the loader's lock. */
static int patch_running_modules(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	sheltered(patch_new_modules, &(bool){true});
	if (run_may_patch_libraries())
		sheltered(watch_loader, NULL);
	return true;
}

const struct attach_changes *patching_start_late(void)
{
	if (make_room_for_late(0))
		libc()->iterate_objects(patch_running_modules, NULL);
	else
		warn_fault("cannot change the program's code", errno);
	return late_changes;
}

void patching_forget(const struct module *module)
{
	if (late_changes && module->trampolines)
		late_changes->is_void = true;
}
