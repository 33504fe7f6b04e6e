/* The text of --help. */
#include "cmd/help.h"

#include <string.h>

#include "cmd/options.h"
#include "text/terminal.h"
#include "util/cleanup.h"

#define HELP_WIDTH 80
#define OPTION_COLUMN 26

/* Wraps text, starting at `column` on the current line and at `indent` on later ones. */
static void print_wrapped(FILE *out, const char *text, size_t column, size_t indent)
{
	for (bool line_is_empty = true; *text; text += strspn(text, " ")) {
		if (*text == '\n') {
			fprintf(out, "\n\n%*s", (int)indent, "");
			text += strspn(text, "\n");
			column = indent;
			line_is_empty = true;
			continue;
		}
		size_t length = strcspn(text, " \n");
		if (!line_is_empty && column + 1 + length > HELP_WIDTH) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
			line_is_empty = true;
		}
		column +=
		        (size_t)fprintf(out, "%s%.*s", line_is_empty ? "" : " ", (int)length, text);
		text += length;
		line_is_empty = false;
	}
	putc('\n', out);
}

static void print_heading(FILE *out, const char *heading)
{
	putc('\n', out);
	styled_line(out, STYLE_BOLD, "%s:", heading);
}

static void print_definition(FILE *out, const char *term, const char *meaning, size_t column)
{
	if (strlen(term) + 2 > column)
		fprintf(out, "%s\n%*s", term, (int)column, "");
	else
		fprintf(out, "%-*s", (int)column, term);
	print_wrapped(out, meaning, column, column);
}

static void print_option(FILE *out, const struct option_row *row)
{
	const char *value = option_value_name(row);
	const char letter[] = {'-', row->letter, ',', '\0'};
	CLEANUP(free_cleanup)
	char *term = xasprintf("  %3s --%s%s%s", row->letter ? letter : "", row->name,
	                       value ? " " : "", value ? value : "");
	print_definition(out, term, row->help, OPTION_COLUMN);

	const char *summary;
	const char *choice = option_choice_at(row, 0, &summary);
	if (choice && !summary) {
		CLEANUP(free_cleanup) char *choices = option_choices_joined(row, ", ");
		CLEANUP(free_cleanup) char *list = xasprintf("(%s)", choices);
		print_definition(out, "", list, OPTION_COLUMN);
		return;
	}
	for (size_t i = 0; (choice = option_choice_at(row, i, &summary)); i++) {
		CLEANUP(free_cleanup) char *name = xasprintf("%10s%s", "", choice);
		print_definition(out, name, summary ? summary : "", OPTION_COLUMN);
	}
}

static void print_examples(FILE *out, const struct example *examples)
{
	print_heading(out, "Examples");
	for (const struct example *example = examples; example->line; example++) {
		styled_line(out, STYLE_NAME, "  %s", example->line);
		print_definition(out, "", example->effect, 6);
	}
}

void help_command(FILE *out, const struct command *command)
{
	CLEANUP(free_cleanup)
	char *title = xasprintf("instprof %s: %s", command->name, command->summary);
	print_wrapped(out, title, 0, 2);
	print_heading(out, "Usage");
	fprintf(out, "  instprof %s %s\n", command->name, command->usage);
	if (command->description) {
		putc('\n', out);
		print_wrapped(out, command->description, 0, 0);
	}
	if (command->operands == OPERANDS_PROFILE) {
		putc('\n', out);
		print_wrapped(out, PROFILE_HELP, 0, 0);
	}

	print_heading(out, "Options");
	CLEANUP(option_list_cleanup) struct option_list options = options_of(command);
	for (size_t i = 0; i < options.count; i++)
		print_option(out, &options.items[i]);
	if (command->examples)
		print_examples(out, command->examples);
}

const struct example first_steps[] = {
        {"instprof-cc -O2 prog.c -o prog", "Build with probes (or: make CC=instprof-cc)"},
        {"./prog", "Run as usual, which writes instprof.data/1"},
        {"instprof report", "Read the flat profile and the call graph"},
        {0},
};

void help_overview(FILE *out)
{
	fputs("instprof: " INSTPROF_SUMMARY "\n", out);
	print_heading(out, "Usage");
	fputs("  instprof COMMAND [OPTIONS] [ARGUMENTS]\n"
	      "  instprof help COMMAND\n"
	      "  instprof --version\n",
	      out);
	print_heading(out, "Commands");
	const struct command *command;
	for (size_t i = 0; (command = command_at(i)); i++) {
		CLEANUP(free_cleanup) char *name = xasprintf("  %s", command->name);
		print_definition(out, name, command->summary, 12);
	}
	print_examples(out, first_steps);
}
