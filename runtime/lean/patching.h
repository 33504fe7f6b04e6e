/* Changes the program's code so that counted calls cost less. Where the system or the processor
 * does not allow it, the probes stay and do the same work more slowly. */
#pragma once
#include "lean/pairs.h"

/* In the shelter, with the lock held. Turns an exit probe into a harmless instruction, or back. */
void patch_exit(const void *probe, bool enabled);

/* Signal-safe. Sends a direct call through a few instructions that count it and skip its probe.
 * They leave it to the probe whenever lean_count() would, so the patch is never undone. */
void patch_shortcut(struct call_pair *pair);

/* With the lock held, in a forked child: its shortcuts may count again. */
void shortcuts_reopen(void);
