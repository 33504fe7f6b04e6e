/* Collects the calls that were labelled with a size, over one replay or several. */
#pragma once
#include "analysis/growth.h"
#include "model/listener.h"

struct growth_tracker;

struct growth_tracker *growth_tracker_create(void);
void growth_tracker_destroy(struct growth_tracker *tracker);

void growth_tracker_note(struct growth_tracker *tracker, const struct replay_note *note);
void growth_tracker_leave(struct growth_tracker *tracker, const struct profile *profile,
                          const struct replay_call *call);

/* Ends a replay, after which another profile's may follow. Returns the results of all so far, or
 * NULL without any. They last until the next call. */
const struct growth_results *growth_tracker_finish(struct growth_tracker *tracker,
                                                   struct profile *profile);
