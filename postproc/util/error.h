/* A failure's cause, carried up to the command that prints it. */
#pragma once
#include <stdbool.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct error {
	char message[1024];
	char hint[512]; /* The next step, or empty. */
	bool usage;     /* The command line is at fault. */
};

/* These fill err and return false, so that a caller can `return fail(...)`. */
bool fail(struct error *err, const char *format, ...) PRINTF_LIKE(2);
bool fail_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Appends the text of errno. */
bool fail_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Adds the next step to a failure that is already in err. */
bool fail_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2);
