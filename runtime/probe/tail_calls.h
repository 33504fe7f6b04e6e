/* Makes a patched function's call last until its tail callee returns. The exit probe before the
 * jump leaves the frame open, *waiting*, and the callee's own exit closes it. Signal-safe. */
#pragma once
#include "thread/stand_ins.h"

/* Where a call goes from its exit probe. */
enum departure {
	DEPARTS_TO_CALLER,
	DEPARTS_TO_TIMED,   /* Only here will a probe see the end. */
	DEPARTS_TO_COUNTED, /* To a function that --lean has chosen to count. */
	DEPARTS_TO_UNTIMEABLE,
};

/* Of the call whose exit probe returns to `probe`. */
enum departure tail_call_departure(const struct frame *frame, const void *probe);

/* For the innermost frame, which departs to a timed function. False when too many wait there
 * already. They go on waiting, but this one must be closed. */
bool tail_call_wait(uint32_t depth);

/* Whether the innermost frame waits for this entry, to which a jump has led. */
bool tail_call_is_awaited(uint32_t depth, const struct frame *entry);
/* In the place of stand_ins_open(), for such an entry. A caller that could not wait gets a
 * stand-in. */
enum caller_proof tail_call_join(uint64_t *cursor, const struct frame *entry,
                                 struct function *tail_caller);
/* Closes that stand-in, if it is innermost, but not the frames that wait below. */
void tail_call_part(void);
