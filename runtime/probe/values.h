/* Writes the entry or the exit of a function that has a recipe, together with its values.
 * Signal-safe. Both return what event_commit() does. */
#pragma once
#include "thread/events.h"

bool values_enter(uint64_t cursor, struct event *event);
/* `probe_stack` is the stack pointer at the exit probe's call. */
bool values_exit(uint64_t cursor, struct event *event, const void *probe, uintptr_t probe_stack);
