/* A recorded process that is not our child: attaches to it, waits, and lets go of it and of all
 * that it has started. */
#pragma once
#include <signal.h>

#include "attach/attachment.h"
#include "collect/family.h"
#include "collect/launch_list.h"

/* Zero is none. */
struct guest {
	pid_t pid;
	struct attachment *attachment;
	struct family family;
	sigset_t given_mask;
};

/* From here to guest_release(), signals wait for guest_wait() instead of ending us. Call it before
 * opening files or starting threads, since it returns in a new process: see survivor.h. */
bool guest_open(struct guest *guest, pid_t pid, struct error *err);
/* The slow work, while the process runs undisturbed. Samples would pile up meanwhile. */
void guest_plan(const struct guest *guest, const char *profile, const struct launch *launch);
bool guest_attach(struct guest *guest, const char *profile, const struct launch *launch,
                  struct error *err);
/* Until a signal, the duration's end, or that of all the launch's processes. Then detaches, and
 * returns false, after a warning, if it could not. */
bool guest_wait(struct guest *guest, const char *profile, struct launch_list list,
                uint64_t duration_ns);
void guest_release(struct guest *guest);
