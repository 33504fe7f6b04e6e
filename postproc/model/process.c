#include "model/process.h"

#include <string.h>
#include <sys/param.h>

#include "model/catalog.h"
#include "system/clock.h"
#include "util/cleanup.h"

/* A writer that outruns every attempt to copy its ring is left for the next poll. */
enum {
	MAX_REREADS = 4 * RING_MAX_CHUNKS
};

/* A note is written a moment after its time is read, unless its thread is preempted between. Even
 * then it comes before any note that it has caused. */
#define WRITING_NS 20000000

void process_destroy(struct process_replay *process)
{
	for (size_t i = 0; i < process->lanes.count; i++)
		lane_destroy(process->lanes.items[i]);
	free(process->lanes.items);
	stored_places_clear(&process->places);
	parked_end_all(&process->context.parked, NULL);
	free(process);
}

static bool is_on_this_host(const struct trace_image *image)
{
	char host[HOST_BYTES];
	host_name(host);
	return strcmp(host, image->process.host) == 0;
}

void process_reread(struct process_replay *process, const struct trace *trace,
                    struct symbol_table *symbols)
{
	struct trace_image *image = process->context.image;
	const struct trace_launch *launch = trace_find_launch(trace, image->process.launch);
	image->has_collector = launch && launch->has_collector;
	image->sampled_ticks = launch && is_on_this_host(image) ? launch->sampled_ticks : 0;
	process->read_ticks = is_on_this_host(image) ? clock_ticks(image->process.clock) : 0;
	struct catalog *catalog = catalog_refresh(symbols, trace, process->image_number);
	process->context.catalog = catalog;
	process->context.is_selective =
	        catalog->has_roots || (launch && (launch->was_paused || launch->stops));
	process->context.places = &process->places;
	if (process->selected)
		chunks_scan(image, trace_listed(trace, image->id));
	stored_places_refresh(&process->places, symbols, catalog, image);
}

struct lane_replay *process_lane(struct process_replay *process, struct replay *replay,
                                 uint32_t slot)
{
	while (process->lanes.count <= slot) {
		struct lane_replay *lane =
		        lane_create(&process->context, replay, process->lanes.count);
		*ARRAY_PUSH(process->lanes) = lane;
	}
	return process->lanes.items[slot];
}

uint64_t process_ticks_now(const struct process_replay *process)
{
	const struct trace_image *image = process->context.image;
	if (!process->context.running || !is_on_this_host(image))
		return 0;
	return clock_ticks(image->process.clock);
}

static uint64_t find_end(const struct process_replay *process, struct chunk_loader *loader)
{
	struct trace_image *image = process->context.image;
	if (process->context.running)
		return process_ticks_now(process);
	if (image->end_ticks)
		return image->end_ticks;
	/* Nobody saw it end, so it lasted to its last sign of life. */
	uint64_t end = samples_last_ticks(&image->samples);
	for (size_t i = 0; i < image->lanes.count; i++) {
		const struct lane_replay *lane = process->lanes.items[i];
		uint64_t last = image->lanes.count > 1
		                        ? chunks_last_ticks(loader, image, &image->lanes.items[i])
		                        : 0;
		end = MAX(MAX(end, last), MAX(lane->clock.ticks, lane->feed.fed_ticks));
	}
	return end;
}

void process_extend(struct process_replay *process, struct replay *replay,
                    struct chunk_loader *loader)
{
	const struct trace_image *image = process->context.image;
	process->context.running = image->alive;
	if (!image->alive && !process->dead_ticks && image->sampled_ticks)
		process->dead_ticks = clock_ticks(image->process.clock);
	process->awaits_samples = image->sampled_ticks &&
	                          (image->alive || image->sampled_ticks < process->dead_ticks);
	uint64_t read_ns = trace_image_ns(image, process->read_ticks);
	process->covered_ticks =
	        image->alive && process->read_ticks
	                ? trace_image_ticks(image, read_ns - MIN(read_ns, WRITING_NS))
	                : 0;
	if (!process->selected)
		return;
	for (size_t i = 0; i < image->lanes.count; i++) {
		struct lane_replay *lane = process_lane(process, replay, i);
		lane->limit = image->alive ? image->lanes.items[i].length : UINT64_MAX;
	}
	process->end_ticks = find_end(process, loader);
}

/* The lanes that have more to replay, as a heap with the earliest waiting event on top. */
struct lane_queue {
	struct lane_replay **lanes;
	size_t count;
};

static bool goes_before(const struct lane_replay *a, const struct lane_replay *b)
{
	return a->next_ticks != b->next_ticks ? a->next_ticks < b->next_ticks : a->slot < b->slot;
}

static int compare_lanes(const void *left, const void *right)
{
	const struct lane_replay *const *a = left, *const *b = right;
	return goes_before(*b, *a) - goes_before(*a, *b);
}

static void sink_top(const struct lane_queue *queue)
{
	struct lane_replay **lanes = queue->lanes;
	for (size_t at = 0, child; (child = 2 * at + 1) < queue->count; at = child) {
		child += child + 1 < queue->count && goes_before(lanes[child + 1], lanes[child]);
		if (goes_before(lanes[at], lanes[child]))
			break;
		struct lane_replay *earlier = lanes[child];
		lanes[child] = lanes[at];
		lanes[at] = earlier;
	}
}

static uint64_t second_ticks(const struct lane_queue *queue)
{
	uint64_t ticks = UINT64_MAX;
	for (size_t i = 1; i <= 2 && i < queue->count; i++)
		if (queue->lanes[i]->next_ticks < ticks)
			ticks = queue->lanes[i]->next_ticks;
	return ticks;
}

