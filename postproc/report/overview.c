#include "report/overview.h"

#include <errno.h>
#include <string.h>

#include "analysis/activity.h"
#include "analysis/rebuilt.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define COMMAND_WIDTH 60
#define ENDINGS_SHOWN 4
#define STACKS_SHOWN 8
#define FRAMES_SHOWN 12

char *process_command_text(const struct profile_process *process)
{
	CLEANUP(free_cleanup)
	char *command =
	        text_shell_command((const char *const *)process->command, process->command_count);
	return text_fit(command, COMMAND_WIDTH);
}

char *process_title(const struct profile_process *process)
{
	if (process->count > 1)
		return xasprintf("(%s ended)", format_count(process->count).text);
	if (process->rank >= 0)
		return xasprintf("%d (rank %d)", process->pid, process->rank);
	return xasprintf("%d", process->pid);
}

static void print_totals(const struct view *view)
{
	const struct profile *profile = view->profile;
	FILE *out = view->out;
	fprintf(out, "%s%s in %s call%s", format_duration(view_total_ns(view)).text,
	        view->cpu_time ? " of CPU time" : "", format_count(profile->totals.calls).text,
	        plural(profile->totals.calls));
	uint64_t threads = 0;
	for (size_t i = 0; i < profile->thread_count; i++)
		threads += profile->threads[i].count;
	if (threads > 1)
		fprintf(out, ", summed over %s threads", format_count(threads).text);
	uint64_t processes = 0;
	for (size_t i = 0; i < profile->process_count; i++)
		processes += profile->processes[i].count;
	if (processes > 1)
		fprintf(out, " of %s processes", format_count(processes).text);
	if (profile->launch_count > 1)
		fprintf(out, " from %zu launches", profile->launch_count);
	putc('\n', out);
}

/* Idle threads, waiting and preemption, each where it is a noticeable part of the elapsed time. */
static void print_off_cpu(const struct view *view)
{
	const struct profile_totals *totals = &view->profile->totals;
	CLEANUP(activity_cleanup) struct activity activity = activity_of(view->profile);
	CLEANUP(free_cleanup)
	char *idle = xasprintf("in %s idle thread%s", format_count(activity.idle_count).text,
	                       plural(activity.idle_count));
	const struct {
		uint64_t ns;
		const char *what;
	} parts[] = {{activity.waiting_ns, "waiting"},
	             {activity.idle_ns, idle},
	             {totals->exclusive[METRIC_PREEMPTED], "preempted"}};
	uint64_t whole_ns = totals->exclusive[METRIC_TIME];
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t i = 0, shown = 0; i < COUNT_OF(parts); i++) {
		if (parts[i].ns > whole_ns / OFF_CPU_MATTERS / COUNT_OF(parts))
			fprintf(out, "%s%s %s", shown++ ? ", " : "",
			        (view->cpu_time ? format_duration(parts[i].ns)
			                        : format_share(parts[i].ns, whole_ns))
			                .text,
			        parts[i].what);
	}
	CLEANUP(free_cleanup) char *list = text_builder_finish(&builder);
	if (totals->exclusive[METRIC_OFF_CPU] <= whole_ns / OFF_CPU_MATTERS)
		return;
	if (view->cpu_time)
		styled_paragraph(view->out, STYLE_PLAIN, "Left out: %s (--time wall adds it)",
		                 list);
	else
		styled_paragraph(view->out, STYLE_PLAIN,
		                 "%s of that was off the CPU: %s (--time cpu drops it)",
		                 format_share(totals->exclusive[METRIC_OFF_CPU], whole_ns).text,
		                 list);
}

char *sampling_text(const struct profile *profile)
{
	const struct profile_sampling *sampling = &profile->sampling;
	return xasprintf("%s sample%s by %s", format_count(sampling->samples).text,
	                 plural(sampling->samples),
	                 sampling->sampler == SAMPLER_PERF ? "perf" : "a timer");
}

static void print_sampling(const struct view *view, size_t counted_functions)
{
	CLEANUP(free_cleanup) char *samples = sampling_text(view->profile);
	if (counted_functions)
		styled_paragraph(
		        view->out, STYLE_PLAIN, "Times for %s counted function%s come from %s",
		        format_count(counted_functions).text, plural(counted_functions), samples);
	else
		styled_paragraph(view->out, STYLE_PLAIN, "With %s", samples);
	const char *advice = view->profile->sampling.hint;
	if (advice)
		styled_paragraph(view->out, STYLE_DIM, "%s", advice);
}

static void print_lean_summary(const struct view *view)
{
	uint64_t calls = 0;
	size_t functions = 0;
	for (size_t i = 0; i < view->profile->function_count; i++) {
		calls += view->profile->functions[i].untimed_calls;
		functions += view->profile->functions[i].untimed_calls > 0;
	}
	if (profile_has_samples(view->profile))
		print_sampling(view, functions);
	else if (functions)
		fprintf(view->out, "%s calls to %s tiny function%s were only counted (--lean)\n",
		        format_count(calls).text, format_count(functions).text, plural(functions));
}

static void print_title(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(free_cleanup)
	char *command =
	        profile->process_count ? process_command_text(profile->processes) : xstrdup("");
	styled_line(view->out, STYLE_BOLD, "%s: %s", profile->path, command);
	fprintf(view->out, "Recorded %s, for %s\n", format_date(profile->start_unix_ns).text,
	        format_duration(profile->duration_ns).text);
}

