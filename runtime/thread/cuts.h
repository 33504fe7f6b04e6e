/* Tells the catalog of timed calls whose frames close before the calls end. Signal-safe. */
#pragma once
#include "thread/state.h"

/* `by_counting`: its tail callee is only counted. May move the thread's cursor. */
void cut_note(struct function *function, bool by_counting);

/* How many of `depth` frames stay when the loose ones on top close, which cuts those that wait. May
 * move the thread's cursor. */
uint32_t cut_loose_frames(uint32_t depth);
