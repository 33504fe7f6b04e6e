#include "probe/calls.h"

#include "attach/release.h"
#include "count/mute.h"
#include "count/shortcuts.h"
#include "count/silence.h"
#include "count/watch.h"
#include "probe/early.h"
#include "probe/naming.h"
#include "probe/switches.h"
#include "probe/tail_calls.h"
#include "probe/values.h"
#include "sample/timer.h"
#include "thread/cuts.h"
#include "thread/events.h"
#include "thread/repair.h"
#include "thread/shelter.h"
#include "thread/stand_ins.h"
#include "thread/thread.h"
#include "thread/walk.h"

static void add_shortcut(void *pair)
{
	shortcut_add(pair);
}

/* A counter without a grant leads here, which is when the runtime looks at a thread that only
 * counts. */
static bool count(struct site *site, const void *return_address)
{
	struct call_pair *pair = pair_get(site, return_address);
	if (pair && self.counters && counter_try(self.counters, pair))
		return true;
	uint32_t granted = pair ? counter_grant(pair) : 0;
	if (!granted)
		return false;
	if (shortcut_is_due(pair))
		sheltered(add_shortcut, pair);
	watch_grant(site->function, granted);
	timer_check();
	release_if_abandoned();
	return true;
}

/* Returns whether the call is to have a frame. */
static bool act(struct site *site, const void *return_address)
{
	enum site_action action = site->action;
	if (action == ACTION_SKIP) {
		silence_entry(site);
	} else if (action == ACTION_LOSE) {
		thread_lose_call();
	} else if (!self.idle) {
		return action != ACTION_COUNT || !count(site, return_address);
	} else {
		if (run.launch.page->paused)
			mute_consider(site, return_address);
		else if (action_is_loose(action))
			thread_miss_call();
		return !action_is_loose(site->action);
	}
	return false;
}

/* After a pause or an attach: finds the calls that began unseen, for their exit probes to close. */
static enum caller_proof find_callers(uint64_t *cursor, const struct frame *entry,
                                      struct function *tail_caller)
{
	struct recorder *recorder = self.recorder;
	if (self.whereabouts != IN_PROGRAM ||
	    !(recorder->may_lack_frames ||
	      (entry && (site_census.has_counted_calls || mutes_exist()))))
		return CALLER_PROVED;
	enum caller_proof proof =
	        stand_ins_open(cursor, entry, tail_caller, &recorder->counting->effort);
	if (recorder->may_lack_frames && proof != CALLER_UNSETTLED) {
		recorder->may_lack_frames = false;
		thread_choose_paths();
	}
	return proof;
}

/* A thread that was never idle may be the first to see that a pause is over. */
static void notice_resume(void)
{
	if (unlikely(mutes_exist()) && !run.launch.page->paused)
		mutes_end();
}

static struct function *tail_caller_at(const void *mark)
{
	const struct step *step = step_get(mark);
	struct function *function = step ? step_function(step) : NULL;
	return function && function->id && function->action != ACTION_SKIP ? function : NULL;
}

static bool is_outside_roots(const struct site *site, const struct function *tail_caller)
{
	return run.has_roots && !site->function->may_be_root &&
	       !(tail_caller && tail_caller->may_be_root);
}

