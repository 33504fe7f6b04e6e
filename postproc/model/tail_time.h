/* A patched function's call is cut at a tail call whose end no probe sees. Its inclusive time has
 * what follows, by stand-in frames and samples, but the durations of its calls do not. */
#pragma once
#include "model/profile.h"

/* Sets profile_function.tail_ns. `is_clipped`: calls may have begun before the part that is shown.
 */
void tail_time_find(struct profile *profile, bool is_clipped);
