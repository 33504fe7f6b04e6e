/* The instprof program: picks the command. */
#include <string.h>

#include "cmd/command.h"
#include "cmd/help.h"
#include "text/output_file.h"
#include "text/safe.h"
#include "text/terminal.h"

static bool find_command(const char *name, const struct command **command, struct error *err)
{
	*command = command_find(name);
	if (*command)
		return true;
	struct suggestion suggestion = {.word = name + strspn(name, "-")};
	for (size_t i = 0; command_at(i); i++)
		suggestion_consider(&suggestion, command_at(i)->name);
	suggestion_consider(&suggestion, "help");
	suggestion_consider(&suggestion, "version");
	fail_usage(err, "'%s' is not a command", name);
	if (suggestion.best)
		return fail_hint(err, "did you mean 'instprof %s'?", suggestion.best);
	return fail_hint(err, "'instprof --help' lists the commands");
}

/* Describes the named command, or all of them when there is no name. */
static bool describe(const char *name, void (*all)(FILE *),
                     void (*one)(FILE *, const struct command *), struct error *err)
{
	const struct command *command = NULL;
	if (name && !find_command(name, &command, err))
		return false;
	if (command)
		one(stdout, command);
	else
		all(stdout);
	return true;
}

/* For packaging: `instprof generate bash|zsh|man [COMMAND]`. */
static bool generate(char **arguments, struct error *err)
{
	const char *kind = arguments[0] ? arguments[0] : "";
	if (strcmp(kind, "man") == 0)
		return describe(arguments[1], manual_overview, manual_command, err);
	if (strcmp(kind, "bash") == 0)
		completion_bash(stdout);
	else if (strcmp(kind, "zsh") == 0)
		completion_zsh(stdout);
	else
		return fail_usage(err, "generate takes bash, zsh or man [COMMAND]");
	return true;
}

static bool is_word(const char *argument, const char *word)
{
	return strcmp(strncmp(argument, "--", 2) == 0 ? argument + 2 : argument, word) == 0;
}

/* The words that are not rows of the command table. */
static bool run_builtin(char **arguments, struct error *err)
{
	if (is_word(arguments[0], "help") || strcmp(arguments[0], "-h") == 0)
		return describe(arguments[1], help_overview, help_command, err);
	if (strcmp(arguments[0], "generate") == 0)
		return generate(arguments + 1, err);
	if (is_word(arguments[0], "version")) {
		puts("instprof " INSTPROF_VERSION);
		return true;
	}
	const struct command *command;
	return find_command(arguments[0], &command, err);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		help_overview(stderr);
		return STATUS_USAGE;
	}
	const struct command *command = command_find(argv[1]);
	if (command)
		return command_execute(command, argv + 2);

	struct error err = {0};
	struct output_file output = {.stream = stdout};
	if (run_builtin(argv + 1, &err) && output_file_commit(&output, &err))
		return STATUS_DONE;
	print_failure(&err);
	return err.usage ? STATUS_USAGE : STATUS_FAILED;
}
