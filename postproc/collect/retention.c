/* Moves writers on to a new chunk file, and deletes the old ones that the summary covers. */
#include "collect/retention.h"

#include <string.h>
#include <sys/param.h>

#include "collect/fault_guard.h"
#include "collect/mapped_image.h"
#include "text/output_file.h"
#include "trace/listing.h"
#include "trace/records.h"
#include "util/cleanup.h"

struct closed_file {
	const char *path, *image_id;
	struct stat facts;
	uint64_t image_bytes; /* With the oldest file of an ended process: what its image takes. */
};

struct sweep {
	const char *launch_id;
	const struct profile_reader *reader;
	uint64_t keep_bytes;
	ARRAY(struct closed_file) files;
	/* What close_files() works on. */
	const struct listed_image *listed;
	struct mapped_image *image;
};

static uint64_t segment_of(const char *path)
{
	const char *dot = memrchr(path, '.', strlen(path) - strlen(CHUNKS_SUFFIX));
	return dot ? strtoull(dot + 1, NULL, 10) : UINT64_MAX;
}

/* A drainer that writes to an old file after this sees the new number and writes again, so what
 * is in an old file when we read it is all that it needs to hold: see drain_append(). */
static void close_files(void *context)
{
	struct sweep *sweep = context;
	image_refresh(sweep->image);
	const struct process_record *process = image_process(sweep->image);
	if (!process || strncmp(process->launch, sweep->launch_id, ID_BYTES) != 0)
		return;
	struct image_header *header = sweep->image->header;
	uint64_t open_segment = header->sealed ? header->segment : ++header->segment;
	/* The last samples come after the seal. */
	if (header->sealed &&
	    profile_reader_sampled_ticks(sweep->reader, sweep->listed->id) == UINT64_MAX)
		open_segment = UINT64_MAX;
	uint64_t oldest = UINT64_MAX;
	for (size_t i = 0; i < sweep->listed->chunk_paths.count; i++)
		oldest = MIN(oldest, segment_of(sweep->listed->chunk_paths.items[i]));
	for (size_t i = 0; i < sweep->listed->chunk_paths.count; i++) {
		struct closed_file file = {.path = sweep->listed->chunk_paths.items[i],
		                           .image_id = sweep->listed->id};
		if (header->sealed && segment_of(file.path) == oldest)
			file.image_bytes = ended_image_room(header->extents_end);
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

static bool is_summarized(const struct profile_reader *reader, const char *image_id,
                          const struct record *record)
{
	struct chunk_record chunk;
	struct samples_record samples;
	if (record->type == RECORD_SAMPLES && record_fixed(record, &samples, sizeof(samples)))
		return samples.last_ticks <= profile_reader_sampled_ticks(reader, image_id);
	return record->type != RECORD_CHUNK || !record_fixed(record, &chunk, sizeof(chunk)) ||
	       chunk.index * CHUNK_WORDS + chunk.words <=
	               profile_reader_position(reader, image_id, chunk.lane);
}

static bool cut_off_start(struct trace_file *file, uint64_t offset)
{
	CLEANUP(output_file_discard) struct output_file rest = {0};
	struct error ignored = {0};
	if (!output_file_open(&rest, file->path, &ignored))
		return false;
	struct record_scan scan = {.file = file, .offset = offset, .end = file->size};
	for (struct record record; record_next(&scan, &record);) {
		size_t span = record_span(record.size);
		const char *bytes = trace_file_view(file, record.offset, span);
		if (!bytes || fwrite(bytes, 1, span, rest.stream) != span)
			return false;
	}
	return output_file_commit(&rest, &ignored);
}

/* Drops all but the file's last `spared` bytes, if the summary covers it. Returns how many. */
static uint64_t drop_file(const struct profile_reader *reader, const struct closed_file *closed,
                          uint64_t spared)
{
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	if (!trace_file_open(&file, closed->path))
		return 0;
	uint64_t cut = 0;
	struct record_scan scan = {.file = &file, .end = file.size};
	for (struct record record; record_next(&scan, &record);) {
		if (!is_summarized(reader, closed->image_id, &record))
			return 0;
		if (file.size - record.offset >= spared)
			cut = record.offset;
	}
	if (!spared)
		return file_remove(closed->path) ? file.size : 0;
	return cut && cut_off_start(&file, cut) ? cut : 0;
}

static uint64_t drop_oldest(struct sweep *sweep, const struct profile_reader *reader, bool last)
{
	if (!sweep->files.count)
		return 0;
	qsort(sweep->files.items, sweep->files.count, sizeof(struct closed_file), newest_first);
	uint64_t to_keep = sweep->keep_bytes, dropped = 0;
	for (size_t i = 0; i < sweep->files.count; i++) {
		const struct closed_file *file = &sweep->files.items[i];
		uint64_t size = file->facts.st_size, spared = to_keep < size ? to_keep : size;
		/* Kept events keep their image, which for a short process is far larger. */
		to_keep -= MIN(to_keep, size + file->image_bytes);
		/* Cutting a file would move records under a reader that follows the run. */
		if (!spared || (last && spared < size))
			dropped += drop_file(reader, file, spared);
	}
	return dropped;
}

uint64_t drop_summarized_events(const char *profile, const char *launch_id, uint64_t keep_bytes,
                                const struct profile_reader *reader, bool last)
{
	struct trace_listing listing = {0};
	struct sweep sweep = {.launch_id = launch_id, .reader = reader, .keep_bytes = keep_bytes};
	trace_list(profile, &listing, &(struct error){0});
	for (size_t i = 0; i < listing.images.count; i++) {
		sweep.listed = &listing.images.items[i];
		if (sweep.listed->chunk_paths.count &&
		    (sweep.image = image_open(profile, sweep.listed->id))) {
			run_guarded(close_files, &sweep);
			image_close(sweep.image);
		}
	}
	uint64_t dropped = drop_oldest(&sweep, reader, last);
	free(sweep.files.items);
	trace_listing_clear(&listing);
	return dropped;
}
