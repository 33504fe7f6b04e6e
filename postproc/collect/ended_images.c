#include "collect/ended_images.h"

#include "collect/mapped_image.h"
#include "trace/listing.h"
#include "trace/records.h"
#include "util/cleanup.h"

static uint64_t bytes_if_ended(const char *profile, const char *id)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/%s" IMAGE_SUFFIX, profile, id);
	struct stat facts;
	if (!file_stat(path, &facts) || trace_image_alive(path) || image_awaits_children(path))
		return 0;
	return ended_image_room(facts.st_blocks * S_BLKSIZE);
}

uint64_t ended_images_bytes(const char *profile, const char *launch_id)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/%s" LAUNCH_SUFFIX, profile, launch_id);
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	if (!trace_file_open(&file, path))
		return 0;
	struct record_scan scan = {
	        .file = &file, .offset = LAUNCH_RECORDS_OFFSET, .end = file.size};
	uint64_t bytes = 0;
	for (struct record record; record_next(&scan, &record);)
		if (record.type == RECORD_IMAGE)
			bytes += bytes_if_ended(profile, record_text(&record, &(size_t){0}));
	return bytes;
}
