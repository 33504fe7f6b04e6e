#include "catalog/imports.h"

#include <string.h>

#include "format/probe_symbols.h"
#include "system/exports.h"
#include "system/libc.h"

bool imports_probes(const struct loaded_object *object)
{
	const ElfW(Dyn) *dynamic = loaded_segment(object, PT_DYNAMIC), *size = dynamic;
	const char *name = dynamic_table(object->bias, dynamic, DT_STRTAB);
	while (name && size->d_tag != DT_STRSZ && size->d_tag != DT_NULL)
		size++;
	for (const char *end = name ? name + size->d_un.d_val : NULL; name < end;
	     name += strlen(name) + 1)
		if (strcmp(name, "instprof_probe_enter") == 0 || is_probe_symbol(name))
			return true;
	return false;
}

struct search {
	const ElfW(Dyn) * caller;
	const char *name;
	const void *found;
};

/* Visits only the first object, to run with the loader's lock. */
static int find_definition(struct dl_phdr_info *info, size_t size, void *argument)
{
	(void)info, (void)size;
	struct search *search = argument;
	search->found = libc_binding(search->caller, search->name);
	return true;
}

struct import import_find(const struct module *module, uint32_t symbol)
{
	const ElfW(Sym) *symbols = dynamic_table(module->bias, module->dynamic, DT_SYMTAB);
	const char *names = dynamic_table(module->bias, module->dynamic, DT_STRTAB);
	struct search search = {module->dynamic, names + symbols[symbol].st_name, NULL};
	/* A forked child may have inherited the lock from a thread that it does not have. */
	if (!(search.found = libc_lasting_binding(search.name)))
		libc()->iterate_objects(find_definition, &search);
	return (struct import){search.name, search.found ? module_running(search.found) : NULL};
}
