/* `instprof info`: the facts of a recording, its processes, threads and modules. */
#include <sys/param.h>

#include "analysis/rebuilt.h"
#include "report/counters.h"
#include "report/coverage.h"
#include "report/overview.h"
#include "report/profile_json.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define FACT(table, name, ...)                                                                     \
	(table_styled(table, STYLE_BOLD, "%s", name), table_cell(table, __VA_ARGS__))

static void add_state(struct table *table, const struct profile *profile)
{
	const char *running = profile->running ? "still running; " : "";
	if (profile->complete)
		FACT(table, "state", "%s%s", running,
		     profile->running ? "complete so far" : "complete");
	else if (profile->lost_calls)
		FACT(table, "state", "%sincomplete: at least %s calls are missing", running,
		     format_count(profile->lost_calls).text);
	else
		FACT(table, "state", "%sincomplete: calls are missing", running);
}

static void add_sampling(struct table *table, const struct profile *profile)
{
	if (!profile_has_samples(profile))
		return;
	CLEANUP(free_cleanup) char *samples = sampling_text(profile);
	FACT(table, "sampling", "%s, one for each %s of CPU time", samples,
	     format_duration((uint64_t)profile->sampling.period_ns).text);
	const char *advice = profile->sampling.hint;
	if (advice)
		FACT(table, "", "%s", advice);
}

static void add_counters(struct table *table, const struct profile *profile)
{
	for (size_t i = 0; i < profile->counter_count; i++) {
		const struct profile_counter *counter = &profile->counters[i];
		CLEANUP(free_cleanup) char *step = counter_step_remark(counter);
		FACT(table, i ? "" : "counters", "%s %s%s",
		     counter_text(counter, profile->totals.counters[i].exclusive).text,
		     counter->name, step);
	}
}

static void print_facts(const struct view *view)
{
	const struct profile *profile = view->profile;
	uint64_t calls = profile->totals.calls;
	CLEANUP(table_cleanup) struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_LEFT, "", "");
	FACT(table, "profile", "%s (format %u)", profile->path, profile->format_version);
	FACT(table, "recorded", "%s, for %s", format_date(profile->start_unix_ns).text,
	     format_duration(profile->duration_ns).text);
	const struct profile_module *rebuilt = rebuilt_module(profile);
	if (rebuilt)
		FACT(table, "rebuilt", "%s, since this run", rebuilt->path);
	if (profile->launch_count > 1)
		FACT(table, "launches", "%zu", profile->launch_count);
	add_state(table, profile);
	FACT(table, "holds", "%s%s%s%s%s%s",
	     !profile->summarized  ? "every event"
	     : profile->has_events ? "totals and the newest events"
	                           : "totals only",
	     profile->lean ? ", tiny functions only counted" : "",
	     profile->folded ? ", rare paths folded" : "",
	     profile->call_site_count ? ", call sites" : "", profile->with_locks ? ", locks" : "",
	     profile->with_heap ? ", heap" : "");
	FACT(table, "calls", "%s, to %s function%s on %s path%s", format_count(calls).text,
	     format_count(profile->function_count).text, plural(profile->function_count),
	     format_count(profile->node_count - 1).text, plural(profile->node_count - 1));
	FACT(table, "time", "%s over all threads, %s of it off the CPU",
	     format_duration(profile->totals.exclusive[METRIC_TIME]).text,
	     format_duration(profile->totals.exclusive[METRIC_OFF_CPU]).text);
	if (profile->totals.exclusive[METRIC_PREEMPTED])
		FACT(table, "preempted", "%s of the time off the CPU",
		     format_duration(profile->totals.exclusive[METRIC_PREEMPTED]).text);
	add_sampling(table, profile);
	add_counters(table, profile);
	FACT(table, "probe cost", "%s, %.1f ns a timed call; estimated slowdown %.2fx",
	     format_duration(profile->overhead_ns).text, profile->call_cost_ns, profile->slowdown);
	if (calls > profile->disk_bytes / 100)
		FACT(table, "size", "%s, %.2f bytes a call", format_bytes(profile->disk_bytes).text,
		     (double)profile->disk_bytes / (double)calls);
	else
		FACT(table, "size", "%s", format_bytes(profile->disk_bytes).text);
	table_print(table, view->out);
}

static void print_list(const struct view *view, struct table *table, size_t count)
{
	view_note_left_out(view, table, count);
	if (count) {
		putc('\n', view->out);
		table_print(table, view->out);
	}
}

