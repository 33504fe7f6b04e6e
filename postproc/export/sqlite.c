/* The profile as an SQLite database. Columns are named after the keys of `report --json`. */
#include <string.h>

#include "analysis/matching.h"
#include "export/sqlite_calls.h"
#include "export/sqlite_counters.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "util/cleanup.h"

/* A NULL name adds none. */
static void add_integer_column(FILE *sql, const char *name)
{
	if (!name)
		return;
	fputs(", ", sql);
	database_put_name(sql, name);
	fputs(" INTEGER", sql);
}

/* A table whose last columns are those of put_totals(). */
static struct database_table *totals_table(struct database *database, const struct profile *profile,
                                           const char *name, const char *columns)
{
	struct text_builder builder;
	FILE *sql = text_builder_open(&builder);
	fprintf(sql, "%s, calls INTEGER", columns);
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
		add_integer_column(sql, profile->metrics[metric].inclusive_key);
		add_integer_column(sql, profile->metrics[metric].exclusive_key);
	}
	sqlite_declare_counters(sql, profile);
	CLEANUP(free_cleanup) char *all = text_builder_finish(&builder);
	return database_table(database, name, all);
}

/* `function` is whose they are, or PROFILE_NONE. */
static void put_totals(struct database_table *table, const struct profile *profile,
                       uint32_t function, const struct profile_totals *totals)
{
	bool measured = function == PROFILE_NONE || profile_has_time(profile, function);
	column_int(table, totals->calls);
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++) {
		bool known = measured && profile->has_metric[metric];
		if (profile->metrics[metric].inclusive_key)
			column_optional(table, known, totals->inclusive[metric]);
		if (profile->metrics[metric].exclusive_key)
			column_optional(table, known, totals->exclusive[metric]);
	}
	sqlite_put_counters(table, profile, totals->counters);
}

static void write_profile(struct database *database, const struct profile *profile)
{
	struct database_table *table = totals_table(
	        database, profile, "profile",
	        "path TEXT, start_unix_ns INTEGER, duration_ns INTEGER, complete INTEGER, "
	        "lost_calls INTEGER, running INTEGER, raw INTEGER, summarized INTEGER, "
	        "overhead_ns INTEGER, slowdown REAL, sample_source TEXT, samples INTEGER");
	column_text(table, profile->path);
	column_int(table, profile->start_unix_ns);
	column_int(table, profile->duration_ns);
	column_int(table, profile->complete);
	column_int(table, profile->lost_calls);
	column_int(table, profile->running);
	column_int(table, profile->raw);
	column_int(table, profile->summarized);
	column_int(table, profile->overhead_ns);
	column_real(table, profile->slowdown);
	column_text(table, profile_sample_source(profile));
	column_int(table, profile->sampling.samples);
	put_totals(table, profile, PROFILE_NONE, &profile->totals);

	table = database_table(database, "warnings", "code TEXT, message TEXT");
	for (size_t i = 0; i < profile->warning_count; i++) {
		column_text(table, profile->warnings[i].code);
		column_text(table, profile->warnings[i].message);
	}
}

static void write_processes(struct database *database, const struct profile *profile)
{
	struct database_table *table = totals_table(
	        database, profile, "processes",
	        "id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, parent_pid INTEGER, rank INTEGER, "
	        "command TEXT, exit_status INTEGER, signal INTEGER, start_ns INTEGER, "
	        "end_ns INTEGER");
	for (uint32_t id = 0; id < profile->process_count; id++) {
		const struct profile_process *process = &profile->processes[id];
		CLEANUP(free_cleanup)
		char *command = text_shell_command((const char *const *)process->command,
		                                   process->command_count);
		column_int(table, id);
		column_text(table, process->host);
		column_int(table, process->pid);
		column_int(table, process->parent_pid);
		column_optional(table, process->rank >= 0, process->rank);
		column_text(table, command);
		column_optional(table, process->end == PROCESS_EXITED && process->end_code >= 0,
		                process->end_code);
		column_optional(table, process->end == PROCESS_SIGNALED, process->end_code);
		column_int(table, process->start_ns);
		column_int(table, process->end_ns);
		put_totals(table, profile, PROFILE_NONE, &process->totals);
	}
}

static void write_threads(struct database *database, const struct profile *profile)
{
	struct database_table *table = totals_table(
	        database, profile, "threads",
	        "id INTEGER PRIMARY KEY, process INTEGER REFERENCES processes, tid INTEGER, "
	        "name TEXT, count INTEGER, start_ns INTEGER, end_ns INTEGER");
	struct database_table *functions = totals_table(
	        database, profile, "thread_functions",
	        "thread INTEGER REFERENCES threads, function INTEGER REFERENCES functions");
	for (uint32_t id = 0; id < profile->thread_count; id++) {
		const struct profile_thread *thread = &profile->threads[id];
		column_int(table, id);
		column_int(table, thread->process);
		column_int(table, thread->tid);
		column_text(table, thread->name);
		column_int(table, thread->count);
		column_int(table, thread->start_ns);
		column_int(table, thread->end_ns);
		put_totals(table, profile, PROFILE_NONE, &thread->totals);
		for (size_t i = 0; i < thread->function_count; i++) {
			const struct profile_thread_function *ran = &thread->functions[i];
			column_int(functions, id);
			column_int(functions, ran->function);
			put_totals(functions, profile, ran->function, &ran->totals);
		}
	}
}

