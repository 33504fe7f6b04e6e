/* A command's full list of options, and the parser that reads a command line by it. */
#pragma once
#include "cmd/command.h"

struct option_list {
	struct option_row *items;
	size_t count, capacity;
};

/* Its own options, then the shared ones, then --help. */
struct option_list options_of(const struct command *command);
void option_list_cleanup(struct option_list *list);

/* NULL past the last choice. `summary` may be NULL. */
const char *option_choice_at(const struct option_row *row, size_t index, const char **summary);
/* The caller frees the result. */
char *option_choices_joined(const struct option_row *row, const char *separator);
/* What the option's value is called in help, or NULL for a flag. */
const char *option_value_name(const struct option_row *row);

/* Fills an invocation in which only `command` is set. It borrows the arguments. */
bool invocation_parse(struct invocation *inv, char *const *arguments, struct error *err);
void invocation_cleanup(struct invocation *inv);
