#include "report/call_command.h"

#include <inttypes.h>

#include "system/clock.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define INDENT "    "
#define NEXT_LINE "        "

struct command_text {
	FILE *out;
	size_t width, column;
};

/* An option stays on one line with its value. `option` is "" for an operand. */
static void put_option(struct command_text *text, const char *option, const char *value)
{
	CLEANUP(free_cleanup) char *word = value ? text_shell_word(value) : xstrdup("");
	CLEANUP(free_cleanup)
	char *both = xasprintf("%s%s%s", option, *option && value ? " " : "", word);
	size_t width = text_width(both);
	if (text->width && text->column + width + text_width("  \\") > text->width) {
		fputs(" \\\n" NEXT_LINE, text->out);
		text->column = text_width(NEXT_LINE);
	} else {
		putc(' ', text->out);
		text->column++;
	}
	fputs(both, text->out);
	text->column += width;
}

static void put_instant(struct command_text *text, const char *option, uint64_t ns)
{
	CLEANUP(free_cleanup)
	char *seconds =
	        xasprintf("%" PRIu64 ".%09" PRIu64 "s", ns / NS_PER_SECOND, ns % NS_PER_SECOND);
	put_option(text, option, seconds);
}

static void put_thread(struct command_text *text, const struct profile *profile,
                       const struct slow_call *slow)
{
	const struct profile_thread *thread = &profile->threads[slow->call.thread];
	const struct profile_process *process = &profile->processes[thread->process];
	/* Ranks on different hosts may have the same ids. */
	if (process->rank >= 0 || slow->changed_thread) {
		CLEANUP(free_cleanup)
		char *name = process->rank >= 0 ? xasprintf("rank:%d", process->rank)
		                                : xasprintf("%d", process->pid);
		put_option(text, "--process", name);
	}
	/* A summary may have added the thread to others, and lost its id. */
	if (thread->tid && !slow->changed_thread) {
		CLEANUP(free_cleanup) char *tid = xasprintf("%d", thread->tid);
		put_option(text, "--thread", tid);
	}
}

char *call_command(const struct view *view, struct profile_patterns hidden,
                   const struct slow_call *slow, enum call_view target, size_t width)
{
	static const char *const commands[] = {[CALL_IN_TREE] = "tree",
	                                       [CALL_IN_REPORT] = "report",
	                                       [CALL_IN_TIMELINE] = "export -o call.pftrace"};
	const struct profile *profile = view->profile;
	struct text_builder builder;
	struct command_text text = {.out = text_builder_open(&builder), .width = width};
	text.column = fprintf(text.out, "%sinstprof %s", width ? INDENT : "", commands[target]);
	/* A report's -f would leave out what the callees' libraries did. */
	if (target != CALL_IN_REPORT)
		put_option(&text, "-f", view->labels.of[slow->call.function]);
	put_thread(&text, profile, slow);
	/* Instants are wall-clock, so the corrected duration would stop short. A window leaves out
	 * its own end. */
	put_instant(&text, "--from", slow->call.start_ns);
	put_instant(&text, "--to", slow->call.end_ns + 1);
	for (size_t i = 0; i < hidden.count; i++)
		put_option(&text, "--hide", hidden.items[i]);
	if (profile->raw)
		put_option(&text, "--raw", NULL);
	if (view->cpu_time && target != CALL_IN_TIMELINE)
		put_option(&text, "--time", "cpu");
	if (view_sort_counter(view) && target != CALL_IN_TIMELINE)
		put_option(&text, "--sort", view_sort_counter(view)->name);
	CLEANUP(free_cleanup)
	char *path = xasprintf("%s%s", *profile->path == '-' ? "./" : "", profile->path);
	put_option(&text, "", path);
	return text_builder_finish(&builder);
}
