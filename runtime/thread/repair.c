#include "thread/repair.h"

#include <signal.h>

#include "process/run.h"
#include "system/kernel.h"
#include "system/valgrind.h"
#include "thread/cuts.h"
#include "thread/events.h"

enum {
	/* A return address is looked for this far above the stack pointer. */
	MAX_FRAME_BYTES = 1 << 30,
	/* A frame that aligns its variables differs in size from call to call. */
	REACH_SLACK_BYTES = 256,
};

/* How far above the stack pointer the return address is kept. A stale copy lower down can only
 * make the answer too small, which errs towards leaving frames open. */
static uintptr_t measure_reach(uintptr_t stack, const void *return_address, uintptr_t most)
{
	for (uintptr_t slot = stack; slot - stack < most; slot += sizeof(uintptr_t)) {
		if (slot % run.page_bytes == 0 && !memory_is_readable(slot))
			break;
		if (cpu_is_saved_return(*(const uintptr_t *)slot, return_address))
			return slot - stack;
	}
	return 0;
}

/* In a coroutine, clang passes a return address that is no longer on the stack. For a probe in
 * another function's code the search stops at the nearest open frame, so that it cannot run off the
 * stack. */
static uintptr_t most_reach(uint32_t depth, const struct site *site, uintptr_t stack)
{
	for (; depth && site->in_other_code; depth--)
		if (self.frames[depth].stack - stack < MAX_FRAME_BYTES)
			return self.frames[depth].stack - stack;
	return MAX_FRAME_BYTES;
}

bool frame_is_overwritten(const struct frame *frame)
{
	const struct site *site = frame->site;
	if ((site->kind != SITE_HOOK && !site_is_stub(site)) || site->in_other_code)
		return false;
	if (!memory_is_readable(frame->stack))
		return true;
	valgrind_ask(VALGRIND_MUTE_ERRORS, 1, 0);
	bool is_kept =
	        cpu_is_saved_return(*(const uintptr_t *)frame->stack, frame->return_address) ||
	        (site->kind == SITE_HOOK &&
	         measure_reach(frame->stack, frame->return_address,
	                       site->measured_reach + REACH_SLACK_BYTES));
	valgrind_ask(VALGRIND_MUTE_ERRORS, -1, 0);
	return !is_kept;
}

/* The thread's alternate signal stack, as last seen. */
static THREAD_LOCAL struct {
	uintptr_t start, size;
} signal_stack;

static void ask_kernel(bool believes_none)
{
	stack_t now = {0};
	kernel_call(SYS_sigaltstack, NULL, &now);
	if (now.ss_size || believes_none) {
		signal_stack.start = (uintptr_t)now.ss_sp;
		signal_stack.size = now.ss_size;
	}
}

void signal_stack_ask(void)
{
	ask_kernel(true);
}

void signal_stack_check(void)
{
	ask_kernel(false);
}

bool signal_stack_holds(uintptr_t address)
{
	return address - signal_stack.start < signal_stack.size;
}

/* Whether code whose callees would lie below `position` has left a frame. Addresses on the
 * alternate signal stack say nothing about those on another, except that handlers run on top. */
static bool has_left(const struct frame *frame, uintptr_t position)
{
	bool frame_in_handler = signal_stack_holds(frame->stack);
	if (frame_in_handler != signal_stack_holds(position))
		return frame_in_handler;
	return frame->stack < position;
}

bool is_signal_handler(const void *return_address)
{
	/* A fiber's first function may have any return address. */
	return memory_is_readable((uintptr_t)return_address) &&
	       cpu_is_signal_return(return_address);
}

/* Where an exception last landed among inlined functions. It may have left them or not: gcc then
 * calls their exit probes, but clang does not. */
static THREAD_LOCAL uintptr_t doubted_stack;

/* The frame is closed because a later probe shows that it has been left. */
static void warn_if_doubted(const struct frame *frame)
{
	if (frame->stack != doubted_stack || !frame->site->surely_inlined ||
	    frame->site->function->ever_frameless)
		return;
	doubted_stack = 0;
	event_warn(WARN_INLINED_LEFT_OPEN, frame->site->id);
}

/* The frames of one machine call share its return address. A probe cannot be open twice among
 * them, so meeting this one there means that its earlier call was left. Returns that frame. */
static uint32_t earlier_pass(uint32_t depth, const struct site *site, uintptr_t position)
{
	const void *return_address = self.frames[depth].return_address;
	for (; depth && self.frames[depth].return_address == return_address &&
	       self.frames[depth].stack < position;
	     depth--)
		if (self.frames[depth].site == site)
			return depth;
	return 0;
}

