/* Makes a profile small, and readable on a machine that has none of its binaries. */
#pragma once
#include <stddef.h>

#include "util/error.h"

struct pack_totals {
	size_t sealed;
	size_t running;   /* Their rings stay. */
	size_t elsewhere; /* Their rings belong to another host. */
};

/* Seals the images of dead processes, saves the names and copies the modules into the profile.
 * Damaged images are left as they are, with a warning. */
bool profile_pack(const char *profile, struct pack_totals *totals, struct error *err);
