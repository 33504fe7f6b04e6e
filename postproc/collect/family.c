#include "collect/family.h"

#include <sys/stat.h>

#include "util/cleanup.h"

static tid_list children_list(pid_t parent)
{
	tid_list children = {0}, tids = threads_list(parent);
	CLEANUP(free_cleanup) char *word = NULL;
	size_t room = 0;
	for (size_t i = 0; i < tids.count; i++) {
		CLEANUP(free_cleanup)
		char *path = xasprintf("/proc/%d/task/%d/children", parent, tids.items[i]);
		CLEANUP(file_cleanup) FILE *list = fopen(path, "re");
		while (list && getdelim(&word, &room, ' ', list) > 0)
			*ARRAY_PUSH(children) = (pid_t)strtol(word, NULL, 10);
	}
	free(tids.items);
	return children;
}

tid_list heirs_list(pid_t parent, const struct launch *launch)
{
	tid_list children = children_list(parent), heirs = {0};
	for (size_t i = 0; i < children.count; i++)
		if (process_maps(children.items[i], launch->id))
			*ARRAY_PUSH(heirs) = children.items[i];
	free(children.items);
	return heirs;
}

static uid_t user_of(pid_t pid)
{
	CLEANUP(free_cleanup) char *path = xasprintf("/proc/%d", pid);
	struct stat facts;
	return stat(path, &facts) == 0 ? facts.st_uid : (uid_t)-1;
}

bool member_has_same_user(const struct family *family, const struct family_member *member)
{
	return user_of(member->pid) == family->user;
}

bool member_is_unchanged(const struct family_member *member)
{
	return process_program(member->pid) == member->program;
}

/* Frees the list. */
static void admit(struct family *family, struct id_map *known, tid_list pids)
{
	for (size_t i = 0; i < pids.count; i++)
		if (id_map_intern(known, pids.items[i], family->members.count) ==
		    family->members.count)
			*ARRAY_PUSH(family->members) = (struct family_member){
			        .pid = pids.items[i],
			        .birth = process_fact(pids.items[i], FACT_BIRTH)};
	free(pids.items);
}

struct family family_found(pid_t pid, const struct launch *launch)
{
	struct family family = {.launch = launch, .user = user_of(pid)};
	CLEANUP(id_map_clear) struct id_map known = {0};
	admit(&family, &known, children_list(pid));
	for (size_t i = 0; i < family.members.count; i++)
		family.members.items[i].is_left_alone = true;
	*ARRAY_PUSH(family.members) =
	        (struct family_member){.pid = pid, .birth = process_fact(pid, FACT_BIRTH)};
	return family;
}

void family_free(struct family *family)
{
	free(family->members.items);
}

static void drop_the_dead(struct family *family, struct id_map *known)
{
	size_t kept = 0;
	for (size_t i = 0; i < family->members.count; i++) {
		struct family_member member = family->members.items[i];
		if (member.birth && member.birth == process_fact(member.pid, FACT_BIRTH))
			family->members.items[id_map_intern(known, member.pid, kept++)] = member;
	}
	family->members.count = kept;
}

static bool look_at(const struct family *family, struct family_member *member, bool is_recorded,
                    stray_handler *take_in, void *context)
{
	ino_t before = member->program;
	member->program = is_recorded || process_maps(member->pid, family->launch->id)
	                          ? 0
	                          : process_program(member->pid);
	if (!member->program || member->program != before)
		member->was_refused = false;
	else if (!member->was_refused)
		member->was_refused = !take_in(context, member);
	return member->program && !member->was_refused;
}

bool family_look(struct family *family, tid_list recorded, stray_handler *take_in, void *context)
{
	CLEANUP(id_map_clear) struct id_map known = {0}, inside = {0};
	drop_the_dead(family, &known);
	for (size_t i = 0; i < recorded.count; i++)
		id_map_intern(&inside, recorded.items[i], true);
	admit(family, &known, recorded);
	bool has_news = false;
	for (size_t i = 0; i < family->members.count; i++) {
		pid_t pid = family->members.items[i].pid;
		if (family->members.items[i].is_left_alone)
			continue;
		admit(family, &known, children_list(pid));
		has_news |= look_at(family, &family->members.items[i],
		                    id_map_intern(&inside, pid, false), take_in, context);
	}
	return has_news;
}
