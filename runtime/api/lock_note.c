#include "api/lock_note.h"

bool lock_note_write(const struct instprof_services *services, unsigned kind, const uint64_t *words,
                     unsigned count)
{
	/* A pause costs one note a thread, however many locks are used in it. */
	static _Thread_local bool pause_noted __attribute__((tls_model("initial-exec")));
	bool written = services->quick_note(kind, words, count);
	bool paused = !written && services->paused();
	if (paused && !pause_noted)
		services->note(NOTE_LOCK, &(uint64_t){lock_subject(LOCK_PAUSED, 0, 0)}, 1);
	pause_noted = paused;
	return written || (!paused && services->note(kind, words, count));
}
