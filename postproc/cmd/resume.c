/* instprof resume: switches a running program's recording on. */
#include "cmd/command.h"
#include "collect/switch.h"

static bool run_resume(struct invocation *inv, struct error *err)
{
	return switch_recording(inv->operands[0], false, err);
}

const struct command resume_command = {
        .name = "resume",
        .summary = "Switch a running program's recording on",
        .usage = "[PROFILE]",
        .description =
                "Ends a pause. Starting a program with --paused and resuming it later stands in "
                "for attaching to it. The default is the newest run that is still going.",
        .examples =
                (const struct example[]){
                        {"instprof record --paused ./server &", "Start a server without recording"},
                        {"instprof resume; sleep 10; instprof pause", "Record ten seconds of it"},
                        {0},
                },
        .operands = OPERANDS_PROFILE,
        .run = run_resume,
};
