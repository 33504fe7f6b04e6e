/* Calls made before libc is ready, as ifunc resolvers' are. There is one thread then, and maybe
 * neither thread-local storage nor relocations. */
#pragma once
#include <stdbool.h>

void early_keep(const void *function, const void *probe, bool is_entry);

/* Writes them as the calling thread's, with no time of their own. */
void early_flush(void);
