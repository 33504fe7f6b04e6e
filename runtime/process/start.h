/* Starts recording in a process: at its first probe or its constructor, and again after a fork. */
#pragma once
#include <stdbool.h>

/* Opens the gate if this copy of the runtime is to record, and returns whether it is open.
 * Safe however early: until libc is ready the stage stays STAGE_NEW. Signal-safe. */
bool process_open(void);

/* Settles the stage, if libc is ready, without making an image. */
void process_settle(void);
