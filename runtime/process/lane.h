/* The calling thread's lane: its room on disk, its chunks and their checkpoints. */
#pragma once
#include "state.h"

/* Signal-safe. Makes room for that many words, or else leaves the thread idle for good. */
void lane_make_room(unsigned words);

/* The rest is for the shelter. */

bool lane_create(void);
/* Hands the lane over from its earlier thread, if it had one. */
void lane_begin_thread(const struct thread_note *thread);
/* Writes a note, with no gap before it. */
void lane_write(unsigned kind, const void *words, unsigned count, bool closes_frames);

/* A drain for this image that uses the calling thread's encoder. False when out of memory. */
bool lane_drain_open(struct drain *drain, struct chunk_encoder **encoder);
