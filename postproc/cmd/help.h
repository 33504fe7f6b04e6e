/* Everything that describes the commands, written from the command table. */
#pragma once
#include "cmd/command.h"

#define INSTPROF_SUMMARY "a function profiler for C and C++, with exact calls and true times"
#define PROFILE_HELP                                                                               \
	"PROFILE is a run's number (3) or a directory (./3). The default is the newest run in "    \
	"instprof.data."

extern const struct example first_steps[];

void help_overview(FILE *out);
void help_command(FILE *out, const struct command *command);

void completion_bash(FILE *out);
void completion_zsh(FILE *out);

/* Man pages, as scdoc source. */
void manual_overview(FILE *out);
void manual_command(FILE *out, const struct command *command);
