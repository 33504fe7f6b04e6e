#include "catalog/modules.h"

#include <string.h>

#include "catalog/module_file.h"
#include "catalog/records.h"
#include "catalog/table.h"
#include "process/gate.h"
#include "process/image.h"
#include "system/kernel.h"
#include "system/libc.h"

static struct module *modules;
PER_RECORDING(modules);

static struct module_record describe(const struct loaded_object *object)
{
	struct module_record record = {.flags = object->name[0] ? 0 : MODULE_EXECUTABLE};
	size_t size = 0;
	const void *build_id = loaded_note(object, "GNU", NT_GNU_BUILD_ID, &size);
	if (build_id && size <= BUILD_ID_MAX_BYTES) {
		record.build_id_size = size;
		memcpy(record.build_id, build_id, size);
	}
	return record;
}

static uint64_t identity_of(const struct loaded_object *object)
{
	struct module_record record = describe(object);
	return checksum_of(object->name, strlen(object->name),
	                   checksum_of(&record, sizeof(record), object->bias));
}

static void keep(struct module *module, const struct loaded_object *object,
                 const struct module_file *file)
{
	if (own_image.header || own_image.is_put_off)
		module_file_keep(file);
	judge_open(&module->judge, file->openable, object->bias, object->headers,
	           object->header_count, run.launch.rules, strlen(run.launch.rules));
	module->is_kept = true;
}

static struct module *add_module(const struct loaded_object *object, uint64_t identity, bool keeps)
{
	struct module *module = lasting_memory(sizeof(*module));
	if (!module)
		return NULL;
	module->bias = object->bias;
	module->identity = identity;
	module->is_permanent = !object->name[0] || object->bias == kernel_told(AT_BASE);
	module->unwind_table = loaded_segment(object, PT_GNU_EH_FRAME);
	module->dynamic = loaded_segment(object, PT_DYNAMIC);
	loaded_range(object, &module->start, &module->end);
	if (table_has_strays)
		table_forget(module->start, module->end);
	module->is_vdso = module->start == kernel_told(AT_SYSINFO_EHDR);
	module->is_runtime = strstr(object->name, "libinstprof") != NULL;

	struct module_record record = describe(object);
	struct module_file file;
	module_file_find(&file, object, &record);
	record.flags |= keeps ? 0 : MODULE_ONLY_SAMPLED;
	if (keeps)
		keep(module, object, &file);
	module->id = catalog_add_module(&record, file.path.text, file.key);
	module->next = modules;
	modules = module;
	return module;
}

static void visit_code(const struct module *module, void (*visit)(uintptr_t start, uintptr_t end))
{
	const struct trampolines *trampolines = module->trampolines;
	visit(module->start, module->end);
	if (trampolines)
		visit((uintptr_t)trampolines->code,
		      (uintptr_t)trampolines->code + trampolines->code_bytes);
}

/* With the lock held. A thread that is about to judge one of its functions leaves that to replay.
 */
static void retire(struct module **link, bool is_still_mapped)
{
	struct module *module = *link;
	if (!on_module_forgotten(module, is_still_mapped))
		return;
	visit_code(module, table_forget);
	visit_code(module, on_code_forgotten);
	if (module->trampolines && !is_still_mapped)
		trampolines_remove(module->trampolines);
	module->trampolines = NULL;
	*link = module->next;
	judge_close(&module->judge);
	module->judge.rules = run.launch.rules;
	module->judge.rules_length = strlen(run.launch.rules);
}

static bool spans(const struct module *module, uintptr_t address)
{
	return address >= module->start && address < module->end;
}

/* The innermost, since one module may lie in a gap of another. Else the list's end. */
static struct module **link_to(const void *address)
{
	struct module **found = NULL, **link = &modules;
	for (; *link; link = &(*link)->next)
		if (spans(*link, (uintptr_t)address) &&
		    (!found || (*link)->start > (*found)->start))
			found = link;
	return found ? found : link;
}

static struct module *module_of(const struct loaded_object *object, const void *address, bool keeps)
{
	uint64_t identity = identity_of(object);
	process_lock();
	struct module **link = link_to(address), *module = *link;
	if (module && module->identity != identity) {
		if (!module->is_permanent)
			retire(link, false);
		module = NULL;
	}
	if (!module) {
		module = add_module(object, identity, keeps);
	} else if (keeps && !module->is_kept) {
		struct module_record record = describe(object);
		struct module_file file;
		module_file_find(&file, object, &record);
		keep(module, object, &file);
	}
	process_unlock();
	return module;
}

struct module *module_loaded(const struct loaded_object *object, struct module_file *file)
{
	uintptr_t start, end;
	loaded_range(object, &start, &end);
	struct module *module = module_of(object, (void *)start, false);
	struct module_record record = describe(object);
	if (module && !module->was_considered)
		module_file_find(file, object, &record);
	return module;
}

const struct module *module_holding(const void *address)
{
	const struct trampolines *trampolines = trampolines_at(address);
	if (trampolines)
		return trampolines->module;
	struct loaded_object object;
	return loaded_find(address, &object) ? module_of(&object, address, true) : NULL;
}

const struct module *module_running(const void *address)
{
	struct loaded_object object;
	if (!libc()->find_object || !kernel_told(AT_BASE))
		return *link_to(address);
	return loaded_may_hold(address) && loaded_find(address, &object)
	               ? module_of(&object, address, false)
	               : NULL;
}

static int note_start(struct dl_phdr_info *info, size_t size, void *argument)
{
	(void)size;
	struct loaded_object object = {"", info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
	uintptr_t *above = argument, start, end;
	loaded_range(&object, &start, &end);
	if (start > above[0] && start < above[1])
		above[1] = start;
	return 0;
}

void modules_prepare_running(void)
{
	if (libc()->find_object && kernel_told(AT_BASE))
		return;
	/* One at a time, since the lock may not be taken under the loader's. */
	struct loaded_object object;
	for (uintptr_t above[2] = {0, UINTPTR_MAX};
	     libc()->iterate_objects(note_start, above), above[1] != UINTPTR_MAX;
	     above[0] = above[1], above[1] = UINTPTR_MAX)
		if (loaded_find((void *)above[1], &object))
			module_of(&object, (void *)above[1], !object.name[0]);
}

static void forget(const void *address, bool is_still_mapped)
{
	process_lock();
	struct module **link = link_to(address);
	if (*link && !(*link)->is_permanent)
		retire(link, is_still_mapped);
	process_unlock();
}

void module_forget(const void *address)
{
	forget(address, true);
}

void modules_forget_unloaded(void)
{
	/* Modules are never freed, so the list can be walked while it changes. */
	for (const struct module *module = modules; module; module = module->next) {
		struct loaded_object object;
		if (!loaded_find((void *)module->start, &object) ||
		    identity_of(&object) != module->identity)
			forget((void *)module->start, false);
	}
}
