/* instprof pack: makes a profile readable on another machine. */
#include "collect/pack.h"

#include "cmd/command.h"
#include "text/terminal.h"
#include "text/units.h"
#include "trace/locate.h"
#include "util/cleanup.h"

static bool run_pack(struct invocation *inv, struct error *err)
{
	CLEANUP(free_cleanup) char *profile = NULL;
	struct pack_totals totals;
	if (!trace_locate(inv->operands[0], &profile, err) || !profile_pack(profile, &totals, err))
		return false;
	if (totals.running)
		print_warning("the program is still running; pack again when it has ended");
	if (totals.elsewhere)
		print_warning("left %zu ring file%s to other hosts; run `instprof pack` there too",
		              totals.elsewhere, plural(totals.elsewhere));
	print_note("packed %s; the folder can now be copied to another machine", profile);
	return true;
}

const struct command pack_command = {
        .name = "pack",
        .summary = "Make a profile readable on another machine",
        .usage = "[PROFILE]",
        .description = "Saves the functions' names and copies of the probed binaries in the "
                       "profile, and compresses what ended processes left in their rings. The "
                       "figures do not change.",
        .examples =
                (const struct example[]){
                        {"instprof pack", "Pack the newest run"},
                        {"instprof pack 3 && tar -cf run.tar -C instprof.data 3",
                         "Pack run 3 and make an archive of it"},
                        {0},
                },
        .operands = OPERANDS_PROFILE,
        .run = run_pack,
};
