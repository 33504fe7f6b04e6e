/* The one pattern syntax. A pattern matches a whole text: `*` is any run of characters, `?` any
 * one, `[a-z]` and `[!a-z]` one of a set, and `\` quotes the next. `[]` stands for itself, and a
 * pattern always matches its own text, so a pasted C++ signature needs no quoting.
 * Signal-safe, and never slower than the product of the two lengths. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Text that need not end in a null byte. */
struct glob {
	const char *text;
	size_t length;
};

/* In a partly known text, this byte stands for a run of characters that nobody worked out. */
#define GLOB_UNKNOWN '\001'

/* Returns what is wrong with the pattern, or NULL. */
const char *glob_problem(struct glob pattern);

bool glob_matches(struct glob pattern, const char *text);

/* For partly known texts: a match whatever the unknown runs hold, and a match for some filling.
 * The first errs towards false, the second towards true. */
bool glob_surely_matches(struct glob pattern, const char *text);
bool glob_may_match(struct glob pattern, const char *text);

/* Whether the pattern names the file or a folder above it. One that starts with `/` must match
 * from the root; any other may start at any folder. */
bool glob_covers_path(struct glob pattern, const char *path);
/* By path if the pattern has a slash, else by file name: `libz` and `libz.so` name libz.so.1 too.
 */
bool glob_names_library(struct glob pattern, const char *path);
/* By its symbol, or as the source calls it: libc's headers turn `open` into `open64` or
 * `__open64_2`, `read` into `__read_chk`, and `strtol` into `__isoc23_strtol`. */
bool glob_names_import(struct glob pattern, const char *symbol);
