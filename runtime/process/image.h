/* This process image's file, and the rate of its clock. For the shelter; failures set errno. */
#pragma once
#include "format/drain.h"
#include "process/run.h"

/* A forked child makes all of it anew. */
struct own_image {
	struct image_header *header; /* NULL when the file could not be made. */
	uint32_t epoch;              /* Rises in each child. */
	int pid;
	_Atomic bool is_put_off; /* It began while the launch was stopped, and awaits room. */
	void *life_lock;         /* The mapping that shows it alive. A child lacks it. */
	void *parent_header;     /* Only until a child's image is made. */
	char id[ID_BYTES];
	struct path stem, file;
	struct clock_pair start;
	/* Both times 2^32. Not in the header, which a process that began at a stop lacks. */
	_Atomic uint64_t ticks_per_ns, ns_per_tick;
};

extern struct own_image own_image HIDDEN;

/* With the lock held. Makes the file, which readers pass over until it is published. */
bool image_create(void);
void image_publish(void);
void image_abandon(void);
/* Leaves the process without one, not even its parent's. */
void image_forget(void);
/* The same for now: `id` stays that of the nearest ancestor with an image, which stays on disk. */
void image_put_off(void);

/* With the lock held. Maps an extent at the file's end, of which the first `backed` bytes may be
 * written. Fill in its header, then add it, before the lock is released. */
struct extent *image_map_extent(enum extent_kind kind, size_t size, size_t backed,
                                uint64_t *offset);
void image_add_extent(const struct extent *extent);

/* Makes more of an extent safe to write. Both bounds are whole pages. */
bool image_back(struct extent *extent, uint64_t offset, size_t from, size_t to);

/* In a forked child: lets go of an extent of the parent's. Accepts NULL. */
void image_disown(struct extent *extent);

/* Signal-safe. Improves the figure for the clock's rate, if enough time has passed. */
void image_refine_clock(struct clock_pair now);

static inline uint64_t ticks_to_ns(uint64_t ticks)
{
	uint64_t scale = atomic_load_explicit(&own_image.ns_per_tick, memory_order_relaxed);
	return (unsigned __int128)ticks * scale >> 32;
}

static inline uint64_t ns_to_ticks(uint64_t ns)
{
	uint64_t scale = atomic_load_explicit(&own_image.ticks_per_ns, memory_order_relaxed);
	return (unsigned __int128)ns * scale >> 32;
}
