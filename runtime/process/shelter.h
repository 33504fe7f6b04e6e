/* Where the runtime does anything heavy: on a stack of its own, with signals blocked, and with
 * errno and the vector registers kept. Probes that fire there, in a program's own memcpy say, are
 * ignored, and the time is taken out of the profile. */
#pragma once
#include "state.h"

/* Signal-safe, and may nest. Does nothing during calibration, or when no stack can be had. */
void sheltered(void (*work)(void *), void *argument);

/* A shelter's stack, of which little is touched. Returns its top, or NULL. */
char *shelter_stack_make(void);

/* In the shelter, so that no handler can come to want the lock too. Never call into the dynamic
 * loader with it held: a thread that holds the loader's lock may be waiting for it. */
void process_lock(void);
void process_unlock(void);

/* With the lock held. Zeroed, and never freed; NULL when memory has run out. */
void *lasting_memory(size_t size);
