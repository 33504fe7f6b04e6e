/* Changes the program's code so that counted calls cost less. Where the system or the processor
 * does not allow it, the probes stay and do the same work more slowly. */
#pragma once
#include "lean/pairs.h"

/* In the shelter, with the lock held. Turns an exit probe into a harmless instruction, or back. */
void patch_exit(const void *probe, bool enabled);

/* Signal-safe. Sends a pair's calls through a few instructions that count them with no look-up.
 * They leave it to the probe whenever lean_count() would, so the patch is never undone. */
void patch_shortcut(struct call_pair *pair);

/* In the shelter. All threads' shortcuts count only while open; a fork shuts them. */
void shortcuts_set_open(bool open);
