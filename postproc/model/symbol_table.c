#include "model/symbol_table.h"

#include <inttypes.h>
#include <string.h>

#include "symbols/demangle.h"
#include "util/cleanup.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return checksum_of(text, strlen(text), seed);
}

static uint64_t hash_pair(const void *pointer, uint64_t number)
{
	const uint64_t pair[] = {(uintptr_t)pointer, number};
	return checksum_of(pair, sizeof(pair), 0);
}

char *symbol_table_keep(struct symbol_table *table, const char *text)
{
	uint32_t id = id_map_intern(&table->text_ids, hash_text(text, 0), table->texts.count);
	if (id < table->texts.count && strcmp(table->texts.items[id], text) == 0)
		return table->texts.items[id];
	return *ARRAY_PUSH(table->texts) = xstrdup(text);
}

char **symbol_table_keep_list(struct symbol_table *table, char *const *texts, size_t count)
{
	char **list = xcalloc(count + 1, sizeof(*list));
	for (size_t i = 0; i < count; i++)
		list[i] = symbol_table_keep(table, texts[i]);
	return *ARRAY_PUSH(table->lists) = list;
}

static uint32_t add_routine(struct symbol_table *table, const struct profile_function *function)
{
	struct routine *routine = ARRAY_PUSH(table->routines);
	routine->function = *function;
	routine->function.timed = true;
	struct filter_subject subject = function_subject(&routine->function);
	routine->hidden_by_option = filter_excludes(table->hide, &subject);
	return table->routines.count - 1;
}

static struct profile_function named_only(struct symbol_table *table, enum function_kind kind,
                                          const char *name)
{
	char *kept = symbol_table_keep(table, name);
	return (struct profile_function){.kind = kind,
	                                 .name = kept,
	                                 .signature = kept,
	                                 .symbol = kept,
	                                 .module = PROFILE_NONE};
}

struct symbol_table *symbol_table_create(struct symbolizer *symbolizer)
{
	struct symbol_table *table = xcalloc(1, sizeof(*table));
	table->references = 1;
	table->symbolizer = symbolizer;
	struct profile_function folded = named_only(table, FUNCTION_FOLDED, "(folded paths)");
	struct profile_function unknown = named_only(table, FUNCTION_CODE, "(unknown)");
	add_routine(table, &folded);
	add_routine(table, &unknown);
	return table;
}

struct symbol_table *symbol_table_share(struct symbol_table *table)
{
	table->references++;
	return table;
}

void symbol_table_release(struct symbol_table *table)
{
	if (!table || --table->references)
		return;
	for (size_t i = 0; i < table->catalogs.count; i++) {
		struct catalog *catalog = table->catalogs.items[i];
		free(catalog->entries.items);
		free(catalog->modules.items);
		free(catalog->collector_modules.items);
		id_map_clear(&catalog->untimed);
		id_map_clear(&catalog->library_ids);
		id_map_clear(&catalog->recipe_ids);
		free(catalog);
	}
	for (size_t i = 0; i < table->rule_sets.count; i++) {
		filter_destroy(table->rule_sets.items[i]->filter);
		id_map_clear(&table->rule_sets.items[i]->flags);
		free(table->rule_sets.items[i]);
	}
	for (size_t i = 0; i < table->recipes.count; i++)
		free(table->recipes.items[i]);
	free(table->recipes.items);
	for (size_t i = 0; i < table->texts.count; i++)
		free(table->texts.items[i]);
	for (size_t i = 0; i < table->lists.count; i++)
		free(table->lists.items[i]);
	void *arrays[] = {
	        table->routines.items,   table->modules.items,          table->lists.items,
	        table->call_lines.items, table->addresses.items,        table->catalogs.items,
	        table->rule_sets.items,  table->process_catalogs.items, table->texts.items};
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	struct id_map *maps[] = {&table->routine_ids,   &table->module_ids,  &table->module_flags,
	                         &table->call_line_ids, &table->address_ids, &table->text_ids};
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		id_map_clear(maps[i]);
	filter_destroy(table->hide);
	symbolizer_close(table->symbolizer);
	free(table);
}

