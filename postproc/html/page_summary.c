/* Writes what the page opens with: the run, its processes, and what the reader must be warned of.
 */
#include "analysis/cure.h"
#include "analysis/rebuilt.h"
#include "html/page.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define COMMAND_COLUMNS 1000

/* Any option that says what to show leaves the page in elapsed time, as it does the report. */
static bool opens_with_cpu_time(const struct page *page)
{
	const struct html_settings *settings = page->settings;
	return settings->time_chosen || settings->functions.count
	               ? settings->cpu_time
	               : page->activity.waiting_dominates;
}

/* The costliest function that -f matches, or without -f the one with the most weight of its own. */
static uint32_t first_selection(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct profile_patterns *wanted = &page->settings->functions;
	uint32_t best = PROFILE_NONE;
	uint64_t most = 0;
	enum measure measure = wanted->count ? measure_with_callees(page->weight) : page->weight;
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (wanted->count && !function_matches(function, wanted->items, wanted->count))
			continue;
		uint64_t weight = measure_of(&function->totals, measure, opens_with_cpu_time(page));
		if (best == PROFILE_NONE || weight > most) {
			best = i;
			most = weight;
		}
	}
	return best;
}

static void write_run(struct page *page)
{
	struct json *json = &page->json;
	const struct profile *profile = page->profile;
	const struct html_settings *settings = page->settings;
	uint64_t end_ns =
	        settings->to_ns < profile->duration_ns ? settings->to_ns : profile->duration_ns;
	page_text(page, "path", profile->path);
	json_int(json, "start_unix_ms", profile->start_unix_ns / 1000000);
	json_uint(json, "start_ns", settings->from_ns < end_ns ? settings->from_ns : end_ns);
	json_uint(json, "end_ns", end_ns);
	json_double(json, "slowdown", profile->slowdown);
	json_double(json, "call_cost_ns", profile->call_cost_ns);
	json_bool(json, "raw", profile->raw);
	json_bool(json, "complete", profile->complete);
	json_uint(json, "lost_calls", profile->lost_calls);
	json_bool(json, "running", profile->running);
	json_bool(json, "has_events", profile->has_events);
	json_bool(json, "cpu_time", opens_with_cpu_time(page));
	const struct profile_counter *event = measure_event(profile, page->weight);
	json_string(json, "weight", event ? event->name : "time");
	json_int(json, "selected", page_id(first_selection(page)));
}

static void write_warnings(struct page *page)
{
	struct json *json = &page->json;
	const struct profile *profile = page->profile;
	const struct profile_module *rebuilt = rebuilt_module(profile);
	page_text(page, "rebuilt", rebuilt ? rebuilt->name : NULL);
	json_begin_array(json, "warnings");
	for (size_t i = 0; i < profile->warning_count; i++)
		page_text(page, NULL, profile->warnings[i].message);
	json_end_array(json);
}

static void write_cure(struct page *page)
{
	bool distorted = false;
	for (size_t i = 0; i < page->profile->function_count; i++)
		distorted |= page->profile->functions[i].distorted;
	CLEANUP(cure_cleanup)
	struct cure cure = distorted ? cure_find(page->profile) : (struct cure){0};
	if (!cure.action)
		return;
	json_begin_object(&page->json, "cure");
	json_string(&page->json, "action", cure.action);
	page_text(page, "command", cure.command);
	json_end_object(&page->json);
}

/* By process: whether a thread had calls open when its events stopped. Free it. */
static bool *find_interrupted(const struct profile *profile)
{
	bool *interrupted = xcalloc(profile->process_count, sizeof(*interrupted));
	for (size_t i = 0; i < profile->thread_count; i++) {
		uint32_t node = profile->threads[i].open_node;
		interrupted[profile->threads[i].process] |=
		        node != PROFILE_ROOT && node != PROFILE_NONE;
	}
	return interrupted;
}

static void write_processes(struct page *page)
{
	struct json *json = &page->json;
	CLEANUP(free_cleanup) bool *interrupted = find_interrupted(page->profile);
	json_begin_array(json, "processes");
	for (size_t i = 0; i < page->profile->process_count; i++) {
		const struct profile_process *process = &page->profile->processes[i];
		CLEANUP(free_cleanup)
		char *words = text_shell_command((const char *const *)process->command,
		                                 process->command_count);
		CLEANUP(free_cleanup) char *command = text_fit(words, COMMAND_COLUMNS);
		CLEANUP(free_cleanup) char *end = process_end_text(process);
		json_begin_object(json, NULL);
		page_text(page, "host", process->host);
		json_int(json, "pid", process->pid);
		json_optional_uint(json, "rank", process->rank >= 0, process->rank);
		json_string(json, "command", command);
		page_text(page, "end", end);
		json_bool(json, "cut_short",
		          process->end == PROCESS_SIGNALED ||
		                  (process->end == PROCESS_END_UNKNOWN && interrupted[i]));
		json_end_object(json);
	}
	json_end_array(json);
}

void page_write_summary(struct page *page)
{
	write_run(page);
	write_warnings(page);
	write_cure(page);
	write_processes(page);
}
