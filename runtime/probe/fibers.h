/* Carries a fiber's open frames across a stack switch. See struct instprof_services. */
#pragma once
#include "services.h"

void fiber_park(struct parked_frames *frames);
void fiber_unpark(struct parked_frames *frames);
/* Ends the open frames of a fiber that is left for good. */
void fiber_abandon(void);
