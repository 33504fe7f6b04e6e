/* Shortens function names for display while keeping them apart. */
#pragma once
#include <stddef.h>

/* A smaller max_width counts as this. */
#define NARROWEST_LABEL 24

/* What is known of a function. All but `name` may be NULL. */
struct name_parts {
	const char *name, *signature, *file, *module;
	unsigned line;
};

/* Returns one label for each function, all different. A label is the name with its template
 * arguments folded to <...>; those that would collide get back whatever tells them apart: template
 * arguments, parameters, file, module. No label is wider than max_width, and all are safe text.
 * Release them with short_names_free(). */
char **short_names(const struct name_parts *functions, size_t count, size_t max_width);
void short_names_free(char **labels, size_t count);

/* Turns what a label left out into wildcards, so that it can be pasted as a pattern. Free it. */
char *label_as_pattern(const char *label);
