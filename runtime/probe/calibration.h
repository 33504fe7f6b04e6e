/* Measures what probes cost, by running the real ones into a scratch ring. */
#pragma once
#include "state.h"

/* In the shelter. Refines the calling thread's recorder->cost. */
void calibrate(void);