const struct symbol_module *symbol_table_load_module(struct symbol_table *table,
                                                     const struct module_ref *ref, uint32_t flags)
{
	const struct symbol_module *module = symbolizer_module(table->symbolizer, ref);
	id_map_intern(&table->module_flags, (uintptr_t)module, flags & MODULE_EXECUTABLE);
	return module;
}

static uint32_t add_module(struct symbol_table *table, const struct symbol_module *module,
                           struct symbol_module_facts facts)
{
	uint32_t id = id_map_intern(&table->module_ids, (uintptr_t)module, table->modules.count);
	if (id < table->modules.count)
		return id;

	struct symbol_module names = {.path = "", .name = "(unknown)", .build_id = ""};
	if (module)
		names = *module;
	*ARRAY_PUSH(table->modules) = (struct profile_module){
	        .name = symbol_table_keep(table, names.name),
	        .path = symbol_table_keep(table, names.path),
	        .key = symbol_table_keep(table, names.key ? names.key : ""),
	        .build_id = symbol_table_keep(table, names.build_id),
	        .executable =
	                id_map_find(&table->module_flags, (uintptr_t)module) == MODULE_EXECUTABLE,
	        .mtime = facts.modified,
	        .address_bits = facts.address_bits,
	        .source = module,
	};
	return id;
}

uint32_t symbol_table_module(struct symbol_table *table, const struct symbol_module *module)
{
	return add_module(table, module,
	                  module ? symbolizer_module_facts(table->symbolizer, module)
	                         : (struct symbol_module_facts){.address_bits = 64});
}

static bool is_new_routine(struct symbol_table *table, uint64_t key, uint32_t *id)
{
	*id = id_map_intern(&table->routine_ids, key, table->routines.count);
	return *id == table->routines.count;
}

uint32_t symbol_table_function(struct symbol_table *table, const struct symbol_module *module,
                               uint64_t address, const struct symbol_module *probe_module)
{
	uint32_t id;
	if (!module) {
		if (!is_new_routine(table, hash_pair(NULL, address), &id))
			return id;
		CLEANUP(free_cleanup) char *name = xasprintf("0x%" PRIx64, address);
		struct profile_function function = named_only(table, FUNCTION_CODE, name);
		function.address = address;
		return add_routine(table, &function);
	}

	const struct symbol_function *source =
	        symbolizer_function(table->symbolizer, module, address, probe_module);
	if (!is_new_routine(table, (uintptr_t)source, &id))
		return id;
	/* The symbolizer's texts last as long as the table, and nobody writes to them. */
	return add_routine(
	        table, &(struct profile_function){
	                       .kind = FUNCTION_CODE,
	                       .name = (char *)source->name,
	                       .signature = (char *)source->signature,
	                       .symbol = (char *)(source->symbol ? source->symbol : source->name),
	                       .file = (char *)source->file,
	                       .line = source->line,
	                       .module = symbol_table_module(table, source->module),
	                       .address = source->start,
	                       .source = source,
	               });
}

uint32_t symbol_table_library_function(struct symbol_table *table,
                                       const struct symbol_module *module, const char *symbol)
{
	uint32_t id;
	if (!is_new_routine(table, hash_text(symbol, hash_pair(module, FUNCTION_LIBRARY)), &id))
		return id;
	CLEANUP(spelling_free) struct spelling spelling = demangle(symbol);
	struct profile_function function = named_only(table, FUNCTION_LIBRARY, spelling.name);
	function.signature = symbol_table_keep(table, spelling.signature);
	function.symbol = symbol_table_keep(table, symbol);
	function.module =
	        add_module(table, module, (struct symbol_module_facts){.address_bits = 64});
	return add_routine(table, &function);
}

