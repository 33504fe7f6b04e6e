/* Watches the processes of an attached launch, and those that they start, for a new program. The
 * runtime cannot pass itself on through `exec`, since the program's calls of that do not reach it.
 */
#pragma once
#include "format/launch.h"
#include "trace/observe.h"

struct family_member {
	pid_t pid;
	uint64_t birth;
	ino_t program; /* At the last look; 0 if it was in the launch. */
	bool is_left_alone, was_refused;
};

struct family {
	const struct launch *launch;
	uid_t user;
	ARRAY(struct family_member) members;
};

/* The children that the process has by now are left alone. */
struct family family_found(pid_t pid, const struct launch *launch);
void family_free(struct family *family);

/* Returns false to refuse the program, which is then not offered again. */
typedef bool stray_handler(void *context, const struct family_member *stray);

/* Offers each member that has run a program outside the launch since the last look; a younger one
 * is not worth stopping. `recorded`, which it frees, are known to be inside. Returns whether any
 * member has joined, or may yet. */
bool family_look(struct family *family, tid_list recorded, stray_handler *take_in, void *context);
bool member_is_unchanged(const struct family_member *member);
/* Only then can it write into the profile. */
bool member_has_same_user(const struct family *family, const struct family_member *member);

/* The children that a process forked while it was in the launch. One that has reached no probe
 * since has not listed itself, but has the patches all the same. Free `items`. */
tid_list heirs_list(pid_t parent, const struct launch *launch);
