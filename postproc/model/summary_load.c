/* Reads the `summary` file into a session, through one cursor that checks every bound. */
#include <errno.h>
#include <string.h>

#include "model/summary.h"
#include "util/cleanup.h"

/* A cell enters the tally only when a selected thread has it. */
struct saved_cell {
	enum cell_kind kind;
	uint32_t owner, routine;
	bool resolved;
	bool merged; /* A hidden call, whose time is now its caller's. */
	uint32_t id; /* In the tally. */
};

struct decoder {
	struct summary_part core, feeds, folded, starts, sums;
	struct summary_part metrics[METRICS]; /* Without items when there is no such section. */
	struct summary_part samples;
	struct summary_part *part; /* The one that is being read. */
	bool failed;               /* From then on every number is 0. */
	struct session *session;
	struct annex_source *rest;
	/* From the file's ids to the session's; ID_NONE for what is left out. */
	id_array images, routines, call_lines, chains, places;
	ARRAY(struct saved_cell) cells;
	struct id_map unretired; /* By thread_key(). */
};

static uint64_t get_from(struct decoder *in, struct summary_part *part)
{
	uint64_t number = 0;
	in->failed = in->failed || !summary_get(part, &number);
	return in->failed ? 0 : number;
}

static uint64_t get(struct decoder *in)
{
	return get_from(in, in->part);
}

static uint64_t get_below(struct decoder *in, uint64_t bound)
{
	uint64_t number = get(in);
	in->failed |= number >= bound;
	return in->failed ? 0 : number;
}

/* Every item takes a byte at least. */
static size_t get_length(struct decoder *in)
{
	uint64_t length = get(in);
	in->failed |= length > in->part->bytes.count - in->part->at;
	return in->failed ? 0 : length;
}

static uint32_t get_id(struct decoder *in, const id_array *ids)
{
	size_t id = get_below(in, ids->count);
	return in->failed ? ID_NONE : ids->items[id];
}

static void get_text(struct decoder *in, char *text, size_t capacity)
{
	size_t length = get_length(in);
	in->failed |= length >= capacity;
	memset(text, 0, capacity);
	if (in->failed)
		return;
	memcpy(text, in->part->bytes.items + in->part->at, length);
	in->part->at += length;
}

/* Counts a list's items down. It ends early once the cursor has failed. */
static bool more(const struct decoder *in, size_t *left)
{
	return !in->failed && (*left)--;
}

static const struct catalog *get_origin(struct decoder *in, uint64_t *id)
{
	uint64_t saved = get(in);
	uint32_t image = saved < in->images.count ? in->images.items[saved] : ID_NONE;
	*id = get(in);
	return image == ID_NONE ? NULL : in->session->symbols->catalogs.items[image];
}

static void get_names(struct decoder *in)
{
	struct session *session = in->session;
	for (size_t left = get_length(in); more(in, &left);) {
		char id[NAME_MAX + 1];
		get_text(in, id, sizeof(id));
		*ARRAY_PUSH(in->images) = trace_find_image(&session->trace, id);
		if (in->images.items[in->images.count - 1] == ID_NONE && !in->failed)
			damage_add(&session->summary_damage,
			           "%s/%s" IMAGE_SUFFIX ": the file is missing",
			           session->trace.directory, id);
	}
	uint64_t id;
	for (size_t left = get_length(in); more(in, &left);) {
		const struct catalog *catalog = get_origin(in, &id);
		uint32_t routine =
		        catalog ? catalog_routine(catalog, id) & ENTRY_INDEX : UNKNOWN_ROUTINE;
		if (in->routines.count == FOLDED_ROUTINE)
			routine = FOLDED_ROUTINE;
		*ARRAY_PUSH(in->routines) = routine;
	}
	for (size_t left = get_length(in); more(in, &left);) {
		const struct catalog *catalog = get_origin(in, &id);
		const struct named_address *address =
		        catalog ? catalog_address(session->symbols, catalog, id) : NULL;
		*ARRAY_PUSH(in->call_lines) = address ? address->call_line : ID_NONE;
	}
}

