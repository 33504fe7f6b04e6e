#include "probe/tail_calls.h"

#include "catalog/trampolines.h"
#include "probe/naming.h"
#include "process/run.h"

enum {
	/* Tail calls may loop for ever, in no stack at all. */
	MAX_WAITING = 8
};

/* Where the jump after an exit probe leads; NULL if a return follows. */
static const void *jump_target(const struct frame *frame, const char *probe)
{
#ifdef CPU_HAS_STUBS
	if (frame->site->kind != SITE_DETOUR || frame->site->function->is_library ||
	    cpu_is_return((const uint8_t *)probe))
		return NULL;
	const uintptr_t *mark = (const uintptr_t *)(frame->stack - PLAN_MARK_DEPTH);
	/* With hooks, a function's last jump is to the exit hook. */
	if (mark[0] == (uintptr_t)probe - DETOUR_BYTES &&
	    !trampolines_at(probe)->plan.header->has_probes)
		return (const void *)(mark[1] ^ MARK_KEY);
#endif
	(void)frame, (void)probe;
	return NULL;
}

/* NULL unless a patched function starts there. */
static const struct site *detour_at(const void *address)
{
	const struct function *known = function_find(address);
	const struct site *site = known && !known->is_library ? known->sites : NULL;
	if (site && site->kind == SITE_DETOUR)
		return site;
	const void *probe = patched_entry_probe(address);
	return probe ? site_get(probe, TABLE_KEY(KEY_STUB)) : NULL;
}

enum departure tail_call_departure(const struct frame *frame, const void *probe)
{
	const void *target =
	        run.flags & SETTING_LEAN && !self.idle ? jump_target(frame, probe) : NULL;
	if (!target)
		return DEPARTS_TO_CALLER;
	const struct site *callee = detour_at(target);
	if (!callee || !(trampoline_entry(callee->entry.address)->flags & ENTRY_HAS_EXITS))
		return DEPARTS_TO_UNTIMEABLE;
	if (callee->action != ACTION_TIME)
		return callee->action == ACTION_COUNT ? DEPARTS_TO_COUNTED : DEPARTS_TO_UNTIMEABLE;
	/* The plan foresees only direct jumps within a module. */
	if (frame->site->function->stays_timed && !callee->function->stays_timed)
		callee->function->stays_timed = true;
	return DEPARTS_TO_TIMED;
}

bool tail_call_wait(uint32_t depth)
{
	struct frame *frame = &self.frames[depth];
	if (depth > MAX_WAITING && frame[-MAX_WAITING].stack == frame->stack)
		return false;
	frame->site = &frame->site->function->waiting;
	return true;
}

bool tail_call_is_awaited(uint32_t depth, const struct frame *entry)
{
	return frame_is_waiting(&self.frames[depth]) && self.frames[depth].stack == entry->stack &&
	       entry->site->action == ACTION_TIME && !self.idle && !self.recorder->may_lack_frames;
}

enum caller_proof tail_call_join(uint64_t *cursor, const struct frame *entry,
                                 struct function *tail_caller)
{
	if (self.frames[cursor_depth(*cursor)].site->function == tail_caller)
		return CALLER_PROVED;
	return stand_in_open_for_jump(cursor, entry, tail_caller) ? CALLER_PROVED
	                                                          : CALLER_UNSETTLED;
}

void tail_call_part(void)
{
	const struct event event = {.code = note_code(NOTE_UNWIND, 1),
	                            .words = &(const uint64_t){1},
	                            .depth_change = -1};
	for (;;) {
		uint64_t cursor = cursor_now();
		const struct frame *top = &self.frames[cursor_depth(cursor)];
		if (!frame_is_loose(top) || frame_is_waiting(top) || !frame_is_waiting(top - 1) ||
		    event_commit(cursor, &event))
			return;
	}
}
