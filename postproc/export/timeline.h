/* The profile as the formats see it that list every call: nested slices, thread after thread.
 * Memory follows the depth of the calls, not their number. */
#pragma once
#include "export/exporter.h"
#include "model/values.h"

struct timeline_thread {
	uint32_t id;
	int pid, tid; /* Made unique in the profile. */
	const char *name, *process_name;
};

struct timeline_sink {
	void *context;
	/* Called before a thread's first slice, and again at its end if it was renamed. */
	void (*thread)(void *context, const struct timeline_thread *thread);
	void (*begin)(void *context, uint32_t function, const char *name, uint64_t time_ns);
	void (*end)(void *context, const struct profile *profile, const struct replay_call *call);
};

/* Loads the profile and counts the slices, to warn if there are more than the viewer can take. */
bool timeline_prepare(struct export_request *request, uint64_t viewer_slices, struct error *err);
/* Then replays it into the sink. */
bool timeline_write(struct export_request *request, const struct timeline_sink *sink,
                    struct error *err);