static void get_cells(struct decoder *in)
{
	*ARRAY_PUSH(in->cells) =
	        (struct saved_cell){.resolved = true, .merged = true, .id = ROOT_CELL};
	for (size_t left = get_length(in); more(in, &left);) {
		struct saved_cell cell = {.kind = get_below(in, CELL_KINDS), .id = ID_NONE};
		cell.owner = cell_owner_is_cell(cell.kind) ? get_below(in, in->cells.count)
		                                           : get_id(in, &in->routines);
		cell.routine = get_id(in, cell.kind == CELL_SITE ? &in->call_lines : &in->routines);
		if (cell.kind == CELL_PATH)
			in->failed |= in->cells.items[cell.owner].kind != CELL_PATH;
		else if (cell.kind == CELL_SITE)
			in->failed |= in->cells.items[cell.owner].kind != CELL_FOLDED_EDGE;
		else
			in->failed |= cell.routine == FOLDED_ROUTINE;
		*ARRAY_PUSH(in->cells) = cell;
	}
}

static bool is_hidden(const struct decoder *in, uint32_t routine)
{
	return in->session->symbols->routines.items[routine].hidden_by_option;
}

static void resolve_cell(struct decoder *in, struct saved_cell *cell)
{
	struct tally *tally = &in->session->tally;
	const struct saved_cell *owner =
	        cell_owner_is_cell(cell->kind) ? &in->cells.items[cell->owner] : NULL;
	cell->resolved = true;
	if (cell->kind == CELL_PATH) {
		if ((in->failed |= owner->id == ID_NONE))
			return;
		cell->merged = is_hidden(in, cell->routine);
		cell->id = cell->merged ? owner->id
		                        : tally_cell(tally, CELL_PATH, owner->id, cell->routine);
	} else if (cell->kind == CELL_SITE) {
		if (cell->routine != ID_NONE && !is_hidden(in, owner->owner) &&
		    !is_hidden(in, owner->routine))
			cell->id = tally_cell(
			        tally, CELL_SITE,
			        tally_cell(tally, owner->kind, owner->owner, owner->routine),
			        cell->routine);
	} else if (cell->kind != CELL_COUNTED) {
		cell->id = tally_cell(tally, cell->kind, cell->owner, cell->routine);
	} else if (!is_hidden(in, cell->routine)) {
		cell->id = tally_cell(tally, CELL_COUNTED,
		                      is_hidden(in, cell->owner) ? NO_CALLER : cell->owner,
		                      cell->routine);
	}
}

static struct cost get_cost(struct decoder *in)
{
	struct cost cost = {0};
	for (size_t i = 0; i < COUNT_OF(core_metrics); i++)
		cost.of[core_metrics[i]] = get(in);
	for (enum metric metric = 0; metric < METRICS; metric++)
		if (in->metrics[metric].bytes.items)
			cost.of[metric] = get_from(in, &in->metrics[metric]);
	return cost;
}

/* `costs` is NULL for a thread that is left out. */
static void get_costs(struct decoder *in, struct cell_costs *costs)
{
	for (size_t left = get_length(in); more(in, &left);) {
		struct saved_cell *cell = &in->cells.items[get_below(in, in->cells.count)];
		struct cost cost = get_cost(in);
		if (!costs || in->failed)
			continue;
		if (!cell->resolved)
			resolve_cell(in, cell);
		if (cell->merged)
			cost = cost_part(&cost, SUM_INTO_CALLER);
		if (cell->id != ID_NONE && cell->id != ROOT_CELL)
			cell_costs_add(costs, cell->id, &cost);
	}
}

typedef ARRAY(const struct symbol_module *) module_array;

static struct code_location get_location(struct decoder *in, const module_array *modules)
{
	const struct symbol_module *module = modules->items[get_below(in, modules->count)];
	return (struct code_location){module, get(in)};
}

static void get_places(struct decoder *in, const module_array *modules)
{
	for (size_t left = get_length(in); more(in, &left);) {
		struct sample_place place = {.kind = get_below(in, PLACE_KINDS)};
		place.sampler = get(in) == SAMPLER_PERF ? SAMPLER_PERF : SAMPLER_TIMER;
		place.instruction = get_location(in, modules);
		place.call = get_location(in, modules);
		char symbol[KERNEL_SYMBOL_BYTES];
		get_text(in, symbol, sizeof(symbol));
		place.kernel_symbol = *symbol ? symbol : NULL;
		*ARRAY_PUSH(in->places) = sample_place(&in->session->tally.sample_names, &place);
	}
}

