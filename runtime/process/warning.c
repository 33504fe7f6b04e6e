#include "process/warning.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "process/run.h"
#include "system/kernel.h"
#include "system/libc.h"

static struct stat original;
PER_RECORDING(original);

void warning_prepare(void)
{
	system_call(SYS_fstat, STDERR_FILENO, &original);
}

static void print(struct path *line)
{
	struct stat now;
	if (system_call(SYS_fstat, STDERR_FILENO, &now) != 0 || now.st_dev != original.st_dev ||
	    now.st_ino != original.st_ino)
		return;
	/* Paths and options are the user's text, and must not steer the terminal. */
	for (unsigned char *c = (unsigned char *)line->text; *c; c++)
		if (*c < ' ' || *c == 0x7f || (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0))
			*c = '?';
	path_add(line, "\n", NULL);
	file_write(STDERR_FILENO, line->text, line->length);
}

static void print_first(const char *what, const char *detail, const char *outcome)
{
	static _Atomic uint32_t warned;
	struct path line;
	/* Its user is not at the program's terminal. */
	if (run.flags & SETTING_ATTACHED ||
	    atomic_exchange(run.launch.page ? &run.launch.page->warned : &warned, true))
		return;
	path_set(&line, "instprof: ", run.profile.text, ": ", what, detail, "; ", outcome, NULL);
	print(&line);
}

/* strerror() may allocate, to translate. */
static const char *describe(int cause, struct path *text)
{
	const char *known = libc()->describe_error ? libc()->describe_error(cause) : NULL;
	if (known)
		return path_set(text, ": ", known, NULL);
	path_set(text, ": error ", NULL);
	return path_add_number(text, cause, 10);
}

void warn_fault(const char *what, int cause)
{
	struct launch_page *page = run.launch.page;
	struct path detail;
	if (page)
		atomic_compare_exchange_strong(&page->fault, &(int32_t){0}, cause);
	print_first(what, describe(cause, &detail),
	            page ? "the profile will be incomplete"
	                 : "nothing is recorded (" OUTPUT_VARIABLE " names another folder)");
	errno = cause;
}

void warn_stopped(void)
{
	/* Spares each later process the question to the kernel. */
	if (run.launch.page->warned)
		return;
	bool is_disk_low = run.launch.page->stopped == LAUNCH_DISK_LOW;
	print_first(is_disk_low ? "the disk is nearly full" : "reached --max-size", "",
	            !(run.flags & SETTING_SUMMARY)
	                    ? "recording stops here (`instprof record --summary` needs little room)"
	            : !run_may_go_on() ? "recording stops here"
	            : is_disk_low      ? "calls are lost until there is room"
	                               : "calls are lost until the summary has caught up");
}

void warn_option(const char *word, const char *problem, unsigned line)
{
	struct path text;
	path_set(&text, "instprof: " OPTIONS_VARIABLE ": ignoring ", word, ": ", NULL);
	if (line) {
		path_add(&text, "line ", NULL);
		path_add_number(&text, line, 10);
		path_add(&text, ": ", NULL);
	}
	path_add(&text, problem, NULL);
	print(&text);
}
