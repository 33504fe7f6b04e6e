#include "trace/observe.h"

#include <stdio.h>
#include <string.h>

#include "system/files.h"
#include "util/cleanup.h"

enum {
	STATE_FIELD = 3
};

static long read_task_file(int pid, uint32_t tid, const char *name, char *text, size_t capacity)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%u/%s", pid, tid, name);
	return file_read_start(path, text, capacity);
}

bool observe_thread(int pid, uint32_t tid, enum clock_kind clock, struct observation *out)
{
	char text[80];
	*out = (struct observation){.ticks = clock_ticks(clock)};
	if (read_task_file(pid, tid, "schedstat", text, sizeof(text)) > 0)
		out->cpu_ns = strtoull(text, NULL, 10);
	long length = read_task_file(pid, tid, "comm", text, sizeof(out->name) + 1);
	if (length > 0)
		memcpy(out->name, text, length - 1); /* Without the newline. */
	return out->cpu_ns;
}

/* Of a `stat` file, from the third on. The second is the name, which may hold anything. */
static const char *stat_field(const char *text, unsigned number)
{
	const char *field = strrchr(text, ')');
	for (unsigned at = 2; at < number && field; at++)
		field = strchr(field + 1, ' ');
	return field ? field + 1 : "";
}

bool thread_is_runnable(int pid, uint32_t tid)
{
	char text[64];
	return read_task_file(pid, tid, "stat", text, sizeof(text)) > 0 &&
	       *stat_field(text, STATE_FIELD) == 'R';
}

bool process_maps(pid_t pid, const char *name)
{
	CLEANUP(free_cleanup) char *path = xasprintf("/proc/%d/maps", pid);
	CLEANUP(free_cleanup) char *line = NULL;
	FILE *maps = fopen(path, "re");
	bool found = false;
	for (size_t room = 0; maps && !found && getline(&line, &room, maps) > 0;)
		found = strstr(line, name);
	if (maps)
		fclose(maps);
	return found;
}

ino_t process_program(pid_t pid)
{
	CLEANUP(free_cleanup) char *path = xasprintf("/proc/%d/exe", pid);
	struct stat facts;
	return stat(path, &facts) == 0 ? facts.st_ino : 0;
}

uint64_t process_fact(pid_t pid, enum process_fact fact)
{
	CLEANUP(free_cleanup) char *path = xasprintf("/proc/%d/stat", pid);
	char text[1024];
	return file_read_start(path, text, sizeof(text)) > 0
	               ? strtoull(stat_field(text, fact), NULL, 10)
	               : 0;
}

void observe_image(struct trace_image *image)
{
	/* The pid of a process in a container names another here, or none. */
	image->pid_verified = image->pid_verified || process_maps(image->process.pid, image->id);
	for (size_t i = 0; image->pid_verified && i < image->lanes.count; i++) {
		struct trace_lane *lane = &image->lanes.items[i];
		struct observation seen;
		if (!observe_thread(image->process.pid, lane->tid, image->process.clock, &seen))
			continue;
		lane->observed_cpu_ns = seen.cpu_ns;
		lane->observed_ticks = seen.ticks;
		memcpy(lane->observed_name, seen.name, sizeof(seen.name));
	}
}

tid_list threads_list(pid_t pid)
{
	CLEANUP(free_cleanup) char *path = xasprintf("/proc/%d/task", pid);
	CLEANUP(dir_cleanup) DIR *folder = opendir(path);
	tid_list tids = {0};
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (*entry->d_name != '.')
			*ARRAY_PUSH(tids) = (pid_t)strtol(entry->d_name, NULL, 10);
	return tids;
}
