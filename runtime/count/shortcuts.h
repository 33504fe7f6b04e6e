/* Sends a pair's calls through a few generated instructions, which do their probe's work with no
 * look-up and leave it to the probe whenever they cannot. Where the system or the processor does
 * not allow that, the probes do the same work more slowly. For the shelter. */
#pragma once
#include "arch/code_change.h"
#include "count/pairs.h"

/* Signal-safe. At each grant: whether the pair is frequent enough for one that counts its calls, or
 * has one that the calling thread cannot use. */
bool shortcut_is_due(struct call_pair *pair);
/* Without the lock. */
void shortcut_add(struct call_pair *pair);

/* With the lock held: */

/* Makes one that skips the calls while the launch is paused, and gives the change that leads to it.
 */
bool shortcut_make_mute(const struct module *module, const struct call_pair *pair,
                        struct code_change *change);

/* Takes away all that count a function's calls. False when some remain. */
bool shortcuts_remove(struct function *function);
/* The pair's code, or its caller's, is about to go or has gone. */
void shortcuts_forget(struct call_pair *pair);
