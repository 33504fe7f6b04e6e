/* Drains the rings of a launch's processes on a thread of its own, and seals the images of those
 * that end. The processes never wait for it, so it may lag, stop or die at any point. */
#pragma once
#include <sys/types.h>

#include "collect/namer.h"
#include "format/launch.h"

struct collector;

struct collector_totals {
	size_t images, still_running;
	uint64_t calls; /* Recorded or lost, without those that --lean only counted. */
	int fault;      /* The errno of the first image that could not be sealed, or 0. */
};

/* Borrows everything. `launch_fd` reads the launch's file; `program` is our child. */
struct collector *collector_start(const char *profile, const struct launch *launch, int launch_fd,
                                  pid_t program, struct namer *namer);

/* Records how the program ended, seals what is dead, and frees the collector. */
struct collector_totals collector_finish(struct collector *collector, int wait_status);
