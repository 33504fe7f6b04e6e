/* Names a profile's functions and paths for display, and picks those that -f means. */
#pragma once
#include <stdio.h>

#include "filter/filter.h"
#include "model/profile.h"
#include "text/names.h"
#include "util/memory.h"

/* The module's base name, or "" when it has none. */
const char *function_module(const struct profile *profile, const struct profile_function *function);
struct name_parts function_name_parts(const struct profile *profile, uint32_t function);
struct filter_subject function_subject(const struct profile_function *function);

/* Short, distinct and safe names, by function id. Use with CLEANUP(labels_cleanup). */
struct labels {
	char **of;
	size_t count;
};
struct labels labels_create(const struct profile *profile, size_t max_width);
void labels_cleanup(struct labels *labels);
/* The room for a label on `out` when other columns take `taken`. */
size_t label_width(FILE *out, size_t taken);

/* "main > serve > parse", with recursion and the middle of a long path folded. Free it. */
char *path_text(const struct profile *profile, const struct labels *labels, uint32_t node);

/* Whether any of the patterns matches. */
bool function_matches(const struct profile_function *function, const char *const *patterns,
                      size_t count);
/* Fails, with the closest name as a hint, if no pattern matches any function. Warns of each
 * pattern that matches nothing when others do. */
bool functions_require_match(const struct profile *profile, const char *const *patterns,
                             size_t count, struct error *err);

/* Remembers function_matches() for a listener, which meets functions one at a time. Set the
 * patterns; use with CLEANUP(selection_cleanup). */
struct selection {
	const char *const *patterns;
	size_t pattern_count;
	ARRAY(signed char) verdicts; /* By function: 0 until it is met, then 1 or -1. */
};
bool selection_has(struct selection *selection, const struct profile *profile, uint32_t function);
void selection_cleanup(struct selection *selection);
