/* The wrapper's own flags, which start with --instprof- and never reach the compiler. */
#pragma once
#include <stdio.h>

#include "util/error.h"

#define OWN_FLAG_PREFIX "--instprof-"

enum probes {
	PROBES_DEFAULT,
	PROBES_SOURCE,
	PROBES_OPTIMIZED,
	PROBES_NONE
};

struct options {
	enum probes probes;
	const char *runtime_dir; /* NULL for the runtime that came with the wrapper. */
	char *rules;             /* Rule text of the filter flags; NULL when there is none. */
	size_t rules_length;
	bool verbose, help, version;
};

/* Takes the flags of INSTPROF_CFLAGS. */
bool options_read_environment(struct options *options, struct error *err);
/* Takes one word that starts with OWN_FLAG_PREFIX. */
bool options_take(struct options *options, const char *word, struct error *err);

void options_print_help(FILE *out);
