/* The results as JSON. */
#include "analysis/results_json.h"

#include <sys/param.h>

#include "report/profile_json.h"
#include "util/cleanup.h"

static void json_wait(struct json *json, const struct profile *profile, const struct lock *lock,
                      const struct lock_wait *wait)
{
	CLEANUP(free_cleanup) char *sentence = lock_wait_sentence(profile, lock, wait);
	json_begin_object(json, NULL);
	json_path(json, "waiter", profile, wait->waiter);
	/* A path is always a list; `holder_known` tells an unknown holder from unprobed code. */
	json_path(json, "holder", profile,
	          wait->holder == PROFILE_NONE ? PROFILE_ROOT : wait->holder);
	json_bool(json, "holder_known", wait->holder != PROFILE_NONE);
	json_path(json, "holder_busy_in", profile, wait->holder_busy_in);
	json_uint(json, "wait_ns", wait->wait_ns);
	json_uint(json, "handover_ns", wait->handover_ns);
	json_uint(json, "count", wait->count);
	json_uint(json, "max_ns", wait->max_ns);
	json_uint(json, "threads", wait->thread_count);
	json_string(json, "text", sentence);
	json_end_object(json);
}

static void json_lock(struct json *json, const struct profile *profile, const struct lock *lock,
                      size_t limit)
{
	json_begin_object(json, NULL);
	json_string(json, "name", lock->name);
	json_string(json, "kind", lock_kind_name(lock->kind));
	json_bool(json, "idle", lock->idle);
	json_uint(json, "instances", lock->instances);
	json_uint(json, "acquisitions", lock->acquisitions);
	json_uint(json, "contentions", lock->contentions);
	json_uint(json, "failed_tries", lock->failed_tries);
	json_uint(json, "timeouts", lock->timeouts);
	json_uint(json, "wait_ns", lock->wait_ns);
	json_uint(json, "max_wait_ns", lock->max_wait_ns);
	json_uint(json, "hold_ns", lock->hold_ns);
	json_uint(json, "max_hold_ns", lock->max_hold_ns);
	json_begin_array(json, "waits");
	for (size_t i = 0; i < MIN(lock->wait_count, limit); i++)
		json_wait(json, profile, lock, &lock->waits[i]);
	json_end_array(json);
	json_begin_array(json, "holds");
	for (size_t i = 0; i < MIN(lock->hold_count, limit); i++) {
		const struct lock_hold *hold = &lock->holds[i];
		json_begin_object(json, NULL);
		json_path(json, "holder", profile, hold->holder);
		json_uint(json, "count", hold->count);
		json_uint(json, "hold_ns", hold->hold_ns);
		json_uint(json, "max_ns", hold->max_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void json_blocked(struct json *json, const struct profile *profile,
                         const struct lock_results *results, const struct lock_blocked *blocked)
{
	CLEANUP(free_cleanup) char *sentence = lock_blocked_sentence(profile, results, blocked);
	json_begin_object(json, NULL);
	json_int(json, "tid", profile->threads[blocked->thread].tid);
	json_path(json, "waiter", profile, blocked->waiter);
	json_string(json, "lock", results->locks[blocked->lock].name);
	json_uint(json, "address", blocked->address);
	json_uint(json, "wait_ns", blocked->wait_ns);
	if (blocked->holder_thread == PROFILE_NONE)
		json_null(json, "holder_tid");
	else
		json_int(json, "holder_tid", profile->threads[blocked->holder_thread].tid);
	json_path(json, "holder", profile, blocked->holder);
	json_string(json, "text", sentence);
	json_end_object(json);
}

void json_locks(struct json *json, const struct profile *profile,
                const struct lock_results *results, size_t limit)
{
	json_uint(json, "contention_ns", results->contention_ns);
	json_uint(json, "idle_ns", results->idle_ns);
	json_begin_array(json, "locks");
	for (size_t i = 0; i < MIN(results->lock_count, limit); i++)
		json_lock(json, profile, &results->locks[i], limit);
	json_end_array(json);

	size_t next = 0;
	json_begin_array(json, "deadlocks");
	for (uint32_t number = 1; number <= results->deadlock_count; number++) {
		json_begin_array(json, NULL);
		while (next < results->blocked_count && results->blocked[next].deadlock == number)
			json_blocked(json, profile, results, &results->blocked[next++]);
		json_end_array(json);
	}
	json_end_array(json);
	json_begin_array(json, "blocked");
	for (size_t shown = 0; next < results->blocked_count && shown < limit; shown++)
		json_blocked(json, profile, results, &results->blocked[next++]);
	json_end_array(json);
}

static void json_heap_totals(struct json *json, const struct heap_totals *totals)
{
	json_uint(json, "allocations", totals->allocations);
	json_uint(json, "bytes", totals->bytes);
	json_uint(json, "peak_blocks", totals->peak_blocks);
	json_uint(json, "peak_bytes", totals->peak_bytes);
	json_uint(json, "leaked_blocks", totals->leaked_blocks);
	json_uint(json, "leaked_bytes", totals->leaked_bytes);
}

void json_heap(struct json *json, const struct profile *profile, const struct heap_results *results,
               const struct heap_ranking *ranking)
{
	json_heap_totals(json, &results->totals);
	json_uint(json, "frees", results->frees);
	json_uint(json, "peak_ns", results->peak_ns);
	json_int(json, "peak_pid", profile->processes[results->peak_process].pid);
	json_uint(json, "library_blocks", results->library_blocks);
	json_uint(json, "library_bytes", results->library_bytes);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < ranking->function_count; i++) {
		uint32_t function = ranking->functions[i];
		json_begin_object(json, NULL);
		json_function(json, profile, function);
		json_heap_totals(json, &results->functions[function]);
		json_begin_object(json, "inclusive");
		json_heap_totals(json, &results->functions_inclusive[function]);
		json_end_object(json);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "paths");
	for (size_t i = 0; i < ranking->node_count; i++) {
		json_begin_object(json, NULL);
		json_path(json, "path", profile, ranking->nodes[i]);
		json_heap_totals(json, &results->nodes[ranking->nodes[i]]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_fit_details(struct json *json, const char *key, const struct fit *fit)
{
	json_begin_object(json, key);
	if (fit->growth == GROWTH_UNDECIDED)
		json_string(json, "reason", fit->reason);
	else
		json_double(json, "error", fit->error);
	json_double(json, "smallest_size", fit->smallest_size);
	json_bool(json, "with_probes", fit->with_probes);
	if (fit->growth == GROWTH_EXPONENTIAL)
		json_double(json, "base", fit->base);
	json_end_object(json);
}

void json_growth_series(struct json *json, const struct growth_series *series, bool cpu_time)
{
	const struct fit *time_fit = cpu_time ? &series->cpu_fit : &series->time_fit;
	json_string(json, "name", series->name);
	json_string(json, "signature", series->signature);
	json_string(json, "file", series->file);
	json_string(json, "module", series->module);
	json_uint(json, "samples", series->samples);
	json_begin_array(json, "points");
	for (size_t i = 0; i < series->point_count; i++) {
		const struct growth_point *point = &series->points[i];
		json_begin_object(json, NULL);
		json_uint(json, "size", point->size);
		json_uint(json, "samples", point->samples);
		if (point->min_calls == point->max_calls)
			json_uint(json, "calls", point->min_calls);
		else
			json_double(json, "calls", point->calls);
		json_uint(json, "min_calls", point->min_calls);
		json_uint(json, "max_calls", point->max_calls);
		json_uint(json, "inclusive_ns", point->inclusive_ns);
		json_uint(json, "cpu_ns", point->cpu_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_object(json, "fit");
	json_string(json, "calls", growth_class_name(series->calls_fit.growth));
	json_string(json, "time", growth_class_name(time_fit->growth));
	json_end_object(json);
	json_begin_object(json, "fit_details");
	json_fit_details(json, "calls", &series->calls_fit);
	json_fit_details(json, "time", time_fit);
	json_end_object(json);
}
