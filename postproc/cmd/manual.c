/* The man pages of instprof and its commands, as scdoc source. */
#include <string.h>

#include "cmd/help.h"
#include "cmd/options.h"
#include "util/cleanup.h"

/* Text with scdoc's markup disarmed; "\n" starts a paragraph. */
static void put_plain(FILE *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		bool starts_line = at == text || at[-1] == '\n';
		if (*at == '\n') {
			fputs(starts_line ? "" : "\n\n", out);
			continue;
		}
		if (strchr("\\*_+", *at) || (starts_line && strchr("#-[]|:;`", *at)))
			putc('\\', out);
		putc(*at, out);
	}
}

static void put_paragraph(FILE *out, const char *indent, const char *text)
{
	fputs(indent, out);
	put_plain(out, text);
	fputs("\n\n", out);
}

static void put_option(FILE *out, const struct option_row *row)
{
	if (row->letter)
		fprintf(out, "*-%c*, ", row->letter);
	fprintf(out, "*--%s*", row->name);
	if (option_value_name(row)) {
		fputs(" _", out);
		put_plain(out, option_value_name(row));
		putc('_', out);
	}
	putc('\n', out);
	put_paragraph(out, "\t", row->help);

	const char *choice;
	const char *summary;
	size_t count = 0;
	for (; (choice = option_choice_at(row, count, &summary)); count++) {
		fprintf(out, "\t- *%s*%s", choice, summary ? ": " : "");
		put_plain(out, summary ? summary : "");
		putc('\n', out);
	}
	if (count)
		putc('\n', out);
}

static void put_examples(FILE *out, const struct example *examples)
{
	fputs("# EXAMPLES\n\n", out);
	for (const struct example *example = examples; example->line; example++) {
		putc('*', out);
		put_plain(out, example->line);
		fputs("*\n", out);
		put_paragraph(out, "\t", example->effect);
	}
}

void manual_command(FILE *out, const struct command *command)
{
	fprintf(out, "instprof-%s(1)\n\n# NAME\n\ninstprof-%s - ", command->name, command->name);
	put_paragraph(out, "", command->summary);
	fprintf(out, "# SYNOPSIS\n\n*instprof %s* ", command->name);
	put_paragraph(out, "", command->usage);
	fputs("# DESCRIPTION\n\n", out);
	put_paragraph(out, "", command->description ? command->description : command->summary);
	if (command->operands == OPERANDS_PROFILE)
		put_paragraph(out, "", PROFILE_HELP);

	fputs("# OPTIONS\n\n", out);
	CLEANUP(option_list_cleanup) struct option_list options = options_of(command);
	for (size_t i = 0; i < options.count; i++)
		put_option(out, &options.items[i]);
	if (command->examples)
		put_examples(out, command->examples);
	fputs("# SEE ALSO\n\n*instprof*(1), *instprof-cc*(1)\n", out);
}

static void put_definitions(FILE *out, const char *heading, const char *const (*rows)[2],
                            size_t count)
{
	fprintf(out, "# %s\n\n", heading);
	for (size_t i = 0; i < count; i++) {
		putc('*', out);
		put_plain(out, rows[i][0]);
		fputs("*\n", out);
		put_paragraph(out, "\t", rows[i][1]);
	}
}

void manual_overview(FILE *out)
{
	static const char *const variables[][2] = {
	        {"INSTPROF_OUTPUT", "The directory that a program records into, instead of the "
	                            "next run in instprof.data."},
	        {"INSTPROF_OPTIONS",
	         "Options of record for a program that is run directly. --off records nothing."},
	        {"INSTPROF_PAGER, PAGER",
	         "The pager for output to a terminal. The default is less; empty means none."},
	        {"NO_COLOR", "Turns colour off."},
	};
	static const char *const statuses[][2] = {
	        {"0", "Done."},
	        {"1", "Failed."},
	        {"2", "Wrong usage."},
	        {"3", "diff found a regression past its threshold."},
	        {"125, 126, 127", "record or run failed, could not start the program, or could not "
	                          "find it. Otherwise they exit with the program's status."},
	};
	fputs("instprof(1)\n\n# NAME\n\ninstprof - " INSTPROF_SUMMARY "\n\n"
	      "# SYNOPSIS\n\n*instprof* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]\n\n# DESCRIPTION\n\n",
	      out);
	put_paragraph(
	        out, "",
	        "A program built with instprof-cc or instprof-c++ writes a profile whenever it "
	        "runs, as the next numbered directory in instprof.data. The commands record "
	        "and read such profiles. An option means the same under every command, and "
	        "none may be abbreviated.\n" PROFILE_HELP);
	fputs("# COMMANDS\n\n", out);
	const struct command *command;
	for (size_t i = 0; (command = command_at(i)); i++) {
		fprintf(out, "*instprof-%s*(1)\n", command->name);
		put_paragraph(out, "\t", command->summary);
	}
	put_definitions(out, "ENVIRONMENT", variables, COUNT_OF(variables));
	put_definitions(out, "EXIT STATUS", statuses, COUNT_OF(statuses));
	put_examples(out, first_steps);
	fputs("# SEE ALSO\n\n*instprof-cc*(1), *gprof*(1)\n", out);
}
