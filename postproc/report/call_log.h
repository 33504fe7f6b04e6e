/* `instprof replay`: prints calls while they are being replayed. */
#pragma once
#include "model/listener.h"
#include "report/view.h"

struct call_log_request {
	FILE *out;
	const char *const *patterns; /* Show only these functions' calls, and those inside them. */
	size_t pattern_count;
	size_t depth, limit; /* SIZE_MAX for no limit. */
	uint64_t min_ns;
	bool json;
};

struct call_log;

/* Borrows the request's pointers. */
struct call_log *call_log_create(const struct call_log_request *request);
void call_log_cleanup(struct call_log **log);

struct replay_listener call_log_listener(struct call_log *log);
/* Ends the output, once the profile has been loaded. */
void call_log_finish(struct call_log *log, const struct profile *profile);
