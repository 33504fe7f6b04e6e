/* Takes a sample, from either source, into the replay of its thread's lane. */
#pragma once
#include "model/lane.h"
#include "model/sample_reading.h"

/* The lane must have replayed the events before the sample, and none after. Lets no time pass. */
void lane_sample(struct lane_replay *lane, const struct sample *sample);
/* The same for a sample that stands for `amount` events. */
void lane_counter_sample(struct lane_replay *lane, const struct sample *sample,
                         enum counter_event event, uint32_t amount);
