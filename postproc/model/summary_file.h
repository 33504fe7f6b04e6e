/* The bytes of the `summary` file: a header, the core as one zstd frame, and any number of named
 * sections. A section is a zstd skippable frame that holds its name, a null byte and a zstd frame,
 * so every released reader passes over those that it does not ask for. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "trace/records.h"
#include "util/memory.h"

#define SUMMARY_FILE "summary"
#define SUMMARY_MAGIC 0x6d75732d70736e69ULL /* "insp-sum" */
/* Of the file, and of the core and of each section when unpacked. */
#define SUMMARY_MAX_BYTES (1ULL << 29)

struct summary_header {
	uint64_t magic;
	uint64_t version;  /* FORMAT_VERSION */
	uint64_t checksum; /* Of all that follows. */
};

typedef ARRAY(uint8_t) summary_bytes;

/* Both append to the content of a part. */
void summary_put(summary_bytes *content, uint64_t number);
void summary_put_text(summary_bytes *content, const char *text);

/* The core or a section, unpacked, and how far it has been read. */
struct summary_part {
	summary_bytes bytes;
	size_t at;
};

/* False when no whole number is left. */
bool summary_get(struct summary_part *part, uint64_t *number);

/* The core goes into an empty file, before any section. Both return false past the limit. */
bool summary_file_add_core(summary_bytes *file, const summary_bytes *content);
bool summary_file_add_section(summary_bytes *file, const char *name, const summary_bytes *content);
/* Fills in the header. */
void summary_file_finish(summary_bytes *file);

/* Free it. */
char *summary_file_path(const char *directory);
/* Zero when there is no such file. */
struct summary_header summary_file_open(struct trace_file *file, const char *path);
/* A view of what follows the header; NULL if that is damaged, or of a newer format. */
const char *summary_file_frames(struct trace_file *file, struct summary_header header,
                                size_t *size);

/* These take what follows the header, and return false when it is damaged. The caller frees
 * content->items either way. They stay NULL when there is no such section. */
bool summary_file_core(const char *frames, size_t size, summary_bytes *content);
bool summary_file_section(const char *frames, size_t size, const char *name,
                          summary_bytes *content);
