/* instprof attach: records a process that is already running. */
#include <limits.h>
#include <string.h>

#include "cmd/record.h"
#include "format/settings.h"
#include "text/terminal.h"
#include "util/cleanup.h"

static bool attach_option_at(size_t index, struct option_row *row)
{
	for (size_t i = 0; recording_option_at(i, row); i++) {
		uint64_t flag = run_option_find(row->name, strlen(row->name))->flag;
		bool is_implied = flag && !(flag & ~(uint64_t)(SETTING_LEAN | SETTING_PATCH));
		if (!is_implied && !(flag & (SETTING_LOCKS | SETTING_HEAP)) &&
		    strcmp(row->name, "sample") != 0 && index-- == 0)
			return true;
	}
	return false;
}

static bool run_attach(struct invocation *inv, struct error *err)
{
	char *end = NULL;
	long pid = inv->operand_count == 1 ? strtol(inv->operands[0], &end, 10) : 0;
	if (pid <= 0 || pid > INT_MAX || *end) {
		fail_usage(err, "attach needs the id of one process");
		return fail_hint(err, "for example: instprof attach $(pidof -s redis-server)");
	}
	CLEANUP(recording_flags_free) struct word_list flags = recording_flags(inv);
	struct recording_request request = {
	        .pid = (pid_t)pid, .duration_ns = option_duration(inv, "duration", UINT64_MAX)};
	struct recording *recording;
	if (!recording_destination(inv, &flags, &request, err) ||
	    !recording_start(&request, &recording, &(int){0}, err))
		return false;
	if (isatty(STDERR_FILENO))
		print_note("recording process %ld; Ctrl-C ends it", pid);
	inv->status = recording_conclude(recording, &request);
	return true;
}

const struct command attach_command = {
        .name = "attach",
        .summary = "Record a process that is already running",
        .usage = "[OPTIONS] PID",
        .description =
                "Puts probes into the process as `record --patch` would, or uses those that it was "
                "built with. Records until Ctrl-C, the duration or the process's end, and then "
                "restores its code. What the process forks or executes meanwhile joins the "
                "profile.\n"
                "Needs the permission that a debugger does. x86-64 only.",
        .examples =
                (const struct example[]){
                        {"instprof attach 4711", "Record until Ctrl-C; `instprof top` watches"},
                        {"instprof attach --duration 10s -o busy 4711",
                         "Record ten seconds into the folder busy"},
                        {0},
                },
        .operands = OPERANDS_PROCESS,
        .options =
                (const struct option_row[]){
                        DESTINATION_OPTIONS,
                        {"duration", 0, OPTION_DURATION, "TIME", .help = "Stop after this long"},
                        {0},
                },
        .more_options = attach_option_at,
        .run = run_attach,
};
