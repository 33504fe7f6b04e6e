#include "lean/lean.h"

#include "lean/verdict.h"
#include "probe/events.h"
#include "probe/sites.h"
#include "process/thread.h"

static bool is_stand_in(const struct frame *frame)
{
	return frame->site->key == SITE_KEY(KEY_FUNCTION);
}

static void count(struct counter *counter, const struct site *site)
{
	if (site->host && site->host != site->function)
		site->host->lean.hides_calls = true;
	counter->probe &= ~COUNTER_TIMED;
	cpu_increment(&counter->calls);
}

/* A timed function's caller may be one that is only counted, and so has no frame. */
static enum lean_entry find_caller(const struct counter *counter, const struct frame *call,
                                   uint64_t cursor)
{
	const struct function *host = counter ? counter_host(counter) : NULL;
	uint32_t depth = cursor_depth(cursor);
	while (depth && self.frames[depth].site->is_zone)
		depth--;
	const struct site *top = depth ? self.frames[depth].site : NULL;
	if (!host)
		return top ? LEAN_UNPROVED : LEAN_TIMED;
	if (top && (top->host == host || top->function == host))
		return host->lean.hides_calls ? LEAN_UNPROVED : LEAN_TIMED;
	if (!counter->caller || !host->lean.ever_counted)
		return LEAN_UNPROVED;

	/* Its stack lies just above the call's return address, so no exit probe matches it. */
	struct frame stand_in = {.stack = call->stack + call->site->measured_reach + 1,
	                         .function = host->stand_in,
	                         .site = host->stand_in};
	uint64_t id = host->id;
	event_commit(cursor, &(struct event){.code = note_code(NOTE_INHERIT, 1),
	                                     .words = &id,
	                                     .depth_change = 1,
	                                     .frames = &stand_in});
	return LEAN_LOOK_AGAIN;
}

enum lean_entry lean_enter(const struct frame *call, uint64_t cursor)
{
	if (!verdicts_count_any() || self.idle || self.whereabouts != IN_PROGRAM)
		return LEAN_TIMED;
	struct function *function = call->site->function;
	struct counter *counter = counter_get(call);
	if (counter && function->lean.timing == TIMING_COUNTED && !verdict_reopen(function)) {
		count(counter, call->site);
		return LEAN_COUNTED;
	}
	if (counter)
		counter->probe |= COUNTER_TIMED;
	return find_caller(counter, call, cursor);
}

void lean_entered(void)
{
	self.recorder->leaf_cursor = self.cursor;
	if (process.has_roots)
		thread_choose_paths();
}

void lean_exited(struct function *function, uint64_t cursor, uint64_t previous_ticks)
{
	if (!self.idle && self.whereabouts == IN_PROGRAM && previous_ticks)
		verdict_observe(function, cursor == self.recorder->leaf_cursor,
		                self.last_ticks - previous_ticks);
	for (;;) {
		cursor = cursor_now();
		uint32_t depth = cursor_depth(cursor);
		if (!depth || !is_stand_in(&self.frames[depth]) || event_unwind(cursor, depth - 1))
			break;
	}
	if (process.has_roots)
		thread_choose_paths();
}

void lean_exit_counted(const void *function, const void *return_address, const void *probe)
{
	/* A hook that was reached by a jump has no call instruction of its own. */
	if (probe == return_address || !verdicts_count_any())
		return;
	struct site *site = site_get(probe, SITE_KEY(KEY_EXIT));
	if (site && site->host && !site->function &&
	    (function == SITE_KEY(KEY_STUB) || function == site->host->address) &&
	    site->host->lean.timing == TIMING_COUNTED)
		verdict_adopt_exit(site);
}
