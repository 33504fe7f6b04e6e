/* Which threads and processes the options ask for. */
#pragma once
#include "model/tally.h"
#include "trace/image.h"

struct thread_selection {
	const char *option; /* NULL selects every thread. */
	/* A name can change after the thread begins, so an earlier replay may have settled it. */
	bool settled;
	struct id_map keys; /* By thread_key(). */
};

/* Whether the option needs names, and not only tids. */
bool selection_needs_names(const char *option);
bool selection_has_thread(const struct thread_selection *selection,
                          const struct tally_thread *thread);
/* A NULL option selects every process. */
bool selection_has_process(const char *option, const struct trace_image *image);
