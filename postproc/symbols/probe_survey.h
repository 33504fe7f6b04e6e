/* Finds which functions of a binary call which kind of probe, by reading its machine code. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "format/probe_symbols.h"
#include "util/error.h"

struct probe_tally {
	size_t functions;
	size_t probed[PROBE_KINDS];
	size_t with_inlined_probes; /* Several entry probes in one body: probed before inlining. */
};

struct probe_source {
	char *path; /* A source file other than a header. */
	struct probe_tally tally;
	bool unprobed_by_choice; /* The wrappers were asked to give it none. */
};

struct probe_survey {
	bool shared_object, relocatable, dynamic;
	bool has_symbols, has_lines;
	bool code_read;               /* False for an unknown processor: the tallies lack probes. */
	bool refers_to[PROBE_KINDS];  /* The hook is among its symbols, defined or not. */
	bool has_runtime;             /* It embeds the runtime or needs libinstprof. */
	bool foreign_hooks;           /* It defines the entry hook itself, without the runtime. */
	bool by_clang;                /* clang compiled some of it. */
	bool unprobed_by_choice;      /* True of some of its objects. */
	char *rules;                  /* The rule text that it carries; may be empty. */
	struct probe_tally tally;     /* Without the runtime's and the C start-up functions. */
	struct probe_source *sources; /* Sorted by path. */
	size_t source_count;
};

/* Both only of the kinds that instprof records. */
size_t probed_functions(const struct probe_tally *tally);
bool survey_refers_to_probes(const struct probe_survey *survey);

bool probe_survey_read(const char *path, struct probe_survey *out, struct error *err);
void probe_survey_free(struct probe_survey *survey);

struct binary;
/* Whether it has the runtime, or names a hook that the runtime defines. Reads no code. */
bool binary_has_probes(const struct binary *binary);
