/* Finds a lane's words, in the chunk files or still in its ring. */
#pragma once
#include "format/chunk.h"
#include "trace/image.h"
#include "trace/listing.h"
#include "trace/unpacker.h"

/* Indexes what has been added to the image's chunk files. Call it after trace_image_refresh(), so
 * that every chunk before a lane's tail is found. `listed` may be NULL. */
void chunks_scan(struct trace_image *image, const struct listed_image *listed);

/* Drops the index of the chunks that lie wholly before a word. */
void chunks_forget(struct trace_lane *lane, uint64_t position);

/* What one thread needs for loading. Keeps up to three descriptors open. */
struct chunk_loader;

struct chunk_loader *chunk_loader_create(void);
void chunk_loader_destroy(struct chunk_loader *loader);
/* Closes its file, so that later loads see the files as they are by then. */
void chunk_loader_rest(struct chunk_loader *loader);

static inline void chunk_loader_cleanup(struct chunk_loader **loader)
{
	chunk_loader_destroy(*loader);
}

struct loaded_chunk {
	uint64_t index;
	word_array words; /* Free `items`. */
	uint32_t first;   /* The words before this one were not asked for, and may be stale. */
	const char *path; /* Where it came from. */
	uint64_t offset;
};

enum chunk_result {
	CHUNK_LOADED,
	CHUNK_NONE,
	CHUNK_MOVED, /* It has left the ring: refresh the image, scan, and ask again. */
};

/* Loads the first sound chunk that has words at or after a position in the lane. */
enum chunk_result chunk_load(struct chunk_loader *loader, const struct trace_image *image,
                             struct trace_lane *lane, uint64_t position,
                             struct loaded_chunk *chunk);

/* False unless the chunk was loaded from its first word, and that is a sound checkpoint. */
bool chunk_checkpoint(const struct loaded_chunk *chunk, struct checkpoint_note *checkpoint);

/* The position of the last chunk that starts by `ticks` and lists all of its open frames, or 0. */
uint64_t chunks_seek(struct chunk_loader *loader, const struct trace_image *image,
                     struct trace_lane *lane, uint64_t ticks);

/* The clock at the lane's last event, or 0. */
uint64_t chunks_last_ticks(struct chunk_loader *loader, const struct trace_image *image,
                           struct trace_lane *lane);

/* How far the lane reaches, in words, by its header or else by its stored chunks. */
uint64_t chunks_extent(const struct trace_lane *lane);
