/* The `summary` file: a session's tally and the state of each lane, from which replay goes on.
 *
 * The file is a header and one zstd frame of unsigned LEB128 numbers; a text is its length and its
 * bytes, and a list its length and its items. In order: the profile's start, the limit on paths,
 * and the lists of image ids, routines, places, cells, threads, histograms and lanes. A routine or
 * a place is given by a catalog entry, so names and --hide are settled when the file is read. */
#pragma once
#include "model/session.h"

#define SUMMARY_FILE "summary"
#define SUMMARY_MAGIC 0x6d75732d70736e69ULL /* "insp-sum" */
#define SUMMARY_MAX_BYTES (1ULL << 29)

struct summary_header {
	uint64_t magic;
	uint64_t version;  /* FORMAT_VERSION */
	uint64_t checksum; /* Of the frame. */
};

bool summary_exists(const char *directory);

/* Makes the first refresh of a session, and takes up the profile's summary if there is one. A
 * damaged summary is passed over with a warning. */
bool summary_resume(struct session *session, struct error *err);

/* Whether the file has been written or replaced since summary_resume(). */
bool summary_changed(const struct session *session);

/* The session's tally must keep its threads' cells. */
bool summary_save(struct session *session, struct error *err);
