/* Maps an image file and finds its lanes and catalogs, trusting no size that it declares. */
#include "collect/mapped_image.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "format/extent_walk.h"
#include "format/seal.h"
#include "util/cleanup.h"

static bool map_file(struct mapped_image *image)
{
	AUTO_CLOSE int fd = file_open(image->path, O_RDWR | O_NONBLOCK);
	struct image_header header;
	if (fd < 0)
		return false;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.magic != IMAGE_MAGIC || !format_is_readable(header.version) ||
	    header.first_extent < sizeof(header) || header.first_extent % CACHE_LINE) {
		errno = EBADMSG;
		return false;
	}
	image->walked = header.first_extent;
	image->mapped_bytes = sizeof(header);
	image->header = memory_map(fd, 0, image->mapped_bytes);
	return image->header != NULL;
}

struct mapped_image *image_open(const char *profile, const char *id)
{
	struct mapped_image *image = xcalloc(1, sizeof(*image));
	image->id = xstrdup(id);
	image->stem = xasprintf("%s/%s", profile, id);
	image->path = xasprintf("%s" IMAGE_SUFFIX, image->stem);
	if (map_file(image))
		return image;
	int cause = errno;
	image_close(image);
	errno = cause;
	return NULL;
}

void image_close(struct mapped_image *image)
{
	if (!image)
		return;
	memory_unmap(image->header, image->mapped_bytes);
	free(image->lanes.items);
	free(image->catalogs.items);
	free(image->id);
	free(image->stem);
	free(image->path);
	free(image);
}

static void *at_offset(const struct mapped_image *image, uint64_t offset)
{
	return (char *)image->header + offset;
}

static void note_extent(struct mapped_image *image, struct found_extent extent)
{
	if (extent.kind == EXTENT_CATALOG) {
		*ARRAY_PUSH(image->catalogs) = (struct watched_catalog){
		        .offset = extent.offset,
		        .room = extent.size - sizeof(struct catalog_extent)};
	} else if (extent.kind == EXTENT_LANE && extent.size >= sizeof(struct lane)) {
		uint32_t chunks =
		        ((const struct lane *)at_offset(image, extent.offset))->ring_chunks;
		if (extent_holds_ring(extent.size, chunks))
			*ARRAY_PUSH(image->lanes) = (struct watched_lane){.offset = extent.offset,
			                                                  .ring_chunks = chunks};
	}
}

void image_refresh(struct mapped_image *image)
{
	/* Pairs with the release in image_add_extent(). Without it we could see half an extent. */
	uint64_t end = atomic_load_explicit(&image->header->extents_end, memory_order_acquire);
	if (end > image->mapped_bytes) {
		void *moved = mremap(image->header, image->mapped_bytes, end, MREMAP_MAYMOVE);
		if (moved == MAP_FAILED)
			return;
		image->header = moved;
		image->mapped_bytes = end;
	}
	struct extent_walk walk = {image->walked, end, extent_read_mapped, image->header};
	for (struct found_extent found; extent_next(&walk, &found) == EXTENT_FOUND;)
		note_extent(image, found);
	image->walked = walk.offset;
}

static uint64_t catalog_used(const struct mapped_image *image,
                             const struct watched_catalog *watched)
{
	const struct catalog_extent *catalog = at_offset(image, watched->offset);
	uint64_t used = catalog->used;
	return used <= watched->room ? used : 0;
}

static const void *catalog_records(const struct mapped_image *image,
                                   const struct watched_catalog *watched)
{
	return at_offset(image, watched->offset + sizeof(struct catalog_extent));
}

const struct process_record *image_process(const struct mapped_image *image)
{
	if (!image->catalogs.count ||
	    catalog_used(image, image->catalogs.items) < record_span(sizeof(struct process_record)))
		return NULL;
	const struct record_header *header = catalog_records(image, image->catalogs.items);
	return header->type == RECORD_PROCESS ? (const void *)(header + 1) : NULL;
}

struct lane *image_lane(const struct mapped_image *image, const struct watched_lane *watched)
{
	struct lane *lane = at_offset(image, watched->offset);
	bool intact =
	        lane->extent.magic == EXTENT_MAGIC && lane->ring_chunks == watched->ring_chunks;
	return intact ? lane : NULL;
}

uint64_t image_calls(const struct mapped_image *image)
{
	uint64_t calls = 0;
	for (size_t i = 0; i < image->lanes.count; i++) {
		const struct lane *lane = image_lane(image, &image->lanes.items[i]);
		if (lane)
			calls += lane->calls_before + cursor_calls(lane->cursor) + lane->lost_calls;
	}
	return calls;
}

bool image_submit_catalog(struct mapped_image *image, struct namer *namer)
{
	bool any = false;
	for (size_t i = 0; i < image->catalogs.count; i++) {
		struct watched_catalog *watched = &image->catalogs.items[i];
		uint64_t used = catalog_used(image, watched);
		if (used <= watched->submitted)
			continue;
		size_t size = used - watched->submitted;
		const char *records = catalog_records(image, watched);
		namer_submit(namer, image->id,
		             memcpy(xcalloc(size, 1), records + watched->submitted, size), size);
		watched->submitted = used;
		any = true;
	}
	return any;
}

void image_read_catalog(struct mapped_image *image, catalog_visitor *visit, void *context)
{
	for (size_t i = 0; i < image->catalogs.count; i++) {
		struct watched_catalog *watched = &image->catalogs.items[i];
		const char *records = catalog_records(image, watched);
		struct record_header header;
		for (uint64_t used = catalog_used(image, watched), at;
		     (at = watched->submitted) < used &&
		     record_check(records + at, used - at, &header) == RECORD_SOUND;
		     watched->submitted += record_span(header.size))
			visit(context, &(struct record){header.type, records + at + sizeof(header),
			                                header.size, at});
	}
}

/* Pairs with the flock in map_new_file(), which such a child inherits. */
bool image_awaits_children(const char *path)
{
	/* Or one of our threads would take another's question for a child. */
	static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&asking);
	int fd = file_open(path, O_RDWR | O_NONBLOCK);
	bool awaits = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	file_close(fd);
	pthread_mutex_unlock(&asking);
	return awaits;
}

bool image_retire(struct mapped_image *image, struct chunk_encoder *encoder,
                  struct launch_page *launch)
{
	if (image->header->sealed)
		return true;
	image_refresh(image);
	uint64_t end = image->header->extents_end;
	errno = EBADMSG;
	return end <= image->mapped_bytes &&
	       image_seal(&(struct drain){image->stem, image->header, launch, encoder}, end);
}

struct chunk_encoder *encoder_create(void)
{
	struct chunk_encoder *encoder = chunk_encoder_init(xcalloc(chunk_encoder_size(), 1));
	if (!encoder)
		out_of_memory();
	return encoder;
}

bool host_is_this(const char host[HOST_BYTES])
{
	char ours[HOST_BYTES];
	host_name(ours);
	return strncmp(host, ours, HOST_BYTES) == 0;
}
