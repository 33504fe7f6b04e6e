/* The calling thread's lane: its room on disk, its chunks and their checkpoints. */
#pragma once
#include "format/drain.h"

struct lane_writer {
	struct lane *lane; /* NULL when none could be had. */
	bool broken;       /* The lane can take no more. */
	bool awaits_image; /* It has no lane since the image is put off. */
	uint32_t lost_since_retry;
	uint64_t lane_offset, backed_bytes;
	uint64_t chunk_end; /* In words from the lane's start. */
	struct chunk_encoder *encoder;
};

/* Signal-safe. Makes room for that many words, or else leaves the thread idle for good. */
void lane_make_room(unsigned words);

/* The rest is for the shelter. */

bool lane_create(void);
/* Hands the lane over from its earlier thread, if it had one. */
void lane_begin_thread(const struct thread_note *thread);
/* Writes a note, with no gap before it. */
void lane_write(unsigned kind, const void *words, unsigned count, bool closes_frames);
/* Measures what probes cost, and notes it. Each chunk starts with such a note anyway. */
void lane_note_probe_cost(void);
/* In a forked child: lets go of the parent's lane. */
void lane_disown(struct lane_writer *writer);

/* A drain for this image that uses the calling thread's encoder. False when out of memory. */
bool lane_drain_open(struct drain *drain, struct chunk_encoder **encoder);
