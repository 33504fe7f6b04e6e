/* Moves writers on to a new chunk file, and deletes the old ones that the summary covers. */
#include "collect/retention.h"

#include <string.h>

#include "collect/fault_guard.h"
#include "collect/mapped_image.h"
#include "text/output_file.h"
#include "trace/listing.h"
#include "util/cleanup.h"

struct closed_file {
	const char *path, *image_id;
	struct stat facts;
};

struct sweep {
	const struct launch *launch;
	const struct profile_reader *reader;
	ARRAY(struct closed_file) files;

	/* What the guarded steps work on. */
	const struct listed_image *listed;
	struct mapped_image *image;
	const struct closed_file *file;
	const char *bytes;
	uint64_t spared_bytes; /* At the file's end. */
	uint64_t dropped_bytes;
};

static uint64_t segment_of(const char *path)
{
	const char *dot = memrchr(path, '.', strlen(path) - strlen(CHUNKS_SUFFIX));
	return dot ? strtoull(dot + 1, NULL, 10) : UINT64_MAX;
}

/* A drainer that writes to an old file after this sees the new number and writes again, so what
 * is in an old file when we read it is all that it needs to hold: see append_to_segment(). */
static void close_files(void *context)
{
	struct sweep *sweep = context;
	image_refresh(sweep->image);
	const struct process_record *process = image_process(sweep->image);
	if (!process || strncmp(process->launch, sweep->launch->id, ID_BYTES) != 0)
		return;
	struct image_header *header = sweep->image->header;
	uint64_t open_segment = header->sealed ? UINT64_MAX : ++header->segment;
	for (size_t i = 0; i < sweep->listed->chunk_paths.count; i++) {
		struct closed_file file = {.path = sweep->listed->chunk_paths.items[i],
		                           .image_id = sweep->listed->id};
		if (segment_of(file.path) < open_segment && file_stat(file.path, &file.facts))
			*ARRAY_PUSH(sweep->files) = file;
	}
}

static int newest_first(const void *left, const void *right)
{
	const struct closed_file *a = left, *b = right;
	struct timespec x = a->facts.st_mtim, y = b->facts.st_mtim;
	if (x.tv_sec != y.tv_sec)
		return x.tv_sec < y.tv_sec ? 1 : -1;
	if (x.tv_nsec != y.tv_nsec)
		return x.tv_nsec < y.tv_nsec ? 1 : -1;
	return (segment_of(a->path) < segment_of(b->path)) -
	       (segment_of(a->path) > segment_of(b->path));
}

static bool is_summarized(const struct sweep *sweep, const char *payload)
{
	struct chunk_record chunk;
	memcpy(&chunk, payload, sizeof(chunk));
	return chunk.index * CHUNK_WORDS + chunk.words <=
	       profile_reader_position(sweep->reader, sweep->file->image_id, chunk.lane);
}

static bool replace_file(const char *path, const char *bytes, size_t size)
{
	CLEANUP(output_file_discard) struct output_file file = {0};
	struct error ignored = {0};
	return output_file_open(&file, path, &ignored) &&
	       fwrite(bytes, 1, size, file.stream) == size && output_file_commit(&file, &ignored);
}

static void drop_file(void *context)
{
	struct sweep *sweep = context;
	uint64_t size = sweep->file->facts.st_size, cut = 0;
	for (uint64_t at = 0; at < size;) {
		struct record_header header;
		/* A torn record's chunk stayed in the ring. */
		if (record_check(sweep->bytes + at, size - at, &header) != RECORD_SOUND) {
			at++;
			continue;
		}
		if (header.type == RECORD_CHUNK && header.size >= sizeof(struct chunk_record) &&
		    !is_summarized(sweep, sweep->bytes + at + sizeof(header)))
			return;
		if (size - at >= sweep->spared_bytes)
			cut = at;
		at += record_span(header.size);
	}
	if (!sweep->spared_bytes && file_remove(sweep->file->path))
		sweep->dropped_bytes += size;
	else if (sweep->spared_bytes && cut &&
	         replace_file(sweep->file->path, sweep->bytes + cut, size - cut))
		sweep->dropped_bytes += cut;
}

static void drop_oldest(struct sweep *sweep, bool last)
{
	if (sweep->files.count)
		qsort(sweep->files.items, sweep->files.count, sizeof(struct closed_file),
		      newest_first);
	uint64_t to_keep = sweep->launch->record->settings.keep_bytes;
	for (size_t i = 0; i < sweep->files.count; i++) {
		sweep->file = &sweep->files.items[i];
		uint64_t size = sweep->file->facts.st_size;
		sweep->spared_bytes = to_keep < size ? to_keep : size;
		to_keep -= sweep->spared_bytes;
		/* Cutting a file would move records under a reader that follows the run. */
		if (sweep->spared_bytes && (!last || sweep->spared_bytes == size))
			continue;
		AUTO_CLOSE int fd = file_open(sweep->file->path, O_RDWR);
		char *bytes = fd < 0 ? NULL : memory_map(fd, 0, size);
		sweep->bytes = bytes;
		if (bytes || !size)
			run_guarded(drop_file, sweep);
		memory_unmap(bytes, size);
	}
}

/* A drainer counts its bytes only after writing them, and not those that it had to write twice. */
static void uncount_bytes(struct launch_page *page, uint64_t bytes)
{
	uint64_t stored = page->stored_bytes;
	while (!atomic_compare_exchange_weak(&page->stored_bytes, &stored,
	                                     stored > bytes ? stored - bytes : 0))
		continue;
}

void drop_summarized_events(const char *profile, const struct launch *launch,
                            const struct profile_reader *reader, bool last)
{
	struct trace_listing listing = {0};
	struct sweep sweep = {.launch = launch, .reader = reader};
	trace_list(profile, &listing, &(struct error){0});
	for (size_t i = 0; i < listing.images.count; i++) {
		sweep.listed = &listing.images.items[i];
		if (sweep.listed->chunk_paths.count &&
		    (sweep.image = image_open(profile, sweep.listed->id))) {
			run_guarded(close_files, &sweep);
			image_close(sweep.image);
		}
	}
	drop_oldest(&sweep, last);
	uncount_bytes(launch->page, sweep.dropped_bytes);
	free(sweep.files.items);
	trace_listing_clear(&listing);
}
