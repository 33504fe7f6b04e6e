#include "report/profile_json.h"

#include "report/counters.h"
#include "report/functions.h"
#include "util/cleanup.h"
#include "util/memory.h"

void json_profile_status(struct json *json, const struct profile *profile)
{
	json_bool(json, "complete", profile->complete);
	json_uint(json, "lost_calls", profile->lost_calls);
	json_bool(json, "running", profile->running);
	json_bool(json, "raw", profile->raw);
	json_warnings(json, profile->warnings, profile->warning_count);
	if (profile->counter_count)
		json_counter_events(json, profile);
}

void json_warnings(struct json *json, const struct profile_warning *warnings, size_t count)
{
	json_begin_array(json, "warnings");
	for (size_t i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "code", warnings[i].code);
		json_string(json, "message", warnings[i].message);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_process(struct json *json, const struct profile *profile,
                         const struct profile_process *process)
{
	static const char *const ends[] = {
	        [PROCESS_END_UNKNOWN] = "unknown", [PROCESS_RUNNING] = "running",
	        [PROCESS_EXITED] = "exited",       [PROCESS_SIGNALED] = "signaled",
	        [PROCESS_EXECED] = "execed",       [PROCESS_DETACHED] = "detached",
	        [PROCESS_END_UNSEEN] = "unknown",
	};
	json_uint(json, "count", process->count);
	json_string(json, "host", process->host);
	json_int(json, "pid", process->pid);
	json_int(json, "parent_pid", process->parent_pid);
	json_optional_uint(json, "rank", process->rank >= 0, process->rank);
	json_begin_array(json, "command");
	for (size_t i = 0; i < process->command_count; i++)
		json_string(json, NULL, process->command[i]);
	json_end_array(json);
	json_uint(json, "launch", process->launch);
	json_string(json, "end", ends[process->end]);
	json_optional_uint(json, "exit_status",
	                   process->end == PROCESS_EXITED && process->end_code >= 0,
	                   process->end_code);
	json_optional_uint(json, "signal", process->end == PROCESS_SIGNALED, process->end_code);
	json_uint(json, "start_ns", process->start_ns);
	json_uint(json, "end_ns", process->end_ns);
	json_uint(json, "lost_calls", process->lost_calls);
	json_totals(json, profile, &process->totals);
}

static void json_thread(struct json *json, const struct profile *profile,
                        const struct profile_thread *thread)
{
	json_uint(json, "process", thread->process);
	json_int(json, "tid", thread->tid);
	json_uint(json, "count", thread->count);
	json_string(json, "name", thread->name);
	json_uint(json, "start_ns", thread->start_ns);
	json_uint(json, "end_ns", thread->end_ns);
	json_totals(json, profile, &thread->totals);
	json_path(json, "open_frames", profile, thread->open_node);
}

void json_processes_and_threads(struct json *json, const struct profile *profile)
{
	json_begin_array(json, "processes");
	for (size_t i = 0; i < profile->process_count; i++) {
		json_begin_object(json, NULL);
		json_uint(json, "id", i);
		json_process(json, profile, &profile->processes[i]);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "threads");
	for (size_t i = 0; i < profile->thread_count; i++) {
		json_begin_object(json, NULL);
		json_uint(json, "id", i);
		json_thread(json, profile, &profile->threads[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_name_parts(struct json *json, const struct name_parts *parts)
{
	json_string(json, "name", parts->name);
	json_string(json, "signature", parts->signature);
	json_string(json, "file", parts->file);
	json_optional_uint(json, "line", parts->line != 0, parts->line);
	json_string(json, "module", parts->module);
}

void json_function(struct json *json, const struct profile *profile, uint32_t function)
{
	struct name_parts parts = function_name_parts(profile, function);
	json_uint(json, "id", function);
	json_name_parts(json, &parts);
}

void json_totals(struct json *json, const struct profile *profile,
                 const struct profile_totals *totals)
{
	json_uint(json, "calls", totals->calls);
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
		const struct metric_row *row = &profile->metrics[metric];
		bool known = profile->has_metric[metric];
		if (row->inclusive_key)
			json_optional_uint(json, row->inclusive_key, known,
			                   totals->inclusive[metric]);
		if (row->exclusive_key)
			json_optional_uint(json, row->exclusive_key, known,
			                   totals->exclusive[metric]);
	}
	if (profile->counter_count)
		json_counter_amounts(json, profile, totals);
}

void json_path(struct json *json, const char *key, const struct profile *profile, uint32_t node)
{
	CLEANUP(free_cleanup) char *ids_key = xasprintf("%s_ids", key);
	if (node == PROFILE_NONE) {
		json_null(json, key);
		json_null(json, ids_key);
		return;
	}
	CLEANUP(free_cleanup) uint32_t *path = profile_path(profile, node);
	uint32_t depth = profile->nodes[node].depth;
	json_begin_array(json, key);
	for (uint32_t i = 0; i < depth; i++)
		json_string(json, NULL, profile->functions[path[i]].name);
	json_end_array(json);
	json_begin_array(json, ids_key);
	for (uint32_t i = 0; i < depth; i++)
		json_uint(json, NULL, path[i]);
	json_end_array(json);
}

void json_profile_totals(struct json *json, const struct profile *profile)
{
	json_string(json, "profile", profile->path);
	json_uint(json, "launches", profile->launch_count);
	json_uint(json, "duration_ns", profile->duration_ns);
	json_uint(json, "overhead_ns", profile->overhead_ns);
	json_double(json, "call_cost_ns", profile->call_cost_ns);
	json_double(json, "slowdown", profile->slowdown);
	if (profile_has_samples(profile)) {
		json_begin_object(json, "sampling");
		json_string(json, "source", profile_sample_source(profile));
		json_uint(json, "samples", profile->sampling.samples);
		json_uint(json, "period_ns", (uint64_t)profile->sampling.period_ns);
		json_string(json, "hint", profile->sampling.hint);
		json_end_object(json);
	} else {
		json_null(json, "sampling");
	}
	json_begin_object(json, "totals");
	json_totals(json, profile, &profile->totals);
	json_end_object(json);
}
