/* Everything that a profile names, each once, whichever processes had it. A reader and its
 * snapshots share one table. It changes only between replays, so replays may read it in parallel.
 */
#pragma once
#include "filter/filter.h"
#include "format/record.h"
#include "format/sample.h"
#include "model/profile.h"
#include "model/sample_tally.h"
#include "symbols/symbolizer.h"
#include "trace/id_map.h"
#include "util/memory.h"

/* The first routines stand for folded paths, and for functions whose catalog entry is lost. */
#define FOLDED_ROUTINE 0
#define UNKNOWN_ROUTINE 1

/* A catalog entry that names something, by which a summary refers to it. */
struct origin {
	uint32_t image, id;
};

/* A function or a zone, whether or not it is ever called or shown. */
struct routine {
	struct profile_function function; /* Without figures. */
	struct origin origin;
	uint32_t cut_image;    /* The first whose catalog has one of its cuts. */
	bool shown;            /* In some process. */
	bool hidden_by_option; /* By --hide. */
	uint32_t untimed_in;   /* How many processes only count it by now. */
};

/* A line that makes calls. */
struct call_line {
	char *file;
	uint32_t line;
	struct origin origin;
};

struct named_address {
	struct profile_address name;
	uint32_t call_line;
};

/* A catalog entry is a routine, or with ENTRY_ADDRESS an address, and these flags. */
#define ENTRY_INDEX 0x0fffffffU
#define ENTRY_HIDDEN 0x10000000U
#define ENTRY_ROOT 0x20000000U /* An `only` rule selects it. */
#define ENTRY_ADDRESS 0x40000000U
#define ENTRY_UNKNOWN 0x80000000U

/* The filters that some processes were recorded with. */
struct rule_set {
	const char *text;
	struct filter *filter;
	struct id_map flags; /* By routine. */
};

/* What the ids in one image's events mean. */
struct catalog {
	uint32_t image;
	ARRAY(uint32_t) entries; /* By id. Entry 0 is unknown. */
	ARRAY(const struct symbol_module *) modules;
	ARRAY(const struct symbol_module *) collector_modules; /* From FIRST_COLLECTOR_MODULE up. */
	struct id_map untimed;                                 /* By routine: 0 or 1. */
	struct id_map library_ids; /* By the code address of a slot in a GOT. */
	struct id_map recipe_ids;  /* By id. */
	struct rule_set *rules;
	size_t record_count;
	bool has_roots, has_call_sites;
};

struct symbol_table {
	unsigned references;
	struct symbolizer *symbolizer;
	struct filter *hide;
	ARRAY(struct routine) routines;
	ARRAY(struct profile_module) modules;
	ARRAY(struct call_line) call_lines;
	ARRAY(struct named_address) addresses;
	ARRAY(struct catalog *) catalogs;         /* By image. */
	ARRAY(struct catalog *) process_catalogs; /* The same, by the id of a selected process. */
	ARRAY(struct rule_set *) rule_sets;
	ARRAY(struct recipe *) recipes;
	ARRAY(char *) texts;
	ARRAY(char **) lists;
	struct id_map routine_ids, module_ids, module_flags, call_line_ids, address_ids, text_ids;
};

/* Takes the symbolizer over. The caller has the one reference. */
struct symbol_table *symbol_table_create(struct symbolizer *symbolizer);
struct symbol_table *symbol_table_share(struct symbol_table *table);
void symbol_table_release(struct symbol_table *table);

/* A copy that lasts as long as the table. Equal texts share one. */
char *symbol_table_keep(struct symbol_table *table, const char *text);

/* The same for a list of texts. The copy ends with NULL. */
char **symbol_table_keep_list(struct symbol_table *table, char *const *texts, size_t count);

const struct symbol_module *symbol_table_load_module(struct symbol_table *table,
                                                     const struct module_ref *ref, uint32_t flags);

/* These find or add, and return an index. A NULL module stands for none. */
uint32_t symbol_table_module(struct symbol_table *table, const struct symbol_module *module);
uint32_t symbol_table_function(struct symbol_table *table, const struct symbol_module *module,
                               uint64_t address, const struct symbol_module *probe_module);
uint32_t symbol_table_library_function(struct symbol_table *table,
                                       const struct symbol_module *module, const char *symbol);
uint32_t symbol_table_zone(struct symbol_table *table, const struct symbol_module *module,
                           const char *name, const char *file, uint32_t line);
uint32_t symbol_table_address(struct symbol_table *table, const struct symbol_module *module,
                              uint64_t address, struct origin origin);

/* Names the code at a PLACE_UNPROBED or a PLACE_KERNEL. Equal names are the same pointer. */
struct profile_unprobed symbol_table_unprobed(struct symbol_table *table,
                                              const struct sample_place *place);

/* The entry of a function or a zone; an unknown one for any other id. */
static inline uint32_t catalog_routine(const struct catalog *catalog, uint64_t id)
{
	uint32_t entry = catalog->entries.items[id < catalog->entries.count ? id : 0];
	return entry & ENTRY_ADDRESS ? catalog->entries.items[0] : entry;
}

/* NULL when there is none. */
static inline const struct symbol_module *catalog_module(const struct catalog *catalog, uint32_t id)
{
	if (id - FIRST_COLLECTOR_MODULE < catalog->collector_modules.count)
		return catalog->collector_modules.items[id - FIRST_COLLECTOR_MODULE];
	return id < catalog->modules.count ? catalog->modules.items[id] : NULL;
}

static inline const struct recipe *catalog_recipe(const struct symbol_table *table,
                                                  const struct catalog *catalog, uint64_t id)
{
	uint32_t index = id_map_find(&catalog->recipe_ids, id);
	return index == ID_NONE ? NULL : table->recipes.items[index];
}

/* NULL unless the id is an address's. */
const struct named_address *catalog_address(const struct symbol_table *table,
                                            const struct catalog *catalog, uint64_t id);
