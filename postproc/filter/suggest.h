/* Writes a filter file that leaves out the functions whose probes cost most and tell least. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "filter/filter.h"

struct suggest_function {
	struct filter_subject subject; /* A NULL symbol (a zone, a stripped function) is spared. */
	uint64_t calls;
	uint64_t inclusive_ns; /* With the probes' cost taken out. */
	bool timed;            /* False when it was only counted. */
};

struct suggest_input {
	const struct suggest_function *functions;
	size_t count;
	double probe_ns;   /* What recording one call cost. */
	uint64_t total_ns; /* The program's time, with the probes' cost taken out. */
};

/* The saving to expect is in the file's opening comment. Returns the number of rules. */
size_t suggest_filter_write(const struct suggest_input *input, FILE *out);
