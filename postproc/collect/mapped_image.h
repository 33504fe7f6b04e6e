/* An image file, mapped for draining. It holds no descriptor, and follows the file as it grows.
 * Someone may truncate the file, so use it under run_guarded(). Not thread-safe. */
#pragma once
#include "collect/namer.h"
#include "format/drain.h"
#include "trace/image.h"
#include "util/memory.h"

struct watched_lane {
	uint64_t offset;
	uint32_t ring_chunks;
	/* For the collector: the lane's length at its last look, and since when it was that. */
	uint64_t length, idle_since_ns, next_sample_ns;
	/* Until when its thread is taken to be busy, and to want a processor. */
	uint64_t busy_until_ns, runnable_until_ns;
};

struct watched_catalog {
	uint64_t offset, room, submitted;
};

struct mapped_image {
	char *id, *path;
	char *stem; /* The path without its suffix. */
	struct image_header *header;
	size_t mapped_bytes;
	uint64_t walked; /* Extents below this offset are known. */
	ARRAY(struct watched_lane) lanes;
	ARRAY(struct watched_catalog) catalogs;
};

/* Returns NULL, with errno, unless the file is an image. */
struct mapped_image *image_open(const char *profile, const char *id);
void image_close(struct mapped_image *image);

/* Takes in new extents. Pointers into the mapping do not outlast it. */
void image_refresh(struct mapped_image *image);
/* NULL while there is none. */
const struct process_record *image_process(const struct mapped_image *image);
/* NULL when the lane's header has been overwritten. */
struct lane *image_lane(const struct mapped_image *image, const struct watched_lane *watched);
/* Calls that were recorded or lost so far, without those that --lean only counted. */
uint64_t image_calls(const struct mapped_image *image);

/* Both hand over the catalog records that are new to either. The first returns whether any were. */
bool image_submit_catalog(struct mapped_image *image, struct namer *namer);
void image_read_catalog(struct mapped_image *image, catalog_visitor *visit, void *context);

/* A child has no image until its first probe, or until there is room, and then needs its parent's
 * catalog. A seal would let the summary delete that. Thread-safe. */
bool image_awaits_children(const char *path);

/* For an image whose process is gone: stores what is left in its rings, and drops them from the
 * file. After a failure, which sets errno, the rings are still there for readers. */
bool image_retire(struct mapped_image *image, struct chunk_encoder *encoder,
                  struct launch_page *launch);

/* Whether a host's name, as a record has it, is this machine's. */
bool host_is_this(const char host[HOST_BYTES]);

/* Free it with free(). */
struct chunk_encoder *encoder_create(void);
