#include "model/catalog.h"

#include <string.h>

#include "model/values.h"
#include "util/cleanup.h"

/* Ids are dense, so one that lies further than this past the records so far is absurd. The slack
 * allows for records that damage took. */
enum {
	ID_SLACK = 1 << 16
};

struct catalog_reader {
	struct symbol_table *table;
	struct catalog *catalog;
	struct trace_image *image;
};

static struct rule_set *find_rule_set(struct symbol_table *table, struct trace_image *image)
{
	if (!image->rules || !*image->rules)
		return NULL;
	const char *text = symbol_table_keep(table, image->rules);
	for (size_t i = 0; i < table->rule_sets.count; i++)
		if (table->rule_sets.items[i]->text == text)
			return table->rule_sets.items[i];

	struct rule_set *rules = *ARRAY_PUSH(table->rule_sets) = xcalloc(1, sizeof(*rules));
	*rules = (struct rule_set){.text = text, .filter = filter_create()};
	struct error err;
	if (!filter_add_text(rules->filter, text, strlen(text), image->path, &err))
		damage_add(&image->damage, "%s", err.message);
	return rules;
}

static uint32_t flags_by_rules(struct rule_set *rules, struct routine *routine, uint32_t id)
{
	uint32_t flags = rules ? id_map_find(&rules->flags, id) : 0;
	if (flags != ID_NONE)
		return flags;
	struct filter_subject subject = function_subject(&routine->function);
	routine->function.is_asked_timed |= filter_keeps_timed(rules->filter, &subject);
	return id_map_intern(
	        &rules->flags, id,
	        (filter_excludes(rules->filter, &subject) ? ENTRY_HIDDEN : 0) |
	                (filter_names(rules->filter, RULE_ONLY, &subject) ? ENTRY_ROOT : 0));
}

static void set_entry(struct catalog *catalog, uint32_t id, uint32_t entry)
{
	while (catalog->entries.count <= id)
		*ARRAY_PUSH(catalog->entries) = ENTRY_UNKNOWN | UNKNOWN_ROUTINE;
	catalog->entries.items[id] = entry;
}

static void set_routine(const struct catalog_reader *reader, uint32_t id, uint32_t index,
                        bool excluded)
{
	struct routine *routine = &reader->table->routines.items[index];
	const struct symbol_function *source = routine->function.source;
	uint32_t flags = flags_by_rules(reader->catalog->rules, routine, index);
	if (excluded || routine->hidden_by_option || (source && source->excluded))
		flags |= ENTRY_HIDDEN;
	routine->shown |= !(flags & ENTRY_HIDDEN);
	if (!routine->origin.id)
		routine->origin = (struct origin){reader->catalog->image, id};
	set_entry(reader->catalog, id, index | flags);
}

static bool is_plausible(const struct catalog *catalog, uint32_t id, uint32_t least)
{
	return id >= least && id < EVENT_FIRST_NOTE && id <= catalog->record_count + ID_SLACK;
}

static bool read_module(const struct catalog_reader *reader, const struct record *record)
{
	struct recorded_module module;
	if (!record_module(record, &module) || !is_plausible(reader->catalog, module.fixed.id, 1))
		return false;
	struct module_ref ref = {module.path, module.fixed.build_id, module.fixed.build_id_size,
	                         module.key};

	struct catalog *catalog = reader->catalog;
	if (catalog->modules.count <= module.fixed.id)
		catalog->modules.count = module.fixed.id + 1;
	ARRAY_RESERVE(catalog->modules, catalog->modules.count)
	[module.fixed.id] = symbol_table_load_module(reader->table, &ref, module.fixed.flags);
	return true;
}

static bool read_place(const struct catalog_reader *reader, const struct record *record)
{
	struct catalog *catalog = reader->catalog;
	struct address_record place;
	if (!record_fixed(record, &place, sizeof(place)) ||
	    !is_plausible(catalog, place.id, EVENT_FIRST_ID))
		return false;
	const struct symbol_module *module = catalog_module(catalog, place.module);
	if (record->type == RECORD_ADDRESS) {
		struct origin origin = {catalog->image, place.id};
		set_entry(catalog, place.id,
		          ENTRY_ADDRESS | symbol_table_address(reader->table, module, place.address,
		                                               origin));
		return true;
	}
	uint32_t routine = symbol_table_function(reader->table, module, place.address,
	                                         catalog_module(catalog, place.probe_module));
	set_routine(reader, place.id, routine, place.flags & ADDRESS_EXCLUDED);
	return true;
}

static bool read_zone(const struct catalog_reader *reader, const struct record *record)
{
	struct zone_record zone;
	if (!record_fixed(record, &zone, sizeof(zone)) ||
	    !is_plausible(reader->catalog, zone.id, EVENT_FIRST_ID))
		return false;
	size_t at = sizeof(zone);
	const char *name = record_text(record, &at), *file = record_text(record, &at);
	const struct symbol_module *module = catalog_module(reader->catalog, zone.module);
	set_routine(reader, zone.id,
	            symbol_table_zone(reader->table, module, name, file, zone.line), false);
	return true;
}

static bool read_library_function(const struct catalog_reader *reader, const struct record *record)
{
	struct catalog *catalog = reader->catalog;
	struct library_record library;
	size_t at = sizeof(library);
	if (!record_fixed(record, &library, at) ||
	    !is_plausible(catalog, library.id, EVENT_FIRST_ID))
		return false;
	set_routine(reader, library.id,
	            symbol_table_library_function(reader->table,
	                                          catalog_module(catalog, library.module),
	                                          record_text(record, &at)),
	            false);
	id_map_intern(&catalog->library_ids, code_address(library.caller_module, library.slot),
	              library.id);
	return true;
}

