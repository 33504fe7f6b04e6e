/* Divides each function's time on the CPU among the places in machine code where its samples fell:
 * its own instructions, and the unprobed code that it calls. Events of --counters get their
 * places too. */
#pragma once
#include "model/publish.h"

/* Needs the functions' totals. Sets their self_ns and samples, and the profile's instructions and
 * unprobed code. */
void places_fill(struct profile *profile, struct publisher *publisher);
