#include "count/mute.h"

#include <string.h>

#include "count/shortcuts.h"
#include "count/silence.h"
#include "patch/patch.h"
#include "process/gate.h"
#include "process/image.h"
#include "system/files.h"
#include "thread/recorder.h"
#include "thread/shelter.h"

enum {
	HOT_CALLS = 512,
	/* Longer than a gap. So a thread that has passed a mute takes the general path at its next
	 * event, even if it never noticed the pause. */
	LEAST_PAUSE_NS = 1000000,
	MAX_MUTES = 1 << 16,
};

struct mute {
	struct code_change undo;
	bool is_patched;
	struct function *function;
	enum site_action earlier; /* ACTION_MUTE if an earlier mute was the function's first. */
};

_Atomic bool any_mute;
static struct mute *mutes;
static size_t mute_count;
/* When a probe first noticed this pause. */
static uint64_t paused_since;
PER_RECORDING(any_mute);
PER_RECORDING(mutes);
PER_RECORDING(mute_count);
PER_RECORDING(paused_since);

/* Only a walk of the stack can find its open calls afterwards, and that sees nothing inlined. */
static bool can_be_found(const struct site *site)
{
	return CPU_CAN_WALK && site->code && !site->function->is_library &&
	       !site_is_inlined(site) && !site->function->hosts_inlined && !run.has_roots;
}

static bool patch_in_mute(const struct module *module, const struct call_pair *pair,
                          struct code_change *undo)
{
	struct code_change change;
	if (!shortcut_make_mute(module, pair, &change))
		return false;
	*undo = change;
	memcpy(undo->bytes, change.address, change.size);
	any_mute = true;
	return patch_apply(&change, 1);
}

/* Beside mutes, a function that can have none gives up its frames too. Otherwise each of its calls
 * would walk over theirs. */
static bool should_drop_frames(const struct function *function)
{
	return mutes_exist() && function->action != ACTION_MUTE;
}

static void add_mute(void *argument)
{
	struct call_pair *pair = argument;
	struct function *function = pair->site->function;
	const struct module *module = module_holding(pair->site->entry.address);
	process_lock();
	mutes = mutes ?: memory_map(-1, 0, MAX_MUTES * sizeof(*mutes));
	if (module && mutes && mute_count < MAX_MUTES && run.launch.page->paused) {
		struct mute mute = {.function = function, .earlier = function->action};
		mute.is_patched = !pair->refuses_mute && patch_in_mute(module, pair, &mute.undo);
		pair->refuses_mute = !mute.is_patched;
		if (mute.is_patched || (mute_count && should_drop_frames(function))) {
			function_set_action(function, ACTION_MUTE);
			mutes[mute_count++] = mute;
		}
	}
	process_unlock();
}

void mute_consider(struct site *site, const void *return_address)
{
	struct call_pair *pair =
	        can_be_found(site) && !patch_is_refused() ? pair_get(site, return_address) : NULL;
	if (!pair || ++pair->paused_calls < HOT_CALLS)
		return;
	pair->paused_calls = 0;
	uint64_t now = run_ticks();
	paused_since = paused_since ?: now;
	if (now - paused_since >= ns_to_ticks(LEAST_PAUSE_NS) &&
	    (!pair->refuses_mute || should_drop_frames(site->function)))
		sheltered(add_mute, pair);
}

/* Outside a pause a mute leads on to the probe, so one that stays does no harm. A function whose
 * exit probes stay out cannot be timed. */
static void undo_mutes(uintptr_t gone_start, uintptr_t gone_end)
{
	while (mute_count) {
		const struct mute *mute = &mutes[--mute_count];
		const void *place = mute->is_patched ? original_address(mute->undo.address)
		                                     : mute->function->entry.address;
		if ((uintptr_t)place - gone_start < gone_end - gone_start)
			continue;
		if (mute->is_patched)
			patch_apply(&mute->undo, 1);
		if (mute->earlier != ACTION_MUTE)
			function_set_action(mute->function,
			                    mute->earlier != ACTION_TIME ||
			                                    exits_restore(mute->function)
			                            ? mute->earlier
			                            : ACTION_LOSE);
	}
	for (struct recorder *recorder = recorders_first(); any_mute && recorder;
	     recorder = recorder->next)
		recorder->may_lack_frames = true;
	any_mute = false;
}

static void end_mutes(void *unused)
{
	(void)unused;
	process_lock();
	undo_mutes(0, 0);
	process_unlock();
}

void mutes_end(void)
{
	paused_since = 0;
	if (mutes_exist())
		sheltered(end_mutes, NULL);
}

void mutes_end_for(const struct module *module, bool is_still_mapped)
{
	undo_mutes(module->start, is_still_mapped ? module->start : module->end);
}