static void get_sample_names(struct decoder *in)
{
	if (!in->samples.bytes.items)
		return;
	in->part = &in->samples;
	module_array modules = {0};
	*ARRAY_PUSH(modules) = NULL;
	for (size_t left = get_length(in); more(in, &left);) {
		uint64_t id;
		const struct catalog *catalog = get_origin(in, &id);
		*ARRAY_PUSH(modules) = catalog ? catalog_module(catalog, id) : NULL;
	}
	*ARRAY_PUSH(in->chains) = EMPTY_CHAIN;
	for (size_t left = get_length(in); more(in, &left);) {
		uint32_t chain = get_id(in, &in->chains), routine = get_id(in, &in->routines);
		in->failed |= routine == CHAIN_GAP && chain != EMPTY_CHAIN;
		if (!in->failed && (routine == CHAIN_GAP || !is_hidden(in, routine)))
			chain = sample_chain(&in->session->tally.sample_names, chain, routine);
		*ARRAY_PUSH(in->chains) = chain;
	}
	get_places(in, &modules);
	free(modules.items);
	in->part = &in->core;
}

/* The thread's costs come first, and bring its cells into the tally. `rows` may be NULL. */
static void get_samples(struct decoder *in, struct sample_rows *rows)
{
	if (!in->samples.bytes.items)
		return;
	in->part = &in->samples;
	for (size_t left = get_length(in); more(in, &left);) {
		const struct saved_cell *path = &in->cells.items[get_below(in, in->cells.count)];
		const struct saved_cell *calls = &in->cells.items[get_below(in, in->cells.count)];
		struct sample_row row = {
		        .path = path->id,
		        .folded_calls = calls->kind == CELL_FOLDED_CALLS ? calls->id : ID_NONE};
		row.chain = get_id(in, &in->chains);
		row.place = get_id(in, &in->places);
		row.count = get_below(in, UINT64_MAX >> 16);
		row.weight_ns = get(in);
		in->failed |= path->kind != CELL_PATH || !row.count;
		if (rows && !in->failed && row.path != ID_NONE && row.path != ROOT_CELL)
			sample_rows_add(rows, &row);
	}
	in->part = &in->core;
}

static struct process_replay *selected_process(const struct decoder *in, uint32_t image)
{
	struct process_replay *process =
	        image == ID_NONE ? NULL : in->session->processes.items[image];
	return process && process->selected ? process : NULL;
}

static void get_thread(struct decoder *in)
{
	struct session *session = in->session;
	const struct process_replay *process = selected_process(in, get_id(in, &in->images));
	struct tally_thread thread = {.process = process ? process->context.process : ID_NONE};
	thread.serial = get(in);
	thread.tid = (int)get(in);
	thread.start_ns = get(in);
	thread.end_ns = get(in);
	thread.ended = get(in);
	thread.folded = in->folded.bytes.count ? get_from(in, &in->folded) : 0;
	bool retired = get(in);
	size_t open_path = get_below(in, in->cells.count);
	get_text(in, thread.name, sizeof(thread.name));
	bool selected = process && selection_has_thread(&session->threads, &thread);
	get_costs(in, selected ? &thread.cells : NULL);
	get_samples(in, selected ? &thread.samples : NULL);
	*ARRAY_PUSH(in->rest->threads) = selected ? session->tally.threads.count : ID_NONE;
	if (!selected)
		return;

	const struct saved_cell *open = &in->cells.items[open_path];
	thread.open_path = open->kind == CELL_PATH && open->id != ID_NONE ? open->id : ROOT_CELL;
	uint32_t id = session->tally.threads.count;
	struct tally_thread *added = ARRAY_PUSH(session->tally.threads);
	*added = thread;
	added->estimated = lane_context_estimates(&process->context) || added->samples.list.count;
	for (size_t i = 0; i < added->cells.list.count; i++)
		added->estimated |= added->cells.list.items[i].cost.of[METRIC_UNTIMED_CALLS] != 0;
	if (retired) {
		tally_retire(&session->tally, id);
	} else {
		id_map_intern(&in->unretired, thread_key(added), id);
	}
}

static void get_histograms(struct decoder *in)
{
	struct tally *tally = &in->session->tally;
	tally_reserve_routines(tally, in->session->symbols->routines.count);
	for (size_t i = 0, left = get_length(in); more(in, &left); i++) {
		struct histogram saved = {0};
		size_t length = get_length(in);
		uint64_t min_ns = get(in), max_ns = get(in);
		if (length) {
			histogram_widen(&saved, min_ns);
			histogram_widen(&saved, max_ns);
		}
		in->failed |= length != saved.length || i >= in->routines.count;
		for (size_t j = 0; j < saved.length; j++)
			saved.counts[j] = get(in);
		if (!in->failed)
			histogram_merge(&tally->durations.items[in->routines.items[i]], &saved);
		histogram_clear(&saved);
	}
}

