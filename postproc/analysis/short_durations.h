/* Warns of the functions whose durations lack their tail calls. */
#pragma once
#include "model/profile.h"

/* Adds one warning to `profile` if a function of `source` that the patterns match has had a call
 * cut, since that one may be the call in question. Without patterns, if any has a tail_ns. The two
 * profiles may be the same. */
void warn_of_short_durations(struct profile *profile, const struct profile *source,
                             struct profile_patterns patterns);
