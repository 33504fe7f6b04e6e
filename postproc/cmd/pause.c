/* instprof pause: switches a running program's recording off. */
#include "cmd/command.h"
#include "collect/switch.h"

static bool run_pause(struct invocation *inv, struct error *err)
{
	return switch_recording(inv->operands[0], true, err);
}

const struct command pause_command = {
        .name = "pause",
        .summary = "Switch a running program's recording off",
        .usage = "[PROFILE]",
        .description = "The program runs on, but its calls are neither counted nor timed until "
                       "`instprof resume`. The default is the newest run that is still going.",
        .examples =
                (const struct example[]){
                        {"instprof pause", "Pause the newest live run"},
                        {"instprof pause 3", "Pause run 3"},
                        {0},
                },
        .operands = OPERANDS_PROFILE,
        .run = run_pause,
};
