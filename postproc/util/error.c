#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(buffer, format)                                                                \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		vsnprintf(buffer, sizeof(buffer), format, args);                                   \
		va_end(args);                                                                      \
	} while (0)

static bool classify(struct error *err, bool usage)
{
	err->hint[0] = '\0';
	err->usage = usage;
	return false;
}

bool fail(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->message, format);
	return classify(err, false);
}

bool fail_usage(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->message, format);
	return classify(err, true);
}

bool fail_errno(struct error *err, const char *format, ...)
{
	const char *cause = strerror(errno);
	FORMAT_INTO(err->message, format);
	size_t used = strlen(err->message);
	snprintf(err->message + used, sizeof(err->message) - used, ": %s", cause);
	return classify(err, false);
}

bool fail_hint(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->hint, format);
	return false;
}
