/* The modules whose addresses the catalog names. */
#pragma once
#include "state.h"

/* In the shelter, without the lock. Enters the module in the catalog, and keeps a copy of its
 * file, when it is first met. NULL for an address outside every module. */
const struct module *module_holding(const void *address);

/* Signal-safe. Forgets the module at an address, which is about to be unloaded; with NULL, every
 * module that is no longer loaded. Forgetting one that stays does no harm. */
void modules_forget(const void *address);
