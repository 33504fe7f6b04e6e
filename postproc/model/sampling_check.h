/* How far to trust the samples: why they are no finer, whether some are missing or cut short, and
 * whether waits went without. */
#pragma once
#include "model/session.h"

void sampling_check(const struct session *session, struct profile *profile);
