/* Passes samples on to the replay's listener. */
#pragma once
#include "model/samples.h"

/* `routines` are those without frames under the innermost open one, outermost first. */
void tell_sample(struct stack *stack, const struct sample *sample, const uint32_t *routines,
                 size_t count);
/* Also adds to the innermost open call's counts. They are its own unless a counted callee had them.
 */
void tell_events(struct stack *stack, enum counter_event event, uint32_t amount,
                 const uint32_t *routines, size_t count);