/* `origin` is the return address or, after a tail call, its mark's. */
static void enter(struct site *site, const struct frame *frame, const void *origin)
{
	struct function *tail_caller =
	        origin != frame->return_address ? tail_caller_at(origin) : NULL;
	struct event event = {.code = site->id, .depth_change = 1, .frames = frame};
	if (!tail_caller || !tail_call_is_awaited(cursor_depth(cursor_now()), frame))
		stand_ins_close();
	for (bool has_acted = false;;) {
		/* An earlier try may have opened the tail caller's stand-in. */
		if (tail_caller)
			tail_call_part();
		uint64_t cursor = cursor_now();
		uint32_t depth = cursor_depth(cursor);
		bool is_awaited = tail_caller && tail_call_is_awaited(depth, frame);
		if (!is_awaited)
			depth = depth_at_entry(depth, site, frame->stack, frame->return_address);
		if (depth != cursor_depth(cursor)) {
			event_unwind(cursor, depth);
			continue;
		}
		/* Also for a call that is only counted, or the thread might never have a frame. */
		if (unlikely(self.recorder->may_lack_frames) && !has_acted && !self.idle &&
		    self.whereabouts == IN_PROGRAM) {
			find_callers(&cursor, frame, tail_caller);
			stand_ins_close();
			continue;
		}
		if (!has_acted &&
		    ((!depth && is_outside_roots(site, tail_caller)) || !act(site, origin)))
			return;
		has_acted = true;
		/* An inlined function's return address is its host's. */
		if (run.flags & SETTING_CALL_SITES && self.whereabouts == IN_PROGRAM)
			event.call_site =
			        address_id_get(site->inlined ? site->entry.address : origin);
		enum caller_proof proof = is_awaited ? tail_call_join(&cursor, frame, tail_caller)
		                                     : find_callers(&cursor, frame, tail_caller);
		event.unproved = proof == CALLER_UNPROVED;
		if (proof == CALLER_UNSETTLED ||
		    !(unlikely(site->keeps_values) ? values_enter(cursor, &event)
		                                   : event_commit(cursor, &event)))
			continue;
		if (unlikely(site->misses_values)) {
			site->misses_values = false;
			event_warn(site->keeps_values ? WARN_ARGUMENTS_GONE : WARN_VALUES_UNSEEN,
			           site->id);
		}
		if (run.flags & SETTING_LEAN)
			watch_entry(cursor_depth(cursor) + 1);
		if (run.flags & SETTING_LEAN && site->function->stays_timed)
			watch_stand_ins(depth + 1, cursor_depth(cursor) - depth);
		if (run.flags & SETTING_LEAN && run.has_roots)
			thread_choose_paths();
		/* A counted call has come this far only for want of a counter. */
		if (unlikely(site->action == ACTION_COUNT))
			stand_ins_close();
		return;
	}
}

static NEVER_INLINE void enter_when_ready(void *function, void *return_address, uintptr_t stack,
                                          void *probe, const void *origin)
{
	if (!thread_ready()) {
		if (!self.recorder && self.whereabouts == IN_PROGRAM)
			thread_lose_call();
		return;
	}
	notice_resume();
	struct site *site = site_get(probe, function);
	if (site && unlikely(switch_is_possible(stack)))
		switches_follow_entry(site, stack, return_address);
	if (site && unlikely(site->keeps_values) && site->function->recipe->result.step_count)
		function = TABLE_KEY(KEY_VALUES);
	if (site)
		enter(site, &(struct frame){stack, function, site, return_address}, origin);
	else
		thread_lose_call();
}

void call_enter(void *function, void *return_address, uintptr_t stack, void *probe)
{
	if (likely(gate.launch) || on_gate_needed())
		enter_when_ready(function, return_address, stack, probe, return_address);
	else if (standing.stage == STAGE_PASSIVE)
		standing.owner->enter(function, return_address, stack, probe);
	else if (standing.stage == STAGE_NEW)
		early_keep(function, probe, true);
	else if (run.flags & SETTING_OFF)
		silence_any(return_address, probe);
}

void call_enter_by_jump(const void *mark, void **return_slot, void *probe)
{
	if (likely(gate.launch) || on_gate_needed())
		enter_when_ready(TABLE_KEY(KEY_STUB), *return_slot, (uintptr_t)return_slot, probe,
		                 mark);
}

/* Closes the frames above one whose function returns. */
static void close_above(uint64_t cursor, uint32_t depth)
{
	uint32_t zone = 0;
	for (uint32_t i = cursor_depth(cursor); i > depth; i--)
		if (self.frames[i].site->kind == SITE_ZONE)
			zone = self.frames[i].site->id;
	if (event_unwind(cursor, depth) && zone)
		event_warn(WARN_ZONE_LEFT_OPEN, zone);
}

static void exit_without_frame(void *function, void *return_address, void *probe, uint32_t depth)
{
	const struct function *known = function_find(function);
	bool may_be_skipped = known ? known->ever_frameless : site_census.has_frameless_calls;
	if (may_be_skipped)
		silence_exit(function, return_address, probe);
	if (!may_be_skipped && (depth || !run.has_roots) && !run.began_late)
		event_warn(WARN_UNMATCHED_EXIT, known ? known->id : 0);
}

/* Whether a hook's exit needs no search for its frame, because its entry usually opens none. */
static bool is_usually_skipped(void *function, uint32_t depth)
{
	if (!site_census.has_frameless_calls || self.frames[depth].function == function)
		return false;
	const struct function *known = function_find(function);
	return known && known->ever_frameless;
}

