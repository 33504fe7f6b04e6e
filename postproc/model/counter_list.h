/* Which counters a profile has, and how far their amounts can be trusted. */
#pragma once
#include "model/session.h"

/* Fills the profile's counters and ratios from its launches. */
void counters_list(const struct session *session, struct profile *profile);
/* Adds their warnings. */
void counters_check(const struct session *session, struct profile *profile);

/* Makes up for the time in which a process's event had no turn on the hardware. */
uint64_t counter_scaled(const struct profile *profile, uint32_t process, uint32_t counter,
                        uint64_t amount);
