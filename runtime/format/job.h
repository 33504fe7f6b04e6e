/* Finds the MPI job that a process belongs to, from its launcher's variables. Signal-safe. */
#pragma once
#include "format/files.h"

struct job {
	int32_t rank;   /* -1 outside a job. */
	uint64_t nonce; /* The same for every rank; 0 outside a job. */
};

struct job job_identify(const char *(*variable)(const char *name));

/* Makes the next numbered run in `runs`, or joins the one that another rank made. */
bool job_make_numbered(struct job job, const char *runs, struct path *profile);
