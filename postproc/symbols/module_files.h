/* Finds the file that a module was loaded from, or a copy of it. Private to this folder. */
#pragma once
#include "symbols/binary.h"
#include "symbols/tables.h"

/* Searches once, and fills in the module's facts. NULL when no file of that very build is left. */
struct binary *module_binary(struct symbolizer *symbolizer, struct module_entry *module);

/* Says, once for each module, why some of its addresses have no name. */
void module_warn_unnamed(struct symbolizer *symbolizer, struct module_entry *module);

bool module_keep_copy(struct symbolizer *symbolizer, struct module_entry *module,
                      struct error *err);