static void print_processes(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(table_cleanup) struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_LEFT, "process", "host");
	TABLE_COLUMNS(table, ALIGN_RIGHT, "calls", "time");
	TABLE_COLUMNS(table, ALIGN_LEFT, "command", "end");
	for (size_t i = 0; i < MIN(profile->process_count, view->limit); i++) {
		const struct profile_process *process = &profile->processes[i];
		CLEANUP(free_cleanup) char *title = process_title(process);
		CLEANUP(free_cleanup) char *command = process_command_text(process);
		CLEANUP(free_cleanup) char *end = process_end_text(process);
		table_text(table, title);
		table_text(table, process->host);
		table_text(table, format_count(process->totals.calls).text);
		table_text(table, format_duration(process->totals.exclusive[METRIC_TIME]).text);
		table_text(table, command);
		table_text(table, end);
	}
	print_list(view, table, profile->process_count);
}

static void print_threads(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(table_cleanup) struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_LEFT, "thread", "name");
	TABLE_COLUMNS(table, ALIGN_RIGHT, "process", "calls", "time", "off-CPU");
	for (size_t i = 0; i < MIN(profile->thread_count, view->limit); i++) {
		const struct profile_thread *thread = &profile->threads[i];
		table_cell(table, "%d", thread->tid);
		table_text(table, thread->name);
		table_cell(table, "%d", profile->processes[thread->process].pid);
		table_text(table, format_count(thread->totals.calls).text);
		table_text(table, format_duration(thread->totals.exclusive[METRIC_TIME]).text);
		table_text(table, format_duration(thread->totals.exclusive[METRIC_OFF_CPU]).text);
	}
	print_list(view, table, profile->thread_count);
}

/* How many functions of each module were called. Free it. */
static size_t *count_module_functions(const struct profile *profile)
{
	size_t *counts = xcalloc(profile->module_count, sizeof(size_t));
	for (size_t i = 0; i < profile->function_count; i++) {
		if (profile->functions[i].module < profile->module_count)
			counts[profile->functions[i].module]++;
	}
	return counts;
}

/* A store may hold a plan from another run, but then the module has no functions in this one. */
static bool find_coverage(const struct profile *profile, size_t module, size_t functions,
                          struct coverage *coverage)
{
	return functions &&
	       coverage_in_profile(profile->path, profile->modules[module].path,
	                           profile->modules[module].key, coverage) &&
	       !coverage->refusal;
}

static void print_modules(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(free_cleanup) size_t *functions = count_module_functions(profile);
	CLEANUP(table_cleanup) struct table *table = table_create();
	table_column(table, "module", ALIGN_LEFT);
	table_column(table, "functions", ALIGN_RIGHT);
	table_column(table, "path", ALIGN_LEFT);
	for (size_t i = 0; i < MIN(profile->module_count, view->limit); i++) {
		table_text(table, profile->modules[i].name);
		table_text(table, format_count(functions[i]).text);
		table_text(table, profile->modules[i].path);
	}
	print_list(view, table, profile->module_count);
	for (size_t i = 0; i < profile->module_count; i++) {
		CLEANUP(coverage_clear) struct coverage coverage = {0};
		if (!find_coverage(profile, i, functions[i], &coverage))
			continue;
		putc('\n', view->out);
		styled_line(view->out, STYLE_BOLD, "%s", profile->modules[i].name);
		print_coverage(view->out, &coverage, view->limit);
	}
}

void print_info(const struct view *view)
{
	const struct profile *profile = view->profile;
	print_facts(view);
	print_processes(view);
	print_threads(view);
	print_modules(view);
	putc('\n', view->out);
	print_endings(view, true);
	for (size_t i = 0; i < profile->warning_count; i++)
		styled_line(view->out, STYLE_WARN, "Warning: %s", profile->warnings[i].message);
	if (!profile->warning_count)
		fputs("No warnings.\n", view->out);
}

void json_info(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct json json = {.out = view->out};
	json_begin_document(&json);
	json_profile_status(&json, profile);
	json_profile_totals(&json, profile);
	json_uint(&json, "format_version", profile->format_version);
	json_int(&json, "start_unix_ns", profile->start_unix_ns);
	json_uint(&json, "disk_bytes", profile->disk_bytes);
	json_uint(&json, "function_count", profile->function_count);
	json_uint(&json, "path_count", profile->node_count - 1);
	json_bool(&json, "has_events", profile->has_events);
	json_bool(&json, "summary", profile->summarized);
	json_bool(&json, "folded", profile->folded);
	json_bool(&json, "lean", profile->lean);
	json_bool(&json, "locks", profile->with_locks);
	json_bool(&json, "heap", profile->with_heap);
	json_processes_and_threads(&json, profile);
	CLEANUP(free_cleanup) size_t *functions = count_module_functions(profile);
	json_begin_array(&json, "modules");
	for (size_t i = 0; i < profile->module_count; i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", profile->modules[i].name);
		json_string(&json, "path", profile->modules[i].path);
		json_uint(&json, "function_count", functions[i]);
		CLEANUP(coverage_clear) struct coverage coverage = {0};
		json_coverage(&json, find_coverage(profile, i, functions[i], &coverage) ? &coverage
		                                                                        : NULL);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