static bool read_recipe(const struct catalog_reader *reader, const struct record *record)
{
	struct symbol_table *table = reader->table;
	uint64_t id;
	if (!record_fixed(record, &id, sizeof(id)))
		return false;
	size_t size = record->size - sizeof(id);
	CLEANUP(free_cleanup)
	struct recipe *recipe =
	        memcpy(xcalloc(size + 1, 1), (const char *)record->payload + sizeof(id), size);
	uint32_t entry = catalog_routine(reader->catalog, id);
	if (entry & ENTRY_UNKNOWN || !recipe_is_sound(recipe, size))
		return false;
	/* A function's clones have recipes of their own, with the same names. */
	struct profile_function *function = &table->routines.items[entry & ENTRY_INDEX].function;
	function->recipe = function->recipe ?: recipe;
	id_map_intern(&reader->catalog->recipe_ids, id, table->recipes.count);
	*ARRAY_PUSH(table->recipes) = TAKE(recipe);
	return true;
}

static bool read_timing(const struct catalog_reader *reader, const struct record *record)
{
	struct timing_record timing;
	if (!record_fixed(record, &timing, sizeof(timing)))
		return false;
	uint32_t entry = catalog_routine(reader->catalog, timing.function);
	if (entry & ENTRY_UNKNOWN)
		return true;
	id_map_intern(&reader->catalog->untimed, entry & ENTRY_INDEX, 0);
	uint32_t *untimed = &id_map_slot(&reader->catalog->untimed, entry & ENTRY_INDEX)->id;
	reader->table->routines.items[entry & ENTRY_INDEX].untimed_in += !timing.timed - *untimed;
	*untimed = !timing.timed;
	return true;
}

static bool read_cut(const struct catalog_reader *reader, const struct record *record)
{
	struct cut_record cut;
	if (!record_fixed(record, &cut, sizeof(cut)))
		return false;
	uint32_t entry = catalog_routine(reader->catalog, cut.function);
	if (entry & ENTRY_UNKNOWN)
		return true;
	struct routine *routine = &reader->table->routines.items[entry & ENTRY_INDEX];
	if (!routine->function.cuts)
		routine->cut_image = reader->catalog->image;
	routine->function.cuts |= cut.cause;
	return true;
}

static void read_record(void *context, const struct record *record)
{
	static bool (*const readers[])(const struct catalog_reader *, const struct record *) = {
	        [RECORD_MODULE] = read_module, [RECORD_FUNCTION] = read_place,
	        [RECORD_ADDRESS] = read_place, [RECORD_ZONE] = read_zone,
	        [RECORD_TIMING] = read_timing, [RECORD_LIBRARY_FUNCTION] = read_library_function,
	        [RECORD_RECIPE] = read_recipe, [RECORD_CUT] = read_cut,
	};
	const struct catalog_reader *reader = context;
	reader->catalog->record_count++;
	if (record->type < COUNT_OF(readers) && readers[record->type] &&
	    !readers[record->type](reader, record))
		damage_at(&reader->image->damage, reader->image->path, record->offset,
		          "a catalog record declares an absurd id or size");
}

static void inherit_library_ids(struct catalog *child, const struct id_map *ids, uint32_t first_id)
{
	for (size_t i = 0; ids->count && i <= ids->mask; i++)
		if (ids->slots[i].id < first_id)
			id_map_intern(&child->library_ids, ids->slots[i].key, ids->slots[i].id);
}

static void inherit(struct catalog *child, const struct catalog *parent,
                    const struct process_record *process)
{
	for (size_t id = EVENT_FIRST_ID; id < process->first_id && id < parent->entries.count;
	     id++) {
		uint32_t recipe = id_map_find(&parent->recipe_ids, id);
		set_entry(child, id, parent->entries.items[id]);
		if (recipe != ID_NONE)
			id_map_intern(&child->recipe_ids, id, recipe);
	}
	inherit_library_ids(child, &parent->library_ids, process->first_id);
	for (size_t id = 0; id < process->first_module && id < parent->modules.count; id++)
		*ARRAY_PUSH(child->modules) = parent->modules.items[id];
	child->record_count = child->entries.count;
}

static void add_catalog(struct symbol_table *table, const struct trace *trace, uint32_t number)
{
	struct trace_image *image = trace->images.items[number];
	struct catalog *catalog = *ARRAY_PUSH(table->catalogs) = xcalloc(1, sizeof(*catalog));
	catalog->image = number;
	catalog->rules = find_rule_set(table, image);
	catalog->has_roots = catalog->rules && filter_has(catalog->rules->filter, RULE_ONLY);
	catalog->has_call_sites = image->process.settings.flags & SETTING_CALL_SITES;
	set_entry(catalog, 0, ENTRY_UNKNOWN | UNKNOWN_ROUTINE);
	uint32_t parent = trace_find_image(trace, image->process.forked_from);
	if (parent < number)
		inherit(catalog, table->catalogs.items[parent], &image->process);
}

struct catalog *catalog_refresh(struct symbol_table *table, const struct trace *trace,
                                uint32_t image)
{
	if (image == table->catalogs.count)
		add_catalog(table, trace, image);
	struct catalog_reader reader = {table, table->catalogs.items[image],
	                                trace->images.items[image]};
	trace_image_refresh(reader.image, read_record, &reader);
	return reader.catalog;
}