uint32_t symbol_table_zone(struct symbol_table *table, const struct symbol_module *module,
                           const char *name, const char *file, uint32_t line)
{
	uint32_t id;
	if (!is_new_routine(table, hash_text(name, hash_text(file, hash_pair(module, line))), &id))
		return id;
	struct profile_function function = named_only(table, FUNCTION_ZONE, name);
	function.file = *file ? symbol_table_keep(table, file) : NULL;
	function.line = line;
	function.module = symbol_table_module(table, module);
	return add_routine(table, &function);
}

static uint32_t find_call_line(struct symbol_table *table, const struct profile_address *name,
                               struct origin origin)
{
	char *file = name->file ? symbol_table_keep(table, name->file) : NULL;
	uint32_t id = id_map_intern(&table->call_line_ids, hash_pair(file, name->line),
	                            table->call_lines.count);
	if (id == table->call_lines.count)
		*ARRAY_PUSH(table->call_lines) = (struct call_line){file, name->line, origin};
	return id;
}

static void name_address(struct symbol_table *table, const struct symbol_module *module,
                         struct profile_address *name)
{
	name->module = module->name;
	const char *variable = symbolizer_data(table->symbolizer, module, name->address);
	if (variable) {
		const char *offset = strstr(variable, "+0x");
		CLEANUP(free_cleanup)
		char *symbol =
		        xstrndup(variable, offset ? (size_t)(offset - variable) : strlen(variable));
		name->name = symbol_table_keep(table, symbol);
		name->offset = offset ? strtoull(offset + 1, NULL, 16) : 0;
		return;
	}
	struct symbol_line line = symbolizer_call_site(table->symbolizer, module, name->address);
	name->file = line.file;
	name->line = line.line;
	if (line.function && line.function->named) {
		name->name = line.function->name;
		name->offset = name->address - line.function->start;
	}
}

uint32_t symbol_table_address(struct symbol_table *table, const struct symbol_module *module,
                              uint64_t address, struct origin origin)
{
	uint32_t id = id_map_intern(&table->address_ids, hash_pair(module, address),
	                            table->addresses.count);
	if (id < table->addresses.count)
		return id;
	struct named_address *named = ARRAY_PUSH(table->addresses);
	named->name.address = address;
	if (module)
		name_address(table, module, &named->name);
	named->call_line = find_call_line(table, &named->name, origin);
	return id;
}

static uint32_t kernel_module(struct symbol_table *table)
{
	static const struct symbol_module kernel = {.path = "", .name = "[kernel]", .build_id = ""};
	return add_module(table, &kernel, (struct symbol_module_facts){.address_bits = 64});
}

struct profile_unprobed symbol_table_unprobed(struct symbol_table *table,
                                              const struct sample_place *place)
{
	bool in_kernel = place->kind == PLACE_KERNEL;
	struct unprobed_name found = {place->kernel_symbol, UNPROBED_ITSELF};
	if (!found.symbol) {
		found = symbolizer_unprobed(table->symbolizer, place->instruction.module,
		                            place->instruction.address, place->call.module,
		                            place->call.address);
		if (in_kernel)
			found.relation = UNPROBED_INSIDE;
	}
	CLEANUP(spelling_free)
	struct spelling spelling = demangle(found.symbol ? found.symbol : "(unnamed)");
	CLEANUP(free_cleanup) char *name = NULL;
	if (found.symbol && found.relation == UNPROBED_PLT)
		name = xasprintf("%s@plt", spelling.name);
	else if (found.symbol && found.relation == UNPROBED_INSIDE)
		name = xasprintf("(in %s)", spelling.name);
	return (struct profile_unprobed){
	        .name = symbol_table_keep(table, name ? name : spelling.name),
	        .signature = symbol_table_keep(table, spelling.signature),
	        .symbol = symbol_table_keep(table, spelling.symbol),
	        .module = in_kernel ? kernel_module(table)
	                            : symbol_table_module(table, place->instruction.module)};
}

const struct named_address *catalog_address(const struct symbol_table *table,
                                            const struct catalog *catalog, uint64_t id)
{
	if (id >= catalog->entries.count || !(catalog->entries.items[id] & ENTRY_ADDRESS))
		return NULL;
	return &table->addresses.items[catalog->entries.items[id] & ENTRY_INDEX];
}