static void print_caveats(const struct view *view)
{
	const struct profile *profile = view->profile;
	FILE *out = view->out;
	const struct profile_module *rebuilt = rebuilt_module(profile);
	if (rebuilt)
		styled_paragraph(out, STYLE_WARN,
		                 "%s has been rebuilt since: these are the old build's figures",
		                 rebuilt->name);
	if (profile->running)
		styled_line(out, STYLE_WARN, "Still running: these are the figures so far");
	if (!profile->complete && profile->lost_calls)
		styled_line(out, STYLE_BAD, "Incomplete: at least %s call%s missing",
		            format_count(profile->lost_calls).text,
		            profile->lost_calls == 1 ? " is" : "s are");
	else if (!profile->complete)
		styled_line(out, STYLE_BAD, "Incomplete: calls are missing");
}

void print_origin(const struct view *view)
{
	putc('\n', view->out);
	print_title(view);
	print_caveats(view);
}

void print_header(const struct view *view)
{
	const struct profile *profile = view->profile;
	print_title(view);
	print_totals(view);
	print_off_cpu(view);
	fprintf(view->out, "Estimated slowdown from probes: %.2fx, %s\n", profile->slowdown,
	        profile->raw ? "left in these times (--raw)" : "taken out of these times");
	print_lean_summary(view);
	view_print_common_marks(view);
	print_caveats(view);
	putc('\n', view->out);
}

/* Innermost first, as a debugger shows them. */
static void print_open_frames(const struct view *view, uint32_t node)
{
	const struct profile *profile = view->profile;
	size_t rows = view->limit > FRAMES_SHOWN * 2 ? view->limit : FRAMES_SHOWN;
	for (; node != PROFILE_ROOT && rows; rows--) {
		uint32_t id = profile->nodes[node].function;
		uint64_t repeats = 0;
		for (; node != PROFILE_ROOT && profile->nodes[node].function == id; repeats++)
			node = profile->nodes[node].parent;
		const struct profile_function *function = &profile->functions[id];
		text_printf(view->out, "    %s", view->labels.of[id]);
		if (repeats > 1)
			fprintf(view->out, " (x%s)", format_count(repeats).text);
		if (function->file)
			styled_printf(view->out, STYLE_DIM, "  %s:%u", basename(function->file),
			              function->line);
		putc('\n', view->out);
	}
	if (node != PROFILE_ROOT)
		styled_line(view->out, STYLE_DIM, "    ... %s more (--limit 0 shows all)",
		            format_count(profile->nodes[node].depth).text);
}

static bool has_open_frames(const struct profile_thread *thread)
{
	return thread->open_node != PROFILE_ROOT && thread->open_node != PROFILE_NONE;
}

static void print_ending(const struct view *view, uint32_t id)
{
	const struct profile *profile = view->profile;
	const struct profile_process *process = &profile->processes[id];
	CLEANUP(free_cleanup) char *title = process_title(process);
	CLEANUP(free_cleanup) char *end = process_end_text(process);
	enum style style = process->end == PROCESS_SIGNALED     ? STYLE_BAD
	                   : process->end == PROCESS_END_UNSEEN ? STYLE_PLAIN
	                                                        : STYLE_WARN;
	styled_line(view->out, style, "Process %s %s", title, end);
	size_t shown = view->limit == SIZE_MAX ? SIZE_MAX : STACKS_SHOWN;
	size_t stacks = 0;
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct profile_thread *thread = &profile->threads[i];
		if (thread->process != id || !has_open_frames(thread) || stacks++ >= shown)
			continue;
		text_line(view->out,
		          "  open frames of thread %d (%s), innermost first:", thread->tid,
		          thread->name);
		print_open_frames(view, thread->open_node);
	}
	if (stacks > shown)
		styled_line(view->out, STYLE_DIM, "  ... %zu more threads (--limit 0 shows all)",
		            stacks - shown);
	putc('\n', view->out);
}

void print_endings(const struct view *view, bool unseen)
{
	const struct profile *profile = view->profile;
	CLEANUP(free_cleanup) bool *interrupted = xcalloc(profile->process_count, sizeof(bool));
	for (size_t i = 0; i < profile->thread_count; i++)
		interrupted[profile->threads[i].process] |= has_open_frames(&profile->threads[i]);

	/* Crashes first, so that the limit does not hide them. */
	static const enum process_end ends[] = {PROCESS_SIGNALED, PROCESS_RUNNING,
	                                        PROCESS_END_UNKNOWN, PROCESS_END_UNSEEN};
	size_t shown = view->limit == SIZE_MAX ? SIZE_MAX : ENDINGS_SHOWN;
	size_t count = 0;
	for (size_t kind = 0; kind < COUNT_OF(ends); kind++) {
		if (ends[kind] == PROCESS_END_UNSEEN && !unseen)
			continue;
		for (uint32_t i = 0; i < profile->process_count; i++) {
			if (profile->processes[i].end == ends[kind] &&
			    (interrupted[i] || ends[kind] == PROCESS_SIGNALED) && count++ < shown)
				print_ending(view, i);
		}
	}
	if (count > shown) {
		styled_line(view->out, STYLE_DIM,
		            "... %zu more processes with open frames (--limit 0 shows all)",
		            count - shown);
		putc('\n', view->out);
	}
}

void print_unseen_endings(const struct view *view)
{
	uint64_t count = 0;
	for (size_t i = 0; i < view->profile->process_count; i++)
		if (view->profile->processes[i].end == PROCESS_END_UNSEEN)
			count += view->profile->processes[i].count;
	if (!count)
		return;
	putc('\n', view->out);
	styled_paragraph(
	        view->out, STYLE_DIM,
	        "%s child process%s ended by _exit or a signal; 'instprof info' shows where.",
	        format_count(count).text, count == 1 ? "" : "es");
}
