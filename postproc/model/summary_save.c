/* Writes the `summary` file. summary_load.c reads each part back in the same order. */
#include <fcntl.h>
#include <string.h>

#include "model/summary.h"
#include "text/output_file.h"
#include "util/cleanup.h"

#define PUT_ALL(out, ...)                                                                          \
	do {                                                                                       \
		const uint64_t numbers_[] = {__VA_ARGS__};                                         \
		for (size_t i_ = 0; i_ < COUNT_OF(numbers_); i_++)                                 \
			summary_put(out, numbers_[i_]);                                            \
	} while (0)

static uint32_t saved_image(const struct session *session, uint32_t image)
{
	return image < session->processes.count ? session->processes.items[image]->saved_number : 0;
}

static void put_origin(summary_bytes *out, const struct session *session, struct origin origin)
{
	PUT_ALL(out, saved_image(session, origin.image), origin.id);
}

static void put_names(summary_bytes *out, const struct session *session)
{
	const struct symbol_table *symbols = session->symbols;
	uint32_t count = 0;
	for (size_t i = 0; i < session->processes.count; i++)
		if (!session->processes.items[i]->is_in_sum)
			session->processes.items[i]->saved_number = count++;
	summary_put(out, count);
	for (size_t i = 0; i < session->processes.count; i++)
		if (!session->processes.items[i]->is_in_sum)
			summary_put_text(out, session->processes.items[i]->context.image->id);
	summary_put(out, symbols->routines.count);
	for (size_t i = 0; i < symbols->routines.count; i++)
		put_origin(out, session, symbols->routines.items[i].origin);
	summary_put(out, symbols->call_lines.count);
	for (size_t i = 0; i < symbols->call_lines.count; i++)
		put_origin(out, session, symbols->call_lines.items[i].origin);
}

static void put_thread(summary_bytes *out, const struct session *session,
                       const struct tally_thread *thread)
{
	PUT_ALL(out,
	        saved_image(session,
	                    session->symbols->process_catalogs.items[thread->process]->image),
	        thread->serial, (uint32_t)thread->tid, thread->start_ns, thread->end_ns,
	        thread->ended, thread->retired, thread->open_path);
	summary_put_text(out, thread->name);
	summary_put(out, thread->cells.list.count);
	for (size_t i = 0; i < thread->cells.list.count; i++) {
		const struct cell_cost *entry = &thread->cells.list.items[i];
		summary_put(out, entry->cell);
		for (size_t j = 0; j < COUNT_OF(core_metrics); j++)
			summary_put(out, entry->cost.of[core_metrics[j]]);
	}
}

static void put_tally(summary_bytes *out, const struct session *session)
{
	const struct tally *tally = &session->tally;
	summary_put(out, tally->cells.count - 1);
	for (size_t i = ROOT_CELL + 1; i < tally->cells.count; i++)
		PUT_ALL(out, tally->cells.items[i].kind, tally->cells.items[i].owner,
		        tally->cells.items[i].routine);
	summary_put(out, tally->threads.count);
	for (size_t i = 0; i < tally->threads.count; i++)
		put_thread(out, session, &tally->threads.items[i]);
	summary_put(out, tally->durations.count);
	for (size_t i = 0; i < tally->durations.count; i++) {
		const struct histogram *histogram = &tally->durations.items[i];
		PUT_ALL(out, histogram->length, histogram->min_ns, histogram->max_ns);
		for (uint32_t j = 0; j < histogram->length; j++)
			summary_put(out, histogram->counts[j]);
	}
}

static void put_lane(summary_bytes *out, struct lane_replay *lane)
{
	const struct lane_state *state = &lane->state;
	const struct tally_thread *thread = stack_thread(&lane->stack);
	PUT_ALL(out, lane_source(lane)->index, state->position, state->calls, state->chunk_calls,
	        state->lost_calls, state->in_step, state->damaged, state->finished,
	        lane->clock.ticks, lane->clock.event_cost, lane->clock.counted_cost, thread->serial,
	        (uint32_t)thread->tid);
	summary_put_text(out, thread->name);
	summary_put(out, lane->stack.depth);
	for (size_t depth = 1; depth <= lane->stack.depth; depth++) {
		struct call_progress call = stack_progress(&lane->stack, depth);
		PUT_ALL(out, call.id, call.routine, call.foreign, call.duration_ns);
	}
	summary_put(out, lane->warnings.count);
	for (size_t i = 0; i < lane->warnings.count; i++)
		PUT_ALL(out, lane->warnings.items[i].kind, lane->warnings.items[i].routine);
}

