/* Which recording flags a cure has: those that the user chose, less those that did the harm. */
#pragma once
#include "model/profile.h"
#include "trace/run_words.h"

/* The run's flags without those that say how it was probed and whether it sampled, which a cure
 * decides. Without a request they are what the profile's settings show. */
struct run_words cure_flags_chosen(const struct profile *profile,
                                   const struct run_request *request);

/* Removes each `--OPTION=PATTERN` that names a function whose probes distorted a time. Returns
 * whether there was one. */
bool cure_flags_drop_distorting(struct run_words *flags, const struct profile *profile,
                                const char *option);
