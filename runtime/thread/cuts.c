#include "thread/cuts.h"

#include "catalog/records.h"
#include "process/gate.h"
#include "thread/shelter.h"

struct cut {
	struct function *function;
	enum cut_cause cause;
};

static void record_cut(void *argument)
{
	const struct cut *cut = argument;
	process_lock();
	cut->function->cuts |= cut->cause;
	catalog_add_cut(cut->function->id, cut->cause);
	process_unlock();
}

void cut_note(struct function *function, bool by_counting)
{
	struct cut cut = {function,
	                  by_counting && !function->stays_timed ? CUT_BY_LEAN : CUT_BY_CODE};
	if (!(function->cuts & cut.cause))
		sheltered(record_cut, &cut);
}

uint32_t cut_loose_frames(uint32_t depth)
{
	for (; frame_is_loose(&self.frames[depth]); depth--)
		if (frame_is_waiting(&self.frames[depth]))
			cut_note(self.frames[depth].site->function, true);
	return depth;
}