/* Fails like event_commit(). */
static bool close_innermost(uint64_t cursor, const void *probe, uintptr_t probe_stack)
{
	uint32_t depth = cursor_depth(cursor);
	const struct site *site = self.frames[depth].site;
	struct event event = {.code = EVENT_EXIT, .depth_change = -1};
	if (!(unlikely(site->keeps_values) ? values_exit(cursor, &event, probe, probe_stack)
	                                   : event_commit(cursor, &event)))
		return false;
	if (run.flags & SETTING_LEAN && site->kind != SITE_STAND_IN && !self.idle)
		watch_exit(site->function, depth);
	return true;
}

/* The calls that waited for one end with it, and have its result. */
static void close_waiting(uintptr_t stack, enum departure departure, const void *probe,
                          uintptr_t probe_stack)
{
	for (;;) {
		uint64_t cursor = cursor_now();
		const struct frame *top = &self.frames[cursor_depth(cursor)];
		if (!frame_is_waiting(top) || top->stack != stack)
			return;
		struct function *function = top->site->function;
		if (close_innermost(cursor, probe, probe_stack) && departure != DEPARTS_TO_CALLER)
			cut_note(function, departure == DEPARTS_TO_COUNTED);
	}
}

/* The innermost call has come to its exit probe. Fails like event_commit(). */
static bool leave(uint64_t cursor, const void *probe, uintptr_t probe_stack)
{
	const struct frame *frame = &self.frames[cursor_depth(cursor)];
	struct function *function = frame->site->function;
	uintptr_t stack = frame->stack;
	enum departure departure = tail_call_departure(frame, probe);
	if (departure == DEPARTS_TO_TIMED && tail_call_wait(cursor_depth(cursor)))
		return true;
	if (!close_innermost(cursor, probe, probe_stack))
		return false;
	if (unlikely(departure != DEPARTS_TO_CALLER))
		cut_note(function, departure == DEPARTS_TO_COUNTED);
	if (likely(!frame_is_loose(frame - 1)))
		return true;
	tail_call_part();
	if (departure != DEPARTS_TO_TIMED) {
		close_waiting(stack, departure, probe, probe_stack);
		stand_ins_close();
	}
	return true;
}

static NEVER_INLINE void exit_when_ready(void *function, void *return_address, uintptr_t stack,
                                         void *probe, uintptr_t probe_stack)
{
	if (!thread_ready())
		return;
	notice_resume();
	if (unlikely(switch_is_possible(stack)))
		switches_follow(stack);
	for (;;) {
		uint64_t cursor = cursor_now();
		if (unlikely(self.recorder->may_lack_frames) &&
		    find_callers(&cursor, NULL, NULL) == CALLER_UNSETTLED)
			continue;
		uint32_t depth = cursor_depth(cursor);
		uint32_t closed = is_usually_skipped(function, depth)
		                          ? 0
		                          : frame_at_exit(depth, function, stack);
		if (!closed) {
			exit_without_frame(function, return_address, probe, depth);
			return;
		}
		if (closed != depth)
			close_above(cursor, closed);
		else if (leave(cursor, probe, probe_stack))
			return;
	}
}

void call_exit(void *function, void *return_address, uintptr_t stack, void *probe)
{
	if (likely(gate.launch) || on_gate_needed())
		exit_when_ready(function, return_address, stack, probe, stack);
	else if (standing.stage == STAGE_PASSIVE)
		standing.owner->exit(function, return_address, stack, probe);
	else if (standing.stage == STAGE_NEW)
		early_keep(function, probe, false);
	else if (run.flags & SETTING_OFF)
		silence_any(return_address, probe);
}

#ifdef CPU_HAS_STUBS
/* Other paths come here too. A word or two may have been pushed since the call, but a library call
 * that is still open lies further up. */
void library_return(void *probe, uintptr_t stack)
{
	if (unlikely(!gate.launch) || !self.recorder || !thread_ready())
		return;
	const struct frame *top = &self.frames[cursor_depth(cursor_now())];
	if (top->site && top->site->kind == SITE_DETOUR && top->site->function->is_library &&
	    top->stack - (stack - 2 * sizeof(void *)) <= 4 * sizeof(void *))
		exit_when_ready(TABLE_KEY(KEY_STUB), NULL, top->stack, probe, stack);
	else if (run.flags & SETTING_LEAN)
		silence_exit(TABLE_KEY(KEY_STUB), NULL, probe);
}
#endif
