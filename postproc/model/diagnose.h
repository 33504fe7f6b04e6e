/* Says what is wrong with a profile, or missing from it. */
#pragma once
#include "model/session.h"

/* Sets the warnings, `complete`, lost_calls, and the reason for a profile without calls. */
void diagnose(const struct session *session, struct profile *profile);