static void write_functions(struct database *database, const struct profile *profile)
{
	struct database_table *table = totals_table(
	        database, profile, "functions",
	        "id INTEGER PRIMARY KEY, name TEXT, signature TEXT, symbol TEXT, file TEXT, "
	        "line INTEGER, module TEXT, kind TEXT, timed INTEGER, distorted INTEGER, "
	        "cycle INTEGER, root_calls INTEGER, untimed_calls INTEGER, self_ns INTEGER, "
	        "samples INTEGER, min_ns INTEGER, p50_ns INTEGER, p90_ns INTEGER, p99_ns INTEGER, "
	        "max_ns INTEGER");
	for (uint32_t id = 0; id < profile->function_count; id++) {
		const struct profile_function *function = &profile->functions[id];
		const struct histogram *durations = &function->durations;
		bool measured = function->timed && durations->length;
		column_int(table, id);
		column_text(table, function->name);
		column_text(table, function->signature);
		column_text(table, function->symbol);
		column_text(table, function->file);
		column_optional(table, function->line, function->line);
		column_text(table, function_module(profile, function));
		column_text(table, function_kind_name(function->kind));
		column_int(table, function->timed);
		column_int(table, function->distorted);
		column_optional(table, function->cycle, function->cycle);
		column_int(table, function->root_calls);
		column_int(table, function->untimed_calls);
		column_optional(table, profile_has_samples(profile), function->self_ns);
		column_int(table, function->samples);
		column_optional(table, measured, durations->min_ns);
		column_optional(table, measured, histogram_percentile(durations, 50));
		column_optional(table, measured, histogram_percentile(durations, 90));
		column_optional(table, measured, histogram_percentile(durations, 99));
		column_optional(table, measured, durations->max_ns);
		put_totals(table, profile, id, &function->totals);
	}
}

static void write_edges(struct database *database, const struct profile *profile)
{
	struct database_table *table =
	        totals_table(database, profile, "edges",
	                     "caller INTEGER REFERENCES functions, "
	                     "callee INTEGER REFERENCES functions, exact INTEGER");
	for (size_t i = 0; i < profile->edge_count; i++) {
		const struct profile_edge *edge = &profile->edges[i];
		column_int(table, edge->caller);
		column_int(table, edge->callee);
		column_int(table, edge->exact);
		put_totals(table, profile, edge->callee, &edge->totals);
	}
}

static void write_paths(struct database *database, const struct profile *profile)
{
	struct database_table *table =
	        totals_table(database, profile, "paths",
	                     "id INTEGER PRIMARY KEY, function INTEGER REFERENCES functions, "
	                     "parent INTEGER REFERENCES paths, depth INTEGER");
	for (uint32_t id = PROFILE_ROOT + 1; id < profile->node_count; id++) {
		const struct profile_node *node = &profile->nodes[id];
		column_int(table, id);
		column_int(table, node->function);
		column_optional(table, node->parent != PROFILE_ROOT, node->parent);
		column_int(table, node->depth);
		put_totals(table, profile, node->function, &node->totals);
	}
}

static void write_unprobed(struct database *database, const struct profile *profile)
{
	struct database_table *table =
	        database_table(database, "unprobed",
	                       "name TEXT, module TEXT, caller INTEGER REFERENCES functions, "
	                       "self_ns INTEGER, samples INTEGER");
	for (size_t i = 0; i < profile->unprobed_count; i++) {
		const struct profile_unprobed *code = &profile->unprobed[i];
		for (size_t k = 0; k < code->caller_count; k++) {
			column_text(table, code->name);
			column_text(table, profile->modules[code->module].name);
			column_int(table, code->callers[k].function);
			column_int(table, code->callers[k].self_ns);
			column_int(table, code->callers[k].samples);
		}
	}
}

/* Counting the rows of `calls` would otherwise mislead. */
static void note_missing_calls(const struct profile *profile)
{
	if (!profile->has_events)
		print_note("the table 'calls' is empty, since --summary kept only totals");
	else if (profile->summarized)
		print_note("the table 'calls' has only the newest calls, which --keep spared");
	else if (profile_has_untimed_calls(profile))
		print_note("the table 'calls' lacks the calls that were only counted");
}

bool export_sqlite(struct export_request *request, struct error *err)
{
	CLEANUP(database_cleanup) struct database *database = NULL;
	if (!database_open(request->out, request->out_path, &database, err) ||
	    !sqlite_write_calls(request, database, err))
		return false;
	const struct profile *profile = request->profile;
	write_profile(database, profile);
	sqlite_write_counters(database, profile);
	write_processes(database, profile);
	write_threads(database, profile);
	write_functions(database, profile);
	write_edges(database, profile);
	write_paths(database, profile);
	write_unprobed(database, profile);
	note_missing_calls(profile);
	return database_finish(database, err);
}
