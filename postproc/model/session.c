#include "model/session.h"

#include "model/counter_list.h"
#include "model/counter_totals.h"
#include "model/diagnose.h"
#include "model/ended_threads.h"
#include "model/snapshot.h"
#include "model/tail_time.h"
#include "system/clock.h"
#include "trace/observe.h"

/* What a process may replay at a time, while there is a deadline. */
#define TURN_WORDS (8 * CHUNK_WORDS)
/* In a summary, for each process. Nothing tells an abandoned fiber from one that will go on. */
#define KEPT_FIBERS 100000

static bool is_in_time(const struct session *session)
{
	return !session->deadline_ns || clock_ns(CLOCK_MONOTONIC) < session->deadline_ns;
}

static bool pulse(struct replay *replay, uint64_t words)
{
	struct session *session = replay->pulse_context;
	const struct profile_options *options = &session->options;
	session->words_done += words;
	session->turn_words += words;
	if (options->progress && session->words_done <= session->words_total)
		options->progress(options->progress_context, session->words_done,
		                  session->words_total);
	/* Each poll gets something done, however short its budget. */
	return !session->deadline_ns || !words ||
	       (session->turn_words < TURN_WORDS && is_in_time(session));
}

bool session_open(struct session *session, const char *path, const struct profile_options *options,
                  struct error *err)
{
	if (options)
		session->options = *options;
	options = &session->options;
	if (options->to_ns && options->to_ns <= options->from_ns)
		return fail_usage(err, "--to must be later than --from");
	if (!trace_open(&session->trace, path, err))
		return false;

	session->symbols =
	        symbol_table_create(options->symbolizer ? symbolizer_share(options->symbolizer)
	                                                : symbolizer_open(path));
	session->symbols->hide = filter_create_for_view();
	session->threads.option = options->thread;
	session->loader = chunk_loader_create();
	tally_init(&session->tally, options->thread_nodes);
	publisher_init(&session->publisher, &session->tally, session->symbols);
	session->replay = (struct replay){.tally = &session->tally,
	                                  .symbols = session->symbols,
	                                  .publisher = &session->publisher,
	                                  .max_paths = options->max_paths,
	                                  .choices = options->choices,
	                                  .with_unchosen_callers = options->with_unchosen_callers,
	                                  .raw = options->raw,
	                                  .pulse = pulse,
	                                  .pulse_context = session};
	for (size_t i = 0; i < options->hide.count; i++)
		if (!filter_add(session->symbols->hide, RULE_EXCLUDE, options->hide.items[i], err))
			return false;
	return true;
}

void session_clear(struct session *session)
{
	for (size_t i = 0; i < session->processes.count; i++)
		process_destroy(session->processes.items[i]);
	free(session->processes.items);
	chunk_loader_destroy(session->loader);
	publisher_clear(&session->publisher);
	tally_clear(&session->tally);
	symbol_table_release(session->symbols);
	id_map_clear(&session->threads.keys);
	id_map_clear(&session->launch_numbers);
	damage_clear(&session->summary_damage);
	trace_clear(&session->trace);
	*session = (struct session){0};
}

static void publish(struct session *session, struct process_replay *process)
{
	const struct trace_image *image = process->context.image;
	const struct process_record *record = &image->process;
	struct symbol_table *symbols = session->symbols;
	char **command =
	        symbol_table_keep_list(symbols, image->arguments.items, image->arguments.count);
	process->context.process = symbols->process_catalogs.count;
	*ARRAY_PUSH(symbols->process_catalogs) = symbols->catalogs.items[process->image_number];
	*publish_process(&session->publisher) = (struct profile_process){
	        .host = symbol_table_keep(symbols, record->host),
	        .pid = record->pid,
	        .parent_pid = record->parent_pid,
	        .rank = record->rank < 0 ? -1 : record->rank,
	        .command = command,
	        .command_count = image->arguments.count,
	        .directory = symbol_table_keep(symbols, image->directory ? image->directory : ""),
	        .launch = image->described
	                          ? id_map_intern(&session->launch_numbers, record->launch_nonce,
	                                          session->launch_numbers.count)
	                          : 0,
	        .start_ns = process->context.start_ns,
	};
}

static void note_settings(struct session *session, const struct settings *settings)
{
	session->settings |= settings->flags;
	session->keeps_events |= settings->keep_bytes != 0;
}

static void add_process(struct session *session)
{
	uint32_t number = session->processes.count;
	struct trace_image *image = session->trace.images.items[number];
	int64_t start = image->process.start_unix_ns;
	if (!session->start_unix_ns)
		session->start_unix_ns = start;
	note_settings(session, &image->process.settings);

	struct process_replay *process = *ARRAY_PUSH(session->processes) =
	        xcalloc(1, sizeof(*process));
	process->image_number = number;
	process->selected = selection_has_process(session->options.process, image);
	process->context = (struct lane_context){
	        .image = image,
	        .threads = &session->threads,
	        .process = ID_NONE,
	        .start_ns = start > session->start_unix_ns
	                            ? (uint64_t)start - session->start_unix_ns
	                            : 0,
	        .ordered = true,
	};
}

static void set_window(struct lane_context *context, const struct profile_options *options)
{
	const struct trace_image *image = context->image;
	uint64_t start = context->start_ns;
	context->from_ticks =
	        options->from_ns > start ? trace_image_ticks(image, options->from_ns - start) : 0;
	context->to_ticks = !options->to_ns ? UINT64_MAX
	                    : options->to_ns > start
	                            ? trace_image_ticks(image, options->to_ns - start)
	                            : 0;
	context->windowed = options->from_ns || options->to_ns || options->choices;
}

