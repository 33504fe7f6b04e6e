/* Which of a patched module's functions can leave by a tail call. */
#pragma once
#include <stdbool.h>

#include "trace/id_map.h"

/* Adds their link-time addresses as keys. False when the profile's store lacks the plan. */
bool tail_callers_in_profile(const char *profile, const char *key, struct id_map *addresses);
