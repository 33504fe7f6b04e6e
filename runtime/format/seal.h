/* Turns an image file into its small, checksummed, final form. Signal-safe; failures set errno. */
#pragma once
#include "format/drain.h"

/* Stores what the rings hold, then replaces the profile's ID.image with a copy that has none.
 * drain->image must map the file up to `end`, where its extents end. After a failure the old file
 * is still in place. Events that are written after the call has begun may be left out. */
bool image_seal(const struct drain *drain, uint64_t end);

/* Finds the file in a --ring-dir folder that an ID.image stands for, if it is such a link. */
bool image_link_target(const char *path, struct path *target);
