/* Switches the recording of a running program off and on, through its launch files. */
#pragma once
#include "util/error.h"

/* `argument` names a profile as in trace_locate(), but NULL prefers the newest run that is live.
 * Fails if nothing on this host is recording into it. Says what it did on standard error. */
bool switch_recording(const char *argument, bool paused, struct error *err);
