/* A second mapping of a thread's counters, at the same distance from every thread's pointer. A
 * shortcut reaches that without loading an address. Otherwise the function's first loads wait for
 * the increment, and the samples that they would get fall in the shortcut. */
#pragma once
#include "count/counters.h"

/* Where in its extent the calling thread's table must start, for a mirror to be possible. */
struct counter *mirror_align(struct counters_extent *extent);

static inline bool mirror_is_in_use(void)
{
	return self.recorder->counters == cpu_mirror_address();
}

/* In the shelter, with the lock held. False where that address is taken. */
bool mirror_use(void);
/* For a thread that has taken over a recorder, with the table aligned. */
void mirror_inherit(void);
/* In a forked child. */
void mirror_disown(struct counting *counting);
