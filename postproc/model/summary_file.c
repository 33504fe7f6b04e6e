#include "model/summary_file.h"

#include <string.h>
#include <zstd.h>

#include "format/record.h"

struct section_header {
	uint32_t magic; /* ZSTD_MAGIC_SKIPPABLE_START */
	uint32_t size;  /* Of the name and the frame. */
};

void summary_put(summary_bytes *content, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*ARRAY_PUSH(*content) = number | 0x80;
	*ARRAY_PUSH(*content) = number;
}

void summary_put_text(summary_bytes *content, const char *text)
{
	summary_put(content, strlen(text));
	while (*text)
		*ARRAY_PUSH(*content) = *text++;
}

bool summary_get(struct summary_part *part, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; part->at < part->bytes.count && shift < 64; shift += 7) {
		uint8_t byte = part->bytes.items[part->at++];
		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool add_frame(summary_bytes *file, const summary_bytes *content)
{
	if (content->count > SUMMARY_MAX_BYTES)
		return false;
	size_t room = ZSTD_compressBound(content->count);
	uint8_t *frame = ARRAY_RESERVE(*file, file->count + room) + file->count;
	size_t size = ZSTD_compress(frame, room, content->items, content->count, 1);
	if (ZSTD_isError(size)) /* With that much room, nothing else can fail. */
		out_of_memory();
	file->count += size;
	return file->count <= SUMMARY_MAX_BYTES;
}

bool summary_file_add_core(summary_bytes *file, const summary_bytes *content)
{
	file->count = sizeof(struct summary_header);
	return add_frame(file, content);
}

bool summary_file_add_section(summary_bytes *file, const char *name, const summary_bytes *content)
{
	size_t start = file->count, name_at = start + sizeof(struct section_header);
	file->count = name_at + strlen(name) + 1;
	if (!add_frame(file, content))
		return false;
	struct section_header header = {ZSTD_MAGIC_SKIPPABLE_START, file->count - name_at};
	memcpy(file->items + start, &header, sizeof(header));
	memcpy(file->items + name_at, name, strlen(name) + 1);
	return true;
}

void summary_file_finish(summary_bytes *file)
{
	struct summary_header header = {.magic = SUMMARY_MAGIC, .version = FORMAT_VERSION};
	header.checksum =
	        checksum_of(file->items + sizeof(header), file->count - sizeof(header), 0);
	memcpy(file->items, &header, sizeof(header));
}

char *summary_file_path(const char *directory)
{
	return xasprintf("%s/" SUMMARY_FILE, directory);
}

struct summary_header summary_file_open(struct trace_file *file, const char *path)
{
	struct summary_header header = {0};
	if (trace_file_open(file, path))
		trace_file_read(file, 0, &header, sizeof(header));
	return header;
}

const char *summary_file_frames(struct trace_file *file, struct summary_header header, size_t *size)
{
	*size = file->size - sizeof(header);
	if (header.magic != SUMMARY_MAGIC || !format_is_readable(header.version) ||
	    *size > SUMMARY_MAX_BYTES)
		return NULL;
	const char *frames = trace_file_view(file, sizeof(header), *size);
	return frames && checksum_of(frames, *size, 0) == header.checksum ? frames : NULL;
}

static bool unpack(const char *frame, size_t size, summary_bytes *content)
{
	unsigned long long count = ZSTD_getFrameContentSize(frame, size);
	if (count > SUMMARY_MAX_BYTES)
		return false;
	*content = (summary_bytes){.items = xcalloc(count, 1), .count = count, .capacity = count};
	return ZSTD_decompress(content->items, count, frame, size) == count;
}

bool summary_file_core(const char *frames, size_t size, summary_bytes *content)
{
	return unpack(frames, size, content);
}

bool summary_file_section(const char *frames, size_t size, const char *name, summary_bytes *content)
{
	const size_t frame_at = sizeof(struct section_header) + strlen(name) + 1;
	for (size_t span; size; frames += span, size -= span) {
		span = ZSTD_findFrameCompressedSize(frames, size);
		if (ZSTD_isError(span))
			return false;
		struct section_header header;
		if (span < frame_at)
			continue;
		memcpy(&header, frames, sizeof(header));
		if (header.magic == ZSTD_MAGIC_SKIPPABLE_START &&
		    memcmp(frames + sizeof(header), name, strlen(name) + 1) == 0)
			return unpack(frames + frame_at, span - frame_at, content);
	}
	return true;
}
