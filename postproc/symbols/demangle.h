/* Spells a linkage symbol as the source does. */
#pragma once

/* The caller frees all three. */
struct spelling {
	char *symbol;    /* Without a clone's suffix or a version. */
	char *name;      /* Qualified, with template arguments but no parameters. */
	char *signature; /* With parameters. Neither has a return type or ABI tags. */
};

struct spelling demangle(const char *symbol);
void spelling_free(struct spelling *spelling);
