/* instprof replay */
#include "cmd/load.h"
#include "report/call_log.h"
#include "util/cleanup.h"

static bool run_replay(struct invocation *inv, struct error *err)
{
	CLEANUP(call_log_cleanup)
	struct call_log *log = call_log_create(&(struct call_log_request){
	        .out = inv->out,
	        .patterns = inv->functions.items,
	        .pattern_count = inv->functions.count,
	        .depth = inv->depth,
	        .limit = command_limit(inv, 0),
	        .min_ns = option_duration(inv, "min-time", 0),
	        .json = inv->json,
	});
	struct replay_listener listener = call_log_listener(log);
	struct load_request request = {.listener = &listener,
	                               .needs_events = true,
	                               .lists_calls = true,
	                               .durations = DURATIONS_OF_ALL,
	                               .streaming = true};
	CLEANUP(profile_cleanup) struct profile *profile = NULL;
	if (!command_load_with(inv, &request, &profile, err) ||
	    !command_require_functions(inv, profile, err))
		return false;
	call_log_finish(log, profile);
	return true;
}

const struct command replay_command = {
        .name = "replay",
        .summary = "List the calls one by one, indented, with durations",
        .usage = "[OPTIONS] [PROFILE]",
        .description = "Threads are listed one after another. A call that has callees to show "
                       "opens with { and "
                       "gives its duration at the closing }. Start times are as the clock read "
                       "them, so they suit "
                       "--from and --to; durations have the probes' cost taken out. With -f only "
                       "the matching "
                       "calls are shown, with everything inside them.",
        .examples =
                (const struct example[]){
                        {"instprof replay --min-time 1ms", "The outline of the run"},
                        {"instprof replay --from 1.5s | head -40",
                         "What happened from that moment on"},
                        {"instprof replay -f handle_request --depth 2",
                         "Each request and its direct callees"},
                        {0},
                },
        .shared = SHARED_SELECTION | SHARED_FUNCTION | SHARED_DEPTH | SHARED_LIMIT | SHARED_JSON |
                  SHARED_OUTPUT,
        .options =
                (const struct option_row[]){
                        {"min-time", 0, OPTION_DURATION, "TIME", .help = "Leave out shorter calls"},
                        WHERE_OPTION,
                        {0},
                },
        .paged = true,
        .run = run_replay,
};
