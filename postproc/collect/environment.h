/* The environment that a recorded program starts with: ours, and what makes it join the launch. */
#pragma once
#include "format/launch.h"
#include "util/error.h"

/* Fails when a library that the settings need is not installed. */
bool environment_check(const struct settings *settings, struct error *err);

/* The result ends with NULL. */
char **environment_make(const char *profile, const struct launch *launch);
void environment_free(char **variables);
