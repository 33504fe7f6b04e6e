/* A program that top started. Its output is held back while top has the terminal. */
#pragma once
#include <stdio.h>

#include "collect/recording.h"

struct program {
	struct recording *recording; /* NULL once the program has ended. */
	int status;
	bool empty; /* It ended without a recorded call, and the held output says why. */
	FILE *held; /* What it would have printed on the terminal. */
};

/* The request's `streams` are ignored. On failure *status is what to exit with. */
bool program_start(struct program *program, struct recording_request request, int *status,
                   struct error *err);

/* When it finds that the program has ended, it completes the profile, which then says how. */
bool program_runs(struct program *program);

/* The end of what it has printed, at most `size` bytes. Free it. */
char *program_recent_output(const struct program *program, size_t size);

/* Ends the program if it still runs, and prints what was held back. Returns
 * its exit status. Call it once the terminal is restored. */
int program_finish(struct program *program);

/* From here on SIGINT, SIGTERM and SIGHUP are only counted, so that top can tidy up. */
void interruptions_catch(void);
int interruption_count(void);