bool session_refresh(struct session *session, struct error *err)
{
	chunk_loader_rest(session->loader);
	if (!trace_refresh(&session->trace, err))
		return false;
	for (size_t i = 0; i < session->trace.launches.count; i++)
		note_settings(session, &session->trace.launches.items[i].record.settings);
	while (session->processes.count < session->trace.images.count)
		add_process(session);

	session->words_done = session->words_total = 0;
	for (size_t i = 0; i < session->processes.count; i++) {
		struct process_replay *process = session->processes.items[i];
		if (process->finished) {
			/* Whoever waited for the process may have said since how it ended. */
			trace_image_reread_end(process->context.image);
			continue;
		}
		process_reread(process, &session->trace, session->symbols);
		if (!trace_check_image(process->context.image, err))
			return false;
		if (process->selected && process->context.process == ID_NONE)
			publish(session, process);
		set_window(&process->context, &session->options);
		process_extend(process, &session->replay, session->loader);
		session->words_total += process_backlog(process);
	}
	return true;
}

void session_observe(struct session *session)
{
	for (size_t i = 0; i < session->processes.count; i++)
		if (session->processes.items[i]->selected &&
		    process_ticks_now(session->processes.items[i]))
			observe_image(session->processes.items[i]->context.image);
}

static bool take_turn(struct session *session, struct process_replay *process, bool finish)
{
	session->turn_words = 0;
	return process->finished ||
	       process_run(process, &session->trace, &session->replay, session->loader,
	                   finish || !(process->context.running || process->awaits_samples));
}

bool session_run(struct session *session, bool finish)
{
	size_t count = session->processes.count;
	for (size_t done_in_a_row = 0; done_in_a_row < count;) {
		struct process_replay *process =
		        session->processes.items[session->next_turn++ % count];
		done_in_a_row = take_turn(session, process, finish) ? done_in_a_row + 1 : 0;
		if (session->options.folds_threads) {
			ended_threads_fold(session);
			parked_keep_newest(&process->context.parked, KEPT_FIBERS);
		}
		if (!done_in_a_row && (session->replay.stopped || !is_in_time(session)))
			return false;
	}
	session->next_turn = 0;
	return true;
}

static void describe_processes(struct session *session, struct profile *profile)
{
	double cost_sum = 0, calls = 0;
	profile->running = false;
	for (size_t i = 0; i < session->processes.count; i++) {
		const struct process_replay *process = session->processes.items[i];
		profile->running |= process->context.running;
		if (process->context.process == ID_NONE)
			continue;
		struct profile_process *out = &profile->processes[process->context.process];
		process_describe(process, out);
		if (out->end == PROCESS_END_UNKNOWN && session->settings & SETTING_ATTACHED &&
		    out->pid != session->processes.items[0]->context.image->process.pid)
			out->end = PROCESS_END_UNSEEN;
		if (out->end_ns > profile->duration_ns)
			profile->duration_ns = out->end_ns;
		for (size_t j = 0; j < process->lanes.count; j++) {
			const struct lane_replay *lane = process->lanes.items[j];
			cost_sum += 2.0 * lane->clock.event_cost_ns * lane->state.calls;
			calls += lane->state.calls;
			profile->has_metric[METRIC_PREEMPTED] |=
			        lane_source(lane)->total_ticks != 0;
		}
	}
	profile->call_cost_ns = calls ? cost_sum / calls / (1 << COST_FRACTION_BITS) : 0;
}

void session_describe(struct session *session)
{
	struct profile *profile = session->publisher.profile;
	describe_processes(session, profile);
	counters_list(session, profile);
	profile->path = symbol_table_keep(session->symbols, session->trace.directory);
	profile->format_version = session->trace.version;
	profile->launch_count = session->launch_numbers.count ? session->launch_numbers.count : 1;
	profile->start_unix_ns = session->start_unix_ns;
	profile->disk_bytes = session->trace.listing.disk_bytes;
	profile->raw = session->options.raw;
	profile->settings = session->settings;
	profile->summarized = session->settings & SETTING_SUMMARY;
	profile->lean = session->settings & SETTING_LEAN;
	const struct call_choices *choices = session->options.choices;
	profile->counts_matter = profile->lean && (!choices || choices->may_hold_counted);
	profile->lacks_counts = profile->lean && session_is_windowed(session);
	profile->with_locks = session->settings & SETTING_LOCKS;
	profile->with_heap = session->settings & SETTING_HEAP;
	if (session->symbols->rule_sets.count)
		profile->rules = session->symbols->rule_sets.items[0]->text;
	profile->has_events =
	        !session->from_summary || session->keeps_events || session->events_after_summary;
}

struct profile *session_snapshot(struct session *session, bool last)
{
	session_describe(session);
	bool thread_nodes = session->options.thread_nodes;
	struct estimate estimate = estimate_make(&session->replay, thread_nodes);
	struct counter_costs counts = counter_costs_make(session);
	/* Nothing more will be looked up, and the snapshot is when memory peaks. */
	if (last)
		id_map_clear(&session->tally.index);
	struct profile *profile = snapshot_take(&session->publisher, &estimate, thread_nodes, last);
	estimate_clear(&estimate);
	counter_costs_publish(&counts, &session->publisher, profile, thread_nodes);
	tail_time_find(profile, session->options.from_ns || profile->process_count > 1);
	diagnose(session, profile);
	counters_check(session, profile);
	return profile;
}
