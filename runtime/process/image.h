/* This process image's file. For the shelter; failures set errno. */
#pragma once
#include "state.h"

/* With the lock held. Makes the file and its catalog; after a fork, anew. */
bool image_create(void);

/* With the lock held. Maps an extent at the file's end, of which the first `backed` bytes may be
 * written. Fill in its header, then add it, before the lock is released. */
struct extent *image_map_extent(enum extent_kind kind, size_t size, size_t backed,
                                uint64_t *offset);
void image_add_extent(const struct extent *extent);

/* Makes more of an extent safe to write. Both bounds are whole pages. */
bool image_back(struct extent *extent, uint64_t offset, size_t from, size_t to);

/* Signal-safe. Records how the image ends, if this is its process and not a child of vfork. */
void image_mark_end(enum image_end end, int code);
/* Stores what the rings hold, at exit. */
void image_finish(int status);
