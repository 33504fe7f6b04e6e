/* A whole profile on disk: its launches and its images, as they appear. Not thread-safe. */
#pragma once
#include "format/launch.h"
#include "trace/image.h"
#include "trace/listing.h"

struct trace_launch {
	char *id, *path;
	bool described; /* Its first record was sound. */
	struct launch_record record;
	uint64_t scanned;

	uint64_t lost_calls;
	uint32_t stops; /* Each launch_stop that it has met. */
	int fault;
	bool was_paused;
	bool has_collector; /* One that still runs. */

	/* As in struct launch_page, but sampled_ticks is also 0 unless its collector runs. */
	uint64_t sampled_ticks, lost_samples, throttlings;
	bool used_perf;
	int perf_refusal, perf_paranoia;
	bool sampler_died; /* Its collector was killed, and perf's samples end there. */
	struct launch_counter counters[MAX_COUNTERS]; /* Unchecked. */
};

struct trace {
	char *directory;
	unsigned version;
	struct trace_listing listing; /* As of the latest refresh. */
	ARRAY(struct trace_launch) launches;
	/* Each refresh appends the new ones in the order in which they started. */
	ARRAY(struct trace_image *) images;
	struct id_map launch_slots, image_slots; /* By the hash of an id. */
	ARRAY(char *) passed_over;               /* Ids. */
	struct id_map passed_over_slots;
	struct damage damage; /* To files other than the images'. */
};

/* Fills a zeroed trace, which then needs clearing even after a failure. Finds no images yet. */
bool trace_open(struct trace *trace, const char *directory, struct error *err);
void trace_clear(struct trace *trace);

/* Reads the launches again and opens the new images, without refreshing any. */
bool trace_refresh(struct trace *trace, struct error *err);
/* Fails if part of the image is in a later format. */
bool trace_check_image(const struct trace_image *image, struct error *err);

/* For an image that a summary has added to a sum: later refreshes do not open it. */
void trace_pass_over(struct trace *trace, const char *id);
bool trace_passes_over(const struct trace *trace, const char *id);

/* Readers share this lock, from before they read a summary until they have read the images that
 * it lacks. A collector needs it alone to take images off its list. Returns a descriptor that
 * holds it until it is closed, or -1. On a file system without locks it always succeeds. */
int trace_lock_images(const char *directory, bool to_remove, unsigned patience_ms);

enum {
	/* A collector holds the lock only for a moment, unless it has been stopped. */
	READER_PATIENCE_MS = 2000
};

/* An index into `images`, or ID_NONE. */
uint32_t trace_find_image(const struct trace *trace, const char *id);
/* NULL if it is not known. */
const struct trace_launch *trace_find_launch(const struct trace *trace, const char *id);
/* The image's files in the latest listing, or NULL. */
const struct listed_image *trace_listed(const struct trace *trace, const char *id);
