/* The wrapper's own lines on standard error, in the form that compilers give theirs. */
#pragma once
#include "util/error.h"

void message_warning(const char *format, ...) PRINTF_LIKE(1);
void message_note(const char *format, ...) PRINTF_LIKE(1);
/* Prints the failure and returns the exit status for it. */
int message_failure(const struct error *err);
