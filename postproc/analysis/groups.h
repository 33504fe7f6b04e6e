/* Sums a profile's functions by thread, process, module or file. */
#pragma once
#include "model/profile.h"
#include "util/memory.h"

enum grouping {
	GROUP_BY_THREAD,
	GROUP_BY_PROCESS,
	GROUP_BY_MODULE,
	GROUP_BY_FILE,
	GROUP_BY_RANK, /* Served by rank_study.h. */
};

struct unprobed_member {
	const struct profile_unprobed *code;
	struct profile_totals totals;
};

struct group {
	char *name; /* A module's or a file's path; the caller names the others. Owned. */
	struct profile_totals totals;
	ARRAY(struct profile_thread_function) members;
	/* Only a module has these. Their time is then not in their callers' exclusive time.
	 */
	ARRAY(struct unprobed_member) unprobed;
};

/* A group's index is the id of its thread or process. */
struct groups {
	struct group *items;
	size_t count, capacity;
};

/* Calls and events are known only of probed functions: those of unprobed code are its callers'. */
static inline bool group_is_unprobed(const struct group *group)
{
	return group->unprobed.count && !group->members.count;
}

struct groups make_groups(const struct profile *profile, enum grouping grouping);
void groups_cleanup(struct groups *groups);
