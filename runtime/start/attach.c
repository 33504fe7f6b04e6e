/* Answers `instprof attach`: see format/attach.h. A request runs as a signal handler would, with
 * all signals blocked. */
#include "format/attach.h"

#include <string.h>

#include "attach/adopt.h"
#include "attach/release.h"
#include "patch/detours.h"
#include "patch/patch.h"
#include "sample/timer.h"
#include "start/election.h"
#include "start/linkage.h"
#include "start/patching.h"
#include "start/start.h"
#include "system/kernel.h"
#include "thread/ending.h"
#include "thread/shelter.h"
#include "thread/thread.h"

#ifdef CPU_HAS_STUBS
RUNTIME_NOTE(".note.instprof.attach", RUNTIME_NOTE_ATTACH, attach_serve);

/* What the process did before the first request, and goes back to. */
static struct {
	bool is_known, was_off;
	struct path profile;
	char launch[ID_BYTES]; /* Empty unless it recorded itself. */
} earlier;

static void note_earlier(void)
{
	if (earlier.is_known)
		return;
	earlier.is_known = true;
	earlier.was_off = run.flags & SETTING_OFF;
	if (standing.stage < STAGE_LAUNCHED)
		return;
	earlier.profile = run.profile;
	text_copy(earlier.launch, ID_BYTES, run.launch.id);
}

static bool may_release(const struct attach_request *request)
{
	if (run.launch.page && strcmp(run.launch.id, request->launch) == 0)
		return true;
	/* `record` has given the process libraries that hold on to its ids. */
	return !request->only_if_ours && (!(run.flags & SETTING_COLLECTOR) ||
	                                  (run.flags & SETTING_ATTACHED &&
	                                   !launch_has_collector(&run.launch, run.profile.text)));
}

static void release_in_shelter(void *argument)
{
	struct attach_request *request = argument;
	run.flags &= ~(uint64_t)SETTING_OFF;
	recording_release();
	timers_delete_all();
	process_lock();
	request->changes = patch_leave_rest();
	process_unlock();
}

static enum attach_outcome release(struct attach_request *request)
{
	if (!may_release(request)) {
		request->profile = run.profile.text;
		return ATTACH_NOT_OURS;
	}
	note_earlier();
	request->goes_on = *earlier.launch;
	request->is_idle = !run.page_bytes;
	if (request->is_idle)
		return ATTACH_DONE;
	sheltered(release_in_shelter, request);
	size_t count;
	request->mappings = memory_list(&count);
	request->mapping_count = count;
	request->code_start = linkage_code_start();
	request->code_end = linkage_code_end();
	request->state_offset = (char *)&self - (char *)__builtin_thread_pointer();
	request->state_bytes = sizeof(self);
	request->shelter_offset =
	        request->state_offset + offsetof(struct thread_state, whereabouts);
	request->fault = ENOMEM;
	return request->changes ? ATTACH_DONE : ATTACH_FAILED;
}

static bool join(const char *profile, const char *launch)
{
	path_set(&run.profile, profile, NULL);
	if (!launch_open(&run.launch, profile, launch))
		return false;
	run.is_adopting = true;
	process_join_late();
	return on_gate_needed() && own_image.header;
}

static enum attach_outcome restart(struct attach_request *request)
{
	timers_delete_all(); /* Those of threads that were just beginning. */
	image_leave();
	forget_recording();
	request->is_idle = !request->launch && !*earlier.launch;
	if (request->is_idle && earlier.was_off) {
		run.page_bytes = kernel_told(AT_PAGESZ);
		run.flags = SETTING_OFF;
	}
	if (request->is_idle)
		return ATTACH_DONE;

	if (!(request->launch ? join(request->profile, request->launch)
	                      : join(earlier.profile.text, earlier.launch))) {
		request->fault = run.launch.page ? run.launch.page->fault : errno;
		return ATTACH_FAILED;
	}
	/* The calls that `attach` saw are missing from the process's own profile. */
	run.launch.page->was_paused |= !request->launch;
	request->changes = patching_start_late();
	return ATTACH_DONE;
}

static enum attach_outcome adopt(const struct attach_request *request)
{
	adopt_from((struct unwind_registers){request->instruction, request->stack_pointer,
	                                     request->frame_pointer, 0});
	return ATTACH_DONE;
}

static enum attach_outcome end_adoption(void)
{
	if (run.is_adopting)
		timers_start_all();
	run.is_adopting = false;
	return ATTACH_DONE;
}

static enum attach_outcome take_step(struct attach_request *request)
{
	switch ((enum attach_step)request->step) {
	case ATTACH_RELEASE:
		return release(request);
	case ATTACH_RESTART:
		return restart(request);
	case ATTACH_ADOPT:
		return adopt(request);
	case ATTACH_END_ADOPTION:
		return end_adoption();
	}
	return ATTACH_WRONG_VERSION;
}

enum attach_outcome attach_serve(struct attach_request *request) HIDDEN __attribute__((used));

enum attach_outcome attach_serve(struct attach_request *request)
{
	if (request->version != ATTACH_VERSION)
		return ATTACH_WRONG_VERSION;
	if (standing.stage == STAGE_PASSIVE)
		return ATTACH_ASK_ANOTHER_COPY;
	/* The request of a caller that has died may still be running. */
	if (standing.stage == STAGE_NEW || self.whereabouts != IN_PROGRAM ||
	    atomic_exchange(&gate.is_serving, true))
		return ATTACH_TRY_LATER;
	enum attach_outcome outcome = take_step(request);
	gate.is_serving = false;
	return outcome;
}
#endif
