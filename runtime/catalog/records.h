/* Writes the image's catalog, which gives ids their meaning. For the shelter, with the lock held.
 * Those that return an id return 0 when the record cannot be written. */
#pragma once
#include "abi/services.h"
#include "catalog/imports.h"
#include "format/record.h"

/* `parent` is the id of the image that this one was forked from, or empty. Sets errno. */
bool catalog_create(const char *parent);
/* While the image is put off: keeps records in memory, until catalog_create() stores them. */
bool catalog_put_off(void);

uint32_t catalog_add_module(const struct module_record *module, const char *path, const char *key);
uint32_t catalog_add_address(enum record_type type, const void *address,
                             const struct module *module, const struct module *probe_module,
                             uint32_t flags);
uint32_t catalog_add_zone(const struct zone_source *zone, const struct module *module);
uint32_t catalog_add_library_function(struct import import, const struct module *caller,
                                      const void *slot);
bool catalog_add_recipe(uint32_t function, const struct recipe *recipe);
bool catalog_add_timing(uint32_t function, bool timed);
void catalog_add_cut(uint32_t function, enum cut_cause cause);
void catalog_add_own_code(struct own_code_record code);
void catalog_add_trampolines(const struct trampolines *trampolines);