static enum lane_stop run_lane(struct process_replay *process, const struct trace *trace,
                               struct lane_replay *lane, struct chunk_loader *loader,
                               uint64_t until)
{
	enum lane_stop stop = lane_run(lane, loader, until);
	for (unsigned i = 0; stop == LANE_MOVED && i < MAX_REREADS; i++) {
		chunk_loader_rest(loader);
		process_reread(process, trace, lane->stack.replay->symbols);
		stop = lane_run(lane, loader, until);
	}
	return stop;
}

/* Until when the lanes of a process that goes on may be replayed; 0 is to their limits. Those are
 * measured one after another, so notes near them may lack the ones that came before. */
static uint64_t horizon_ticks(const struct process_replay *process, const struct replay *replay)
{
	uint64_t sampled = process->context.image->sampled_ticks;
	uint64_t covered = replay->listener ? process->covered_ticks : 0;
	return covered && (!sampled || covered < sampled) ? covered : sampled;
}

bool process_run(struct process_replay *process, const struct trace *trace, struct replay *replay,
                 struct chunk_loader *loader, bool finish)
{
	CLEANUP(free_cleanup)
	struct lane_replay **lanes = xcalloc(process->lanes.count, sizeof(*lanes));
	struct lane_queue queue = {lanes, 0};
	struct trace_image *image = process->context.image;
	process->context.sampled_ticks = finish ? 0 : horizon_ticks(process, replay);
	for (size_t i = 0; i < process->lanes.count; i++) {
		struct lane_replay *lane = process->lanes.items[i];
		lane->next_ticks = lane->clock.ticks;
		if (!lane->state.finished &&
		    (finish || lane->state.position < lane->limit || image->sampled_ticks))
			lanes[queue.count++] = lane;
	}
	/* The lane that is furthest behind goes first, so that old events can be deleted. */
	qsort(lanes, queue.count, sizeof(*lanes), compare_lanes);

	while (queue.count) {
		struct lane_replay *lane = lanes[0];
		enum lane_stop stop = run_lane(process, trace, lane, loader, second_ticks(&queue));
		if (!finish && stop != LANE_WAITING)
			chunks_forget(lane_source(lane), lane->state.position);
		if (stop == LANE_STOPPED)
			return false;
		/* The others' notes must not pass its own. */
		if (stop == LANE_MOVED && !finish && replay->listener)
			break;
		if (stop != LANE_WAITING) {
			if (finish)
				lane_finish(lane, process->end_ticks);
			lanes[0] = lanes[--queue.count];
		}
		sink_top(&queue);
	}
	if (finish) {
		parked_end_all(&process->context.parked, replay);
		process->finished = true;
		const struct replay_listener *listener = replay->listener;
		if (listener && listener->process_end && process->selected)
			listener->process_end(listener->context, process->context.process);
	} else {
		samples_forget(&image->samples, process_sampled_ticks(process));
	}
	return !replay->stopped;
}

uint64_t process_sampled_ticks(const struct process_replay *process)
{
	uint64_t ticks = process->finished ? UINT64_MAX : process->context.sampled_ticks;
	for (size_t i = 0; i < process->lanes.count && !process->finished; i++) {
		const struct lane_replay *lane = process->lanes.items[i];
		if (lane->state.position && lane->feed.fed_ticks < ticks)
			ticks = lane->feed.fed_ticks;
		else if (!lane->state.position && lane->limit)
			ticks = 0;
	}
	return ticks;
}

uint64_t process_backlog(const struct process_replay *process)
{
	uint64_t words = 0;
	for (size_t i = 0; i < process->lanes.count; i++) {
		const struct lane_replay *lane = process->lanes.items[i];
		uint64_t extent = chunks_extent(lane_source(lane));
		if (!lane->state.finished && extent > lane->state.position)
			words += extent - lane->state.position;
	}
	return words;
}

void process_describe(const struct process_replay *process, struct profile_process *out)
{
	static const enum process_end ends[] = {
	        [IMAGE_NO_END] = PROCESS_END_UNKNOWN, [IMAGE_EXITED] = PROCESS_EXITED,
	        [IMAGE_SIGNALED] = PROCESS_SIGNALED,  [IMAGE_EXECED] = PROCESS_EXECED,
	        [IMAGE_DETACHED] = PROCESS_DETACHED,
	};
	const struct trace_image *image = process->context.image;
	out->end = process->context.running ? PROCESS_RUNNING : ends[image->end];
	out->end_code = image->end_code;

	uint64_t end_ticks =
	        process->end_ticks > image->end_ticks ? process->end_ticks : image->end_ticks;
	out->lost_calls = process->sum.lost_calls;
	for (size_t i = 0; i < process->lanes.count; i++) {
		const struct lane_replay *lane = process->lanes.items[i];
		out->lost_calls += lane->state.lost_calls + lane_source(lane)->lost_calls;
		end_ticks = lane->clock.ticks > end_ticks ? lane->clock.ticks : end_ticks;
	}
	out->end_ns = process->context.start_ns + trace_image_ns(image, end_ticks);
	out->count = process->sum.count ?: 1;
	if (!process->sum.count)
		return;
	out->pid = out->parent_pid = 0;
	out->start_ns = process->sum.start_ns;
	out->end_ns = MAX(out->end_ns, process->sum.end_ns);
	out->command_count = MIN(out->command_count, 1);
	out->command[out->command_count] = NULL;
}
