/* Works out how to build a binary that has source probes again, the same but for its probes. */
#pragma once
#include "model/profile.h"

#define SOURCE_PROBES_FLAG "--instprof-probes=source"
#define OPTIMIZED_PROBES_FLAG "--instprof-probes=optimized"

struct cure_build {
	/* A build file with SOURCE_PROBES_FLAG, which overrules any command; else NULL. */
	char *file_to_change;
	char *command; /* NULL unless the evidence shows that it repeats the build. */
};

/* Reads the binary and the build files above it, and asks the real compiler for its version. Use
 * with CLEANUP(cure_build_cleanup). */
struct cure_build cure_build_find(const struct profile_module *module);
void cure_build_cleanup(struct cure_build *build);
