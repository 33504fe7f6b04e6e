/* The replay's inner loop: entries and exits on known paths that nobody listens to. It has the
 * same effect as lane_advance() with stack_enter() or stack_leave(). */
#pragma once
#include "model/lane.h"

/* Needs stack_is_plain(). Replays the chunk's words up to the first that needs more. */
void plain_calls_replay(struct lane_replay *lane);