static void put_session(summary_bytes *out, struct session *session)
{
	for (size_t i = 0; i < session->processes.count; i++)
		for (size_t j = 0; j < session->processes.items[i]->lanes.count; j++)
			stack_settle(&session->processes.items[i]->lanes.items[j]->stack);

	PUT_ALL(out, session->start_unix_ns, session->replay.max_paths);
	put_names(out, session);
	put_tally(out, session);
	for (size_t i = 0; i < session->processes.count; i++) {
		const struct process_replay *process = session->processes.items[i];
		if (process->is_in_sum)
			continue;
		summary_put(out, process->lanes.count);
		for (size_t j = 0; j < process->lanes.count; j++)
			put_lane(out, process->lanes.items[j]);
	}
}

/* Returns whether any amount is above zero. */
static bool put_metric(summary_bytes *out, const struct tally *tally, enum metric metric)
{
	bool charged = false;
	for (size_t i = 0; i < tally->threads.count; i++) {
		const struct cell_costs *costs = &tally->threads.items[i].cells;
		for (size_t j = 0; j < costs->list.count; j++) {
			summary_put(out, costs->list.items[j].cost.of[metric]);
			charged |= costs->list.items[j].cost.of[metric] != 0;
		}
	}
	return charged;
}

static void put_feeds(summary_bytes *out, const struct session *session)
{
	for (size_t i = 0; i < session->processes.count; i++)
		for (size_t j = 0; j < session->processes.items[i]->lanes.count; j++)
			summary_put(out,
			            session->processes.items[i]->lanes.items[j]->feed.fed_ticks);
}

/* Returns whether there are any. */
static bool put_sums(summary_bytes *out, const struct session *session)
{
	const struct trace *trace = &session->trace;
	size_t count = 0;
	for (size_t i = 0; i < trace->passed_over.count; i++)
		count += trace_listed(trace, trace->passed_over.items[i]) != NULL;
	summary_put(out, count);
	for (size_t i = 0; i < trace->passed_over.count; i++)
		if (trace_listed(trace, trace->passed_over.items[i]))
			summary_put_text(out, trace->passed_over.items[i]);

	for (size_t i = 0; i < session->processes.count; i++) {
		const struct process_sum *sum = &session->processes.items[i]->sum;
		if (!session->processes.items[i]->is_in_sum)
			summary_put(out, sum->count);
		if (sum->count)
			PUT_ALL(out, sum->lost_calls, sum->start_ns, sum->end_ns, sum->cpu_ns,
			        sum->wall_ns, sum->unknown_ns);
		count += sum->count;
	}
	return count;
}

static void put_frame_starts(summary_bytes *out, const struct session *session)
{
	for (size_t i = 0; i < session->processes.count; i++)
		for (size_t j = 0; j < session->processes.items[i]->lanes.count; j++) {
			const struct stack *stack =
			        &session->processes.items[i]->lanes.items[j]->stack;
			for (size_t depth = 1; depth <= stack->depth; depth++)
				summary_put(out, stack->frames.items[depth].flags & FRAME_DETAILED
				                         ? stack->details.items[depth].start_ns
				                         : 0);
		}
}

/* Numbers the modules from 1 in `numbers`. */
static void put_modules(summary_bytes *out, const struct session *session, struct id_map *numbers)
{
	const struct symbol_table *symbols = session->symbols;
	ARRAY(struct origin) origins = {0};
	for (uint32_t image = 0; image < symbols->catalogs.count; image++) {
		const struct catalog *catalog = symbols->catalogs.items[image];
		size_t own = catalog->modules.count;
		for (size_t i = 0; i < own + catalog->collector_modules.count; i++) {
			uint32_t id = i < own ? i : FIRST_COLLECTOR_MODULE + i - own;
			const struct symbol_module *module = catalog_module(catalog, id);
			if (module && id_map_intern(numbers, (uintptr_t)module, origins.count + 1) >
			                      origins.count)
				*ARRAY_PUSH(origins) = (struct origin){image, id};
		}
	}
	summary_put(out, origins.count);
	for (size_t i = 0; i < origins.count; i++)
		put_origin(out, session, origins.items[i]);
	free(origins.items);
}