/* Takes up the thread that the lane was in. No other lane may have it. */
static void resume_thread(struct decoder *in, struct lane_replay *lane,
                          const struct thread_note *thread, uint64_t ticks)
{
	lane_begin_thread(lane, thread, ticks);
	uint64_t key = thread_key(&lane->stack.who);
	lane->stack.thread = id_map_find(&in->unretired, key);
	if (lane->stack.thread != ID_NONE)
		id_map_slot(&in->unretired, key)->key = UINT64_MAX;
}

/* `process` is NULL when it is left out. */
static void get_lane(struct decoder *in, struct process_replay *process)
{
	uint32_t index = get_below(in, UINT32_MAX);
	struct lane_state state;
	state.position = get_below(in, UINT64_MAX / 2);
	state.calls = get(in);
	state.chunk_calls = get(in);
	state.lost_calls = get(in);
	state.in_step = get(in);
	state.damaged = get(in);
	state.finished = get(in);
	uint64_t ticks = get(in), event_cost = get(in), counted_cost = get(in);
	struct thread_note thread = {.serial = get(in)};
	thread.tid = get(in);
	char name[THREAD_NAME_BYTES + 1];
	get_text(in, name, sizeof(name));
	memcpy(thread.name, name, sizeof(thread.name));

	uint64_t fed_ticks = in->feeds.bytes.count ? get_from(in, &in->feeds) : ticks;
	struct lane_replay *lane = NULL;
	if (process && !in->failed) {
		struct trace_image *image = process->context.image;
		struct trace_lane *source = trace_image_lane(image, index);
		lane = process_lane(process, &in->session->replay, source - image->lanes.items);
		lane->state = state;
		lane_calibrate(lane, event_cost, counted_cost);
		resume_thread(in, lane, &thread, ticks);
		feed_restart(lane, fed_ticks);
	}
	for (size_t left = get_length(in); more(in, &left);) {
		struct call_progress call = {.id = get(in)};
		call.routine = get_id(in, &in->routines);
		call.foreign = get(in);
		call.duration_ns = get(in);
		uint64_t start_ns = in->starts.bytes.count ? get_from(in, &in->starts) : 0;
		if (!lane || lane->stack.depth >= MAX_DEPTH)
			continue;
		struct stack *stack = &lane->stack;
		stack_inherit(stack, call.id, &call);
		if (start_ns && stack->frames.items[stack->depth].flags & FRAME_DETAILED)
			stack->details.items[stack->depth].start_ns = start_ns;
	}
	for (size_t left = get_length(in); more(in, &left);) {
		uint32_t kind = get(in), routine = get_id(in, &in->routines);
		if (lane && !in->failed)
			lane_warn(lane, kind, routine);
	}
	if (lane)
		stack_end_turn(&lane->stack);
}

static void get_folded_images(struct decoder *in)
{
	if (!in->sums.bytes.items)
		return;
	in->part = &in->sums;
	for (size_t left = get_length(in); more(in, &left);) {
		char id[NAME_MAX + 1];
		get_text(in, id, sizeof(id));
		trace_pass_over(&in->session->trace, id);
	}
	in->part = &in->core;
}

static void get_sums(struct decoder *in)
{
	for (size_t i = 0; in->sums.bytes.items && i < in->images.count; i++) {
		struct process_sum sum = {.count = get_from(in, &in->sums)};
		uint64_t *const figures[] = {&sum.lost_calls, &sum.start_ns, &sum.end_ns,
		                             &sum.cpu_ns,     &sum.wall_ns,  &sum.unknown_ns};
		for (size_t j = 0; sum.count && j < COUNT_OF(figures); j++)
			*figures[j] = get_from(in, &in->sums);
		if (in->images.items[i] != ID_NONE)
			in->session->processes.items[in->images.items[i]]->sum = sum;
	}
}

static void get_body(struct decoder *in)
{
	get_names(in);
	get_sums(in);
	get_cells(in);
	get_sample_names(in);
	for (size_t left = get_length(in); more(in, &left);)
		get_thread(in);
	get_histograms(in);
	for (size_t image = 0; image < in->images.count; image++)
		for (size_t left = get_length(in); more(in, &left);)
			get_lane(in, selected_process(in, in->images.items[image]));
}

static void hand_over_ids(const struct decoder *in)
{
	for (size_t i = 0; i < in->cells.count; i++)
		*ARRAY_PUSH(in->rest->cells) =
		        in->cells.items[i].kind == CELL_PATH ? in->cells.items[i].id : ID_NONE;
	for (size_t i = 0; i < in->images.count; i++) {
		const struct process_replay *process = selected_process(in, in->images.items[i]);
		*ARRAY_PUSH(in->rest->processes) = process ? process->context.process : ID_NONE;
	}
}

