/* The command table, and the steps that surround every command. */
#include "cmd/command.h"

#include <string.h>

#include "cmd/command_list.h"
#include "cmd/help.h"
#include "cmd/options.h"
#include "text/output_file.h"
#include "text/terminal.h"
#include "util/cleanup.h"

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

FOR_EACH_COMMAND(DECLARE)
static const struct command *const commands[] = {FOR_EACH_COMMAND(ADDRESS) NULL};

const struct command *command_at(size_t index)
{
	return index < COUNT_OF(commands) ? commands[index] : NULL;
}

const struct command *command_find(const char *name)
{
	const struct command *command;
	for (size_t i = 0; (command = command_at(i)); i++) {
		if (strcmp(command->name, name) == 0)
			break;
	}
	return command;
}

static bool run(struct invocation *inv, struct error *err)
{
	bool wants_help = option_given(inv, "help");
	bool redirectable = !wants_help && (inv->command->shared & SHARED_OUTPUT);
	CLEANUP(output_file_discard) struct output_file output = {0};
	if (!output_file_open(&output, redirectable ? option_text(inv, "output", NULL) : NULL, err))
		return false;
	inv->out = output.stream;
	if (wants_help)
		help_command(inv->out, inv->command);
	else if (!inv->command->run(inv, err))
		return false;
	if (output_file_commit(&output, err))
		return true;
	inv->status = STATUS_DONE; /* The status chosen for success no longer applies. */
	return false;
}

static int failure_status(const struct invocation *inv, const struct error *err)
{
	enum operand_kind operands = inv->command->operands;
	if (inv->status)
		return inv->status;
	if (operands == OPERANDS_PROGRAM || operands == OPERANDS_SOURCES)
		return STATUS_OWN_FAILURE;
	return err->usage ? STATUS_USAGE : STATUS_FAILED;
}

int command_execute(const struct command *command, char *const *arguments)
{
	CLEANUP(invocation_cleanup) struct invocation inv = {.command = command};
	struct error err = {0};
	bool done = invocation_parse(&inv, arguments, &err) && run(&inv, &err);
	progress_finish();
	pager_finish();
	if (done)
		return inv.status;
	if (err.usage && !*err.hint)
		fail_hint(&err, "see 'instprof %s --help'", command->name);
	print_failure(&err);
	return failure_status(&inv, &err);
}