static void put_location(summary_bytes *out, const struct id_map *modules, struct code_location at)
{
	uint32_t module = id_map_find(modules, (uintptr_t)at.module);
	PUT_ALL(out, module == ID_NONE ? 0 : module, at.address);
}

static void put_samples(summary_bytes *out, const struct session *session)
{
	const struct sample_names *names = &session->tally.sample_names;
	struct id_map modules = {0};
	put_modules(out, session, &modules);
	summary_put(out, names->links.count);
	for (size_t i = 0; i < names->links.count; i++)
		PUT_ALL(out, names->links.items[i].outer, names->links.items[i].routine);
	summary_put(out, names->places.count);
	for (size_t i = 0; i < names->places.count; i++) {
		const struct sample_place *place = &names->places.items[i];
		PUT_ALL(out, place->kind, place->sampler);
		put_location(out, &modules, place->instruction);
		put_location(out, &modules, place->call);
		summary_put_text(out, place->kernel_symbol ? place->kernel_symbol : "");
	}
	id_map_clear(&modules);

	for (size_t i = 0; i < session->tally.threads.count; i++) {
		const struct sample_rows *rows = &session->tally.threads.items[i].samples;
		summary_put(out, rows->list.count);
		for (size_t j = 0; j < rows->list.count; j++) {
			const struct sample_row *row = &rows->list.items[j];
			PUT_ALL(out, row->path,
			        row->folded_calls == ID_NONE ? ROOT_CELL : row->folded_calls,
			        row->chain, row->place, row->count, row->weight_ns);
		}
	}
}

/* Returns false when it is too large. */
static bool fill_file(summary_bytes *file, struct session *session)
{
	const struct profile *profile = session->publisher.profile;
	summary_bytes part = {0};
	put_session(&part, session);
	bool fits = summary_file_add_core(file, &part);
	for (enum metric metric = 0; fits && metric < METRICS; metric++) {
		part.count = 0;
		bool shown = metric < SHOWN_METRICS && profile->has_metric[metric];
		if (!metric_has_section(metric) ||
		    (!put_metric(&part, &session->tally, metric) && !shown))
			continue;
		CLEANUP(free_cleanup)
		char *name = xasprintf(METRIC_SECTION "%s", profile_metric(profile, metric)->name);
		fits = summary_file_add_section(file, name, &part);
	}
	if (fits && session->settings & (SETTING_SAMPLE | SETTING_COUNTERS)) {
		part.count = 0;
		put_feeds(&part, session);
		fits = summary_file_add_section(file, FEEDS_SECTION, &part);
	}
	part.count = 0;
	for (size_t i = 0; i < session->tally.threads.count; i++)
		summary_put(&part, session->tally.threads.items[i].folded);
	fits = fits && summary_file_add_section(file, FOLDED_SECTION, &part);
	if (fits && session->tally.sample_names.places.count) {
		part.count = 0;
		put_samples(&part, session);
		fits = summary_file_add_section(file, SAMPLES_SECTION, &part);
	}
	part.count = 0;
	if (fits && put_sums(&part, session))
		fits = summary_file_add_section(file, SUMS_SECTION, &part);
	if (fits && session_annex(session)) {
		part.count = 0;
		put_frame_starts(&part, session);
		fits = summary_file_add_section(file, STARTS_SECTION, &part) &&
		       annex_add_sections(session, file);
	}
	free(part.items);
	return fits;
}

/* Events are deleted on the strength of this file, so it must be on the disk first. */
static bool write_summary(const char *path, const void *content, size_t size, struct error *err)
{
	CLEANUP(output_file_discard) struct output_file file = {0};
	if (!output_file_open(&file, path, err))
		return false;
	file.durable = true;
	fwrite(content, 1, size, file.stream);
	return output_file_commit(&file, err);
}

bool summary_save(struct session *session, struct error *err)
{
	summary_bytes file = {0};
	bool fits = fill_file(&file, session);
	CLEANUP(free_cleanup) uint8_t *content = file.items;
	CLEANUP(free_cleanup) char *path = summary_file_path(session->trace.directory);
	if (!fits)
		return fail(err, "%s: the summary is too large to save; lower --max-paths", path);
	summary_file_finish(&file);
	return write_summary(path, content, file.count, err);
}
