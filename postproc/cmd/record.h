/* The flags of `record`, for the other commands that record. */
#pragma once
#include "cmd/command.h"

/* For struct command's more_options. */
bool recording_option_at(size_t index, struct option_row *row);

/* Those that were given, in order, as struct recording_request takes them. */
struct word_list recording_flags(const struct invocation *inv);
void recording_flags_free(struct word_list *flags);
