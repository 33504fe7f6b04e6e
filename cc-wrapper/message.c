#include "message.h"

#include <errno.h>
#include <stdarg.h>

#include "text/safe.h"
#include "util/cleanup.h"
#include "util/memory.h"

static void print(const char *level, const char *format, va_list args)
{
	CLEANUP(free_cleanup) char *text = NULL;
	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	/* One write, so that the lines of a parallel build do not mix. */
	CLEANUP(free_cleanup) char *safe = text_safe(text);
	fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, level, safe);
}

#define PRINT(level, format)                                                                       \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		print(level, format, args);                                                        \
		va_end(args);                                                                      \
	} while (0)

void message_warning(const char *format, ...)
{
	PRINT("warning", format);
}

void message_note(const char *format, ...)
{
	PRINT("note", format);
}

PRINTF_LIKE(1) static void message_error(const char *format, ...)
{
	PRINT("error", format);
}

int message_failure(const struct error *err)
{
	message_error("%s", err->message);
	if (err->hint[0])
		message_note("%s", err->hint);
	return err->usage ? 2 : 1;
}
