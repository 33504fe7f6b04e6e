/* What can be told from a linkage symbol without a full demangler.
 * Signal-safe; allocates nothing. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct symbol_stem {
	size_t length; /* Without a version, and without the suffixes that compilers add. */
	bool clone;    /* A variant or part of a function, not just a renamed one. */
};

struct symbol_stem symbol_stem(const char *symbol);

static inline bool symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* Writes the qualified name of a stem, with GLOB_UNKNOWN for template arguments and for whatever
 * is not understood or does not fit. `capacity` is at least 8. Returns the length. */
size_t symbol_partial_name(const char *stem, char *name, size_t capacity);
