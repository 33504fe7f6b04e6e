/* The source of samples that needs no collector and no privilege: a timer on each thread's CPU
 * clock. It fires only while the thread runs, so it interrupts no wait. */
#pragma once
#include "thread/recorder.h"

/* With the lock held. False when memory has run out. */
bool timer_attach(struct recorder *recorder);

/* In the shelter, as a thread begins. Does nothing unless the launch asks for this source. */
void timer_start(void);
/* Signal-safe. As it ends. */
void timer_stop(void);
/* For the threads that `attach` has found, once it has stopped them for the last time. */
void timers_start_all(void);

/* Signal-safe. Now and then: puts the handler back if glibc has replaced it, and starts the timer
 * if the launch's collector has gone. */
void timer_check(void);
/* Of all threads, with signals blocked. The handler stays, for signals that are on their way. */
void timers_delete_all(void);
