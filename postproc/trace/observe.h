/* Looks at a living thread from outside, through /proc. A thread that is blocked writes nothing,
 * and neither does one that is deep in a long call. */
#pragma once
#include <sys/types.h>

#include "system/clock.h"
#include "trace/image.h"
#include "util/memory.h"

struct observation {
	uint64_t ticks, cpu_ns;
	char name[16]; /* Padded with null bytes. */
};

bool observe_thread(int pid, uint32_t tid, enum clock_kind clock, struct observation *out);

/* Whether it runs, or waits only for a processor. */
bool thread_is_runnable(int pid, uint32_t tid);

/* Brings the observations in the lanes of a process that runs on this host up to date. */
void observe_image(struct trace_image *image);

/* Whether it has mapped a file whose path holds that name. */
bool process_maps(pid_t pid, const char *name);
/* Its executable's inode; 0 if it has ended, or we may not look into it. */
ino_t process_program(pid_t pid);

/* Fields of /proc/PID/stat. */
enum process_fact {
	FACT_PARENT = 4,
	FACT_BIRTH = 22, /* Tells a process from a later one with its id. */
};

/* 0 if the process is gone. */
uint64_t process_fact(pid_t pid, enum process_fact fact);

typedef ARRAY(pid_t) tid_list;

/* Empty if the process is gone. Free `items`. */
tid_list threads_list(pid_t pid);