/* One indirect call gives different functions the same return address. */
static bool may_be_inlined_in(const struct site *site, const struct frame *frame)
{
	return !site->code || site->in_other_code || !frame->site->code ||
	       frame->site->code == site->code;
}

static void learn(struct site *site, bool inlined)
{
	site->inlined = inlined;
	if (site->action != ACTION_SKIP && site->action != ACTION_LOSE && !site->keeps_values &&
	    !site->has_own_action)
		site->reach = inlined ? (uintptr_t)-1 : site->measured_reach;
}

void site_measure(struct site *site, uint32_t depth, uintptr_t stack, const void *return_address)
{
	/* The search reads variables that the function has not set yet. */
	valgrind_ask(VALGRIND_MUTE_ERRORS, 1, 0);
	uintptr_t reach = measure_reach(stack, return_address, most_reach(depth, site, stack));
	valgrind_ask(VALGRIND_MUTE_ERRORS, -1, 0);
	site->measured_reach = cpu_frame_reach(site->entry.address, reach);
	site->measured = true;
}

uint32_t depth_at_entry(uint32_t depth, struct site *site, uintptr_t stack,
                        const void *return_address)
{
	const struct frame *frames = self.frames;
	if (site->measured &&
	    (site->inlined ? stack - 1 : stack + site->measured_reach) < frames[depth].stack) {
		if (site->reach == REACH_NEVER)
			learn(site, site->inlined);
		return depth;
	}

	bool is_stub = site_is_stub(site);
	if (!is_stub && (depth || !site->measured))
		site_measure(site, depth, stack, return_address);
	uintptr_t position = stack + site->measured_reach + 1;
	bool inlined = site->inlined && !depth;
	if (depth && frames[depth].stack < position) {
		/* Jumps and catches have been seen as they happened, so this is rare. */
		if (frames[depth].return_address != return_address) {
			signal_stack_check();
			if (is_signal_handler(return_address)) {
				learn(site, false);
				return depth;
			}
		}
		while (depth && !inlined && has_left(&frames[depth], position)) {
			if (is_stub || frames[depth].return_address != return_address ||
			    !may_be_inlined_in(site, &frames[depth])) {
				depth--;
				continue;
			}
			uint32_t earlier = earlier_pass(depth, site, position);
			if (earlier)
				warn_if_doubted(&frames[earlier]);
			inlined = !earlier;
			depth = earlier ? earlier - 1 : depth;
		}
	}
	learn(site, inlined);
	return depth;
}

uint32_t frame_at_exit(uint32_t depth, const void *function, uintptr_t stack)
{
	const struct frame *frames = self.frames;
	if (function != TABLE_KEY(KEY_STUB)) {
		uint32_t found = depth;
		while (found && frames[found].function != function)
			found--;
		for (; found && depth > found; depth--)
			warn_if_doubted(&frames[depth]);
		return found;
	}
	/* A skipped function's exit is common, and must not cost a search of every frame. */
	while (depth && frames[depth].stack != stack) {
		if (frames[depth].stack > stack && site_census.has_frameless_calls)
			return 0;
		depth--;
	}
	return depth;
}

uint32_t depth_at_landing(uint32_t depth, uintptr_t stack, enum landing landing)
{
	for (; depth; depth--) {
		const struct frame *frame = &self.frames[depth];
		bool is_inlined_here = (frame->site->inlined || frame->site->surely_inlined) &&
		                       frame->stack == stack;
		if (!has_left(frame, stack) && !(landing == LANDING_SETJMP && is_inlined_here))
			break;
	}
	return depth;
}

/* The note says since when the runtime has been at work, for replay to take that out. */
static bool unwind_since(uint64_t cursor, uint32_t depth, uint64_t begin_ticks)
{
	struct unwind_note note = {cursor_depth(cursor) - cut_loose_frames(depth), begin_ticks};
	return !note.frames ||
	       event_commit(cursor,
	                    &(struct event){.code = note_code(NOTE_UNWIND, NOTE_WORDS(note)),
	                                    .words = (const uint64_t *)&note,
	                                    .depth_change = -(int32_t)note.frames});
}

void stack_land(uintptr_t stack, enum landing landing)
{
	uint64_t cursor, begin_ticks = run_ticks();
	do
		cursor = cursor_now();
	while (!unwind_since(cursor, depth_at_landing(cursor_depth(cursor), stack, landing),
	                     begin_ticks));
	const struct frame *top = &self.frames[cursor_depth(cursor_now())];
	if (landing == LANDING_CATCH && top != self.frames && top->site->surely_inlined)
		doubted_stack = top->stack;
}
