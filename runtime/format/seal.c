#include "format/seal.h"

#include <errno.h>
#include <string.h>

#include "format/extent_walk.h"
#include "system/kernel.h"

static uint64_t whole_lines(uint64_t bytes)
{
	return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static struct extent_walk walk_image(const struct image_header *image, uint64_t end)
{
	return (struct extent_walk){image->first_extent, end, extent_read_mapped, image};
}

/* NULL at the end, and where the chain of extents is broken. */
static struct extent *next_extent(struct extent_walk *walk)
{
	struct found_extent found;
	if (extent_next(walk, &found) != EXTENT_FOUND)
		return NULL;
	return (struct extent *)((char *)walk->source + found.offset);
}

static bool is_sound(const struct extent *extent)
{
	if (extent->kind == EXTENT_CATALOG)
		return ((const struct catalog_extent *)extent)->used <=
		       extent->size - sizeof(struct catalog_extent);
	if (extent->kind != EXTENT_LANE)
		return true;
	if (extent->size < RING_OFFSET)
		return false;
	const struct lane *lane = (const void *)extent;
	uint64_t tail = lane->tail, words = (uint64_t)lane->ring_chunks * CHUNK_WORDS;
	return extent_holds_ring(extent->size, lane->ring_chunks) &&
	       (lane_length(tail, lane->cursor) - tail * CHUNK_WORDS <= words ||
	        tail != lane->tail);
}

static size_t copy_counters(const struct extent *extent, char *to)
{
	size_t size = sizeof(struct counters_extent);
	memcpy(to, extent, size);
	for (size_t at = size; at + sizeof(struct counter) <= extent->size;
	     at += sizeof(struct counter)) {
		struct counter counter = *(const struct counter *)((const char *)extent + at);
		counter.calls = counter_calls(counter.calls, extent->kind);
		if (counter.function) {
			memcpy(to + size, &counter, sizeof(counter));
			size += sizeof(counter);
		}
	}
	((struct extent *)to)->kind = EXTENT_COUNTERS;
	return size;
}

/* Copies the part of an extent that is in use, and returns the copy's size. */
static size_t copy_extent(const struct extent *extent, void *to)
{
	size_t size = extent->size;
	if (extent_has_counters(extent->kind)) {
		size = copy_counters(extent, to);
	} else if (extent->kind == EXTENT_LANE) {
		memcpy(to, extent, size = sizeof(struct lane));
		((struct lane *)to)->ring_chunks = 0;
	} else if (extent->kind == EXTENT_CATALOG) {
		uint64_t used = ((const struct catalog_extent *)extent)->used;
		memcpy(to, extent, size = sizeof(struct catalog_extent) + used);
		((struct catalog_extent *)to)->used = used;
	} else {
		memcpy(to, extent, size);
	}
	return ((struct extent *)to)->size = whole_lines(size);
}

bool image_link_target(const char *path, struct path *target)
{
	long length = system_call(SYS_readlinkat, AT_FDCWD, path, target->text, PATH_MAX);
	target->length = length < 0 ? 0 : length;
	target->text[target->length] = '\0';
	const char *name = strrchr(path, '/'), *target_name = strrchr(target->text, '/');
	return name && target_name && target->text[0] == '/' && strcmp(name, target_name) == 0;
}

static bool replace_image(const struct drain *drain, const void *content, size_t size)
{
	struct path path, local;
	struct stat old;
	bool is_known = file_stat(path_set(&path, drain->stem, IMAGE_SUFFIX, NULL), &old);
	bool linked = image_link_target(path.text, &local);
	if (!file_replace_with(path.text, content, size))
		return false;
	if (linked)
		file_remove(local.text);
	uint64_t room = ended_image_room(size);
	if (drain->launch && is_known && (size_t)old.st_blocks * S_BLKSIZE > room)
		launch_forget_image_bytes(drain->launch, old.st_blocks * S_BLKSIZE - room);
	return true;
}

/* A checksum on top of damage would hide it, so a damaged image is refused. */
static bool store_rings(const struct drain *drain, uint64_t end)
{
	struct extent_walk walk = walk_image(drain->image, end);
	errno = EBADMSG;
	if (walk.offset < sizeof(struct image_header))
		return false;
	for (struct extent *extent; (extent = next_extent(&walk));) {
		errno = EBADMSG;
		if (!is_sound(extent) || (extent->kind == EXTENT_LANE &&
		                          drain_all(drain, (struct lane *)extent) == DRAIN_FAILED))
			return false;
	}
	errno = EBADMSG;
	return walk.offset == end;
}

bool image_seal(const struct drain *drain, uint64_t end)
{
	if (!store_rings(drain, end))
		return false;
	char *content = memory_map(-1, 0, end);
	if (!content)
		return false;

	struct image_header *header = memcpy(content, drain->image, sizeof(*header));
	struct extent_walk walk = walk_image(drain->image, end);
	uint64_t size = whole_lines(sizeof(*header));
	header->first_extent = size;
	for (const struct extent *extent; (extent = next_extent(&walk));)
		size += copy_extent(extent, content + size);
	header->extents_end = size;
	header->version = FORMAT_VERSION;
	header->sealed = true;
	header->checksum = 0;
	header->checksum = checksum_of(content, size, 0);

	bool replaced = replace_image(drain, content, size);
	memory_unmap(content, end);
	return replaced;
}
