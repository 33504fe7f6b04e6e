/* A program that top started. Its output is held back while top has the terminal. */
#pragma once
#include <stdio.h>

#include "collect/recording.h"

struct program {
	struct recording *recording;
	FILE *held; /* What it would have printed on the terminal. */
};

/* The request's `streams` are ignored. On failure *status is what to exit with. */
bool program_start(struct program *program, struct recording_request request, int *status,
                   struct error *err);

/* The end of what it has printed, at most `size` bytes. Free it. */
char *program_recent_output(const struct program *program, size_t size);

/* Ends the program if it still runs, completes the profile, and prints what was held back. Returns
 * its exit status. Call it once the terminal is restored. */
int program_finish(struct program *program);

/* From here on SIGINT, SIGTERM and SIGHUP are only counted, so that top can tidy up. */
void interruptions_catch(void);
int interruption_count(void);