static void decoder_cleanup(struct decoder *in)
{
	free(in->core.bytes.items);
	free(in->feeds.bytes.items);
	free(in->folded.bytes.items);
	free(in->starts.bytes.items);
	free(in->sums.bytes.items);
	for (enum metric metric = 0; metric < METRICS; metric++)
		free(in->metrics[metric].bytes.items);
	free(in->samples.bytes.items);
	free(in->chains.items);
	free(in->places.items);
	free(in->images.items);
	free(in->routines.items);
	free(in->call_lines.items);
	free(in->cells.items);
	id_map_clear(&in->unretired);
}

bool summary_exists(const char *directory)
{
	CLEANUP(free_cleanup) char *path = summary_file_path(directory);
	return access(path, F_OK) == 0;
}

bool summary_changed(const struct session *session)
{
	CLEANUP(free_cleanup) char *path = summary_file_path(session->trace.directory);
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	return summary_file_open(&file, path).checksum != session->summary_checksum;
}

static bool unpack_parts(struct decoder *in, const char *frames, size_t size)
{
	struct profile *profile = in->session->publisher.profile;
	in->part = &in->core;
	if (!summary_file_core(frames, size, &in->core.bytes) ||
	    !summary_file_section(frames, size, FEEDS_SECTION, &in->feeds.bytes) ||
	    !summary_file_section(frames, size, FOLDED_SECTION, &in->folded.bytes) ||
	    !summary_file_section(frames, size, STARTS_SECTION, &in->starts.bytes) ||
	    !summary_file_section(frames, size, SUMS_SECTION, &in->sums.bytes) ||
	    !summary_file_section(frames, size, SAMPLES_SECTION, &in->samples.bytes))
		return false;
	for (enum metric metric = 0; metric < METRICS; metric++) {
		if (!metric_has_section(metric))
			continue;
		CLEANUP(free_cleanup)
		char *name = xasprintf(METRIC_SECTION "%s", profile_metric(profile, metric)->name);
		if (!summary_file_section(frames, size, name, &in->metrics[metric].bytes))
			return false;
		if (metric < SHOWN_METRICS)
			profile->has_metric[metric] |= in->metrics[metric].bytes.items != NULL;
	}
	return true;
}

/* Returns whether there is a sound summary, after noting any damage. */
static bool read_parts(struct decoder *in, const char *path)
{
	struct session *session = in->session;
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	struct summary_header header = summary_file_open(&file, path);
	if (file.fd < 0) {
		if (errno != ENOENT)
			damage_add(&session->summary_damage, "%s: %s", path, strerror(errno));
		return false;
	}
	session->summary_checksum = header.checksum;
	size_t size;
	const char *frames = summary_file_frames(&file, header, &size);
	if (frames && unpack_parts(in, frames, size)) {
		in->rest->frames = memcpy(xcalloc(size, 1), frames, size);
		in->rest->size = size;
		return true;
	}
	damage_at(&session->summary_damage, path, 0, "the summary is cut short or damaged");
	return false;
}

bool summary_resume(struct session *session, struct annex_source *rest, struct error *err)
{
	/* The file is read first, so that the catalogs then name all that it mentions. */
	CLEANUP(free_cleanup) char *path = summary_file_path(session->trace.directory);
	CLEANUP(decoder_cleanup) struct decoder in = {.session = session, .rest = rest};
	if (!read_parts(&in, path))
		return session_refresh(session, err);

	session->from_summary = true;
	session->start_unix_ns = (int64_t)get(&in);
	uint64_t max_paths = get(&in);
	if (!session->replay.max_paths)
		session->replay.max_paths = max_paths;
	get_folded_images(&in);
	if (!session_refresh(session, err))
		return false;
	get_body(&in);
	if (in.failed) {
		fail(err, "%s: the summary makes no sense at byte %zu of its content", path,
		     in.core.at);
		return fail_hint(err, "remove the file to read the events that are left");
	}
	hand_over_ids(&in);

	session->words_total = 0;
	bool running = false;
	for (size_t i = 0; i < session->processes.count; i++) {
		session->words_total += process_backlog(session->processes.items[i]);
		running |= session->processes.items[i]->context.running;
	}
	session->events_after_summary = session->words_total && !running;
	return true;
}
