/* The collector's rounds: find new images, drain full chunks, and look after idle processes. */
#include "collect/collector.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/fault_guard.h"
#include "collect/launch_list.h"
#include "collect/mapped_image.h"
#include "collect/worker.h"
#include "system/clock.h"
#include "trace/listing.h"
#include "trace/observe.h"
#include "util/cleanup.h"

#define SHORTEST_SLEEP_NS 100000ULL
/* A burst that comes during a longer sleep would fill a ring. */
#define BUSY_SLEEP_NS MILLISECOND_NS
#define IDLE_SLEEP_NS (10 * MILLISECOND_NS)
#define IDLE_AFTER_NS (500 * MILLISECOND_NS)
/* How soon a process that has gone quiet is checked on. */
#define CHECK_AFTER_NS (20 * MILLISECOND_NS)
/* The longest that a busy thread is expected to wait for its turn. */
#define BUSY_FOR_NS (100 * MILLISECOND_NS)

enum {
	/* Questions to the kernel about idle threads and processes. Rings fill meanwhile. */
	CHECKS_PER_ROUND = 16,
	/* Gained between two rounds. */
	BUSY_WORDS = CHUNK_WORDS / 8,
};

struct followed_image {
	struct mapped_image *mapped;
	pid_t pid;
	uint64_t active_ns, next_check_ns;
	uint64_t retry_ns; /* After a write failed. */
	bool done;
};

struct collector {
	const char *profile;
	struct launch_page *page;
	enum clock_kind clock;
	struct launch_list list;
	struct namer *namer;
	struct chunk_encoder *encoder;
	struct worker worker;
	ARRAY(struct followed_image) images; /* Oldest first. */
	struct collector_totals totals;

	pid_t program;
	/* Its latest image stays unsealed until we know how it ended. */
	const struct mapped_image *program_image;
	int wait_status;
	uint64_t end_ticks;

	uint64_t now_ns, active_ns;
	/* Of the current round. */
	struct followed_image *current;
	uint64_t most_words; /* That a lane has gained. */
	unsigned checks;
	bool behind, new_names, sealed_one;
};

static void follow(void *context, const char *id)
{
	struct collector *collector = context;
	collector->totals.images++;
	struct mapped_image *mapped = image_open(collector->profile, id);
	if (mapped)
		*ARRAY_PUSH(collector->images) =
		        (struct followed_image){.mapped = mapped, .active_ns = collector->now_ns};
}

/* The longer something has been idle, the less often it is looked at. */
static uint64_t next_look(uint64_t now_ns, uint64_t idle_since_ns)
{
	uint64_t delay = (now_ns - idle_since_ns) / 16;
	delay = delay > NS_PER_SECOND ? NS_PER_SECOND : delay;
	return now_ns + (delay < CHECK_AFTER_NS ? CHECK_AFTER_NS : delay);
}

/* A thread that is killed while blocked cannot say that it was off the CPU, so we do. */
static void sample_cpu_time(const struct collector *collector, struct lane *lane)
{
	uint32_t tid = lane->tid;
	struct observation seen;
	if (observe_thread(collector->current->pid, tid, collector->clock, &seen) &&
	    tid == lane->tid) {
		lane->observed_cpu_ns = seen.cpu_ns;
		lane->observed_ticks = seen.ticks;
		memcpy(lane->observed_name, seen.name, sizeof(seen.name));
	}
}

/* A busy thread writes little while a third one has its turn, and nothing while we do. */
static bool awaits_its_turn(const struct collector *collector, struct watched_lane *watched,
                            const struct lane *lane)
{
	uint64_t now = collector->now_ns;
	if (now < watched->busy_until_ns && now >= watched->runnable_until_ns &&
	    thread_is_runnable(collector->current->pid, lane->tid))
		watched->runnable_until_ns = now + CHECK_AFTER_NS;
	return now < watched->runnable_until_ns;
}

/* On a busy thread's own processor we would only take its turn, and that would show as the
 * program's wait. The thread drains as fast, and takes the time out of its profile. */
static bool may_leave_to_thread(const struct lane *lane)
{
	return !lane->dropped_chunks && lane->processor &&
	       lane->processor == (uint32_t)sched_getcpu() + 1;
}

static void visit_lane(struct collector *collector, struct watched_lane *watched)
{
	struct followed_image *image = collector->current;
	struct lane *lane = image_lane(image->mapped, watched);
	if (!lane || !watched->ring_chunks)
		return;
	/* Each read of the cursor costs its thread a cache miss, so this one decides the visit. */
	uint64_t tail = lane->tail, length = lane_length(tail, lane->cursor);
	uint64_t now = collector->now_ns;
	uint64_t gained_words = length - watched->length;
	bool displaces = gained_words >= BUSY_WORDS && may_leave_to_thread(lane);
	if (displaces)
		watched->busy_until_ns = now + BUSY_FOR_NS;
	if (gained_words) {
		if (!displaces && gained_words > collector->most_words)
			collector->most_words = gained_words;
		watched->length = length;
		watched->idle_since_ns = image->active_ns = collector->active_ns = now;
		watched->next_sample_ns = now + CHECK_AFTER_NS;
	} else if (now >= watched->next_sample_ns && collector->checks++ < CHECKS_PER_ROUND) {
		sample_cpu_time(collector, lane);
		watched->next_sample_ns = next_look(now, watched->idle_since_ns);
	}

	/* One chunk a visit, so that lanes take turns. */
	uint64_t full_chunks = length / CHUNK_WORDS - tail;
	if (!full_chunks || displaces || now < image->retry_ns)
		return;
	if (may_leave_to_thread(lane) && awaits_its_turn(collector, watched, lane))
		return;
	struct drain drain = {image->mapped->stem, image->mapped->header, collector->page,
	                      collector->encoder};
	/* The thread meets the same failure when its ring is full, and reports it. */
	if (drain_chunk(&drain, lane) == DRAIN_FAILED)
		image->retry_ns = now + NS_PER_SECOND;
	else
		collector->behind |= full_chunks > 1;
}

static void catch_up(struct collector *collector)
{
	struct followed_image *image = collector->current;
	image_refresh(image->mapped);
	const struct process_record *process = image->pid ? NULL : image_process(image->mapped);
	if (process) {
		image->pid = process->pid;
		if (image->pid == collector->program)
			collector->program_image = image->mapped;
	}
	collector->new_names |= image_submit_catalog(image->mapped, collector->namer);
}

/* A runtime that `attach` has loaded sees no `exec`. The parent is compared since a pid from
 * a container names another process here. */
static void note_unseen_exec(struct mapped_image *dead)
{
	const struct process_record *process = image_process(dead);
	if (process && process->settings.flags & SETTING_ATTACHED && !dead->header->sealed &&
	    dead->header->end == IMAGE_NO_END && process_program(process->pid) &&
	    process->parent_pid &&
	    process_fact(process->pid, FACT_PARENT) == (uint64_t)process->parent_pid)
		dead->header->end = IMAGE_EXECED;
}

static void retire(struct collector *collector)
{
	struct mapped_image *mapped = collector->current->mapped;
	catch_up(collector);
	note_unseen_exec(mapped);
	collector->totals.calls += image_calls(mapped);
	if (!image_retire(mapped, collector->encoder, collector->page) && !collector->totals.fault)
		collector->totals.fault = errno;
	collector->current->done = true;
}

static void visit_image(void *context)
{
	struct collector *collector = context;
	struct followed_image *image = collector->current;
	catch_up(collector);
	for (size_t i = 0; i < image->mapped->lanes.count; i++)
		visit_lane(collector, &image->mapped->lanes.items[i]);

	uint64_t now = collector->now_ns;
	if (now - image->active_ns < CHECK_AFTER_NS || now < image->next_check_ns ||
	    image->mapped == collector->program_image || collector->checks++ >= CHECKS_PER_ROUND)
		return;
	/* Sealing is slow, and rings fill meanwhile. */
	if (collector->sealed_one) {
		collector->behind = true;
		return;
	}
	image->next_check_ns = next_look(now, image->active_ns);
	if (!trace_image_alive(image->mapped->path) &&
	    !image_awaits_children(image->mapped->path)) {
		retire(collector);
		collector->sealed_one = true;
	}
}

/* Lets go of the images that are done, or that were truncated under us. */
static void for_each_image(struct collector *collector, void (*work)(void *collector))
{
	size_t kept = 0;
	for (size_t i = 0; i < collector->images.count; i++) {
		struct followed_image *image = collector->current = &collector->images.items[i];
		bool intact = run_guarded(work, collector);
		if (!intact && !collector->totals.fault)
			collector->totals.fault = EBADMSG;
		if (intact && !image->done) {
			collector->images.items[kept++] = *image;
			continue;
		}
		if (image->mapped == collector->program_image)
			collector->program_image = NULL;
		image_close(image->mapped);
	}
	collector->images.count = kept;
}

/* Aims to come back when the busiest lane has most of another chunk. */
static uint64_t choose_sleep(struct collector *collector, uint64_t since_last_round_ns)
{
	bool idle = collector->now_ns - collector->active_ns > IDLE_AFTER_NS;
	uint64_t longest = idle ? IDLE_SLEEP_NS : BUSY_SLEEP_NS;
	uint64_t period = since_last_round_ns * (CHUNK_WORDS * 3 / 4) / (collector->most_words + 1);
	period = period > longest ? longest : period;
	uint64_t worked = clock_ns(CLOCK_MONOTONIC) - collector->now_ns;
	if (collector->behind)
		return 0;
	return period > worked + SHORTEST_SLEEP_NS ? period - worked : SHORTEST_SLEEP_NS;
}

static uint64_t make_round(void *context)
{
	struct collector *collector = context;
	uint64_t previous_ns = collector->now_ns;
	collector->now_ns = clock_ns(CLOCK_MONOTONIC);
	collector->most_words = collector->checks = 0;
	collector->behind = collector->new_names = collector->sealed_one = false;

	launch_list_read(&collector->list, follow, collector);
	for_each_image(collector, visit_image);
	if (collector->new_names)
		namer_work_ahead(collector->namer);
	return choose_sleep(collector, collector->now_ns - previous_ns);
}

struct collector *collector_start(const char *profile, const struct launch *launch, int launch_fd,
                                  pid_t program, struct namer *namer)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	*collector = (struct collector){
	        .profile = profile,
	        .page = launch->page,
	        .clock = launch->page->clock,
	        .list = {launch_fd, launch->mapped_bytes},
	        .namer = namer,
	        .encoder = encoder_create(),
	        .program = program,
	        .now_ns = now,
	        .active_ns = now,
	};
	worker_start(&collector->worker, "drain", make_round, collector);
	return collector;
}

static void record_end(const struct collector *collector, struct image_header *header)
{
	/* The status then belongs to a program without probes. */
	if (header->sealed || header->end == IMAGE_EXECED)
		return;
	int status = collector->wait_status;
	if (header->end == IMAGE_NO_END || WIFSIGNALED(status))
		header->end_ticks = collector->end_ticks;
	header->end_code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
	header->end = WIFSIGNALED(status) ? IMAGE_SIGNALED : IMAGE_EXITED;
}

static void catch_up_image(void *collector)
{
	catch_up(collector);
}

static void finish_image(void *context)
{
	struct collector *collector = context;
	struct followed_image *image = collector->current;
	if (image->mapped == collector->program_image)
		record_end(collector, image->mapped->header);
	if (trace_image_alive(image->mapped->path)) {
		collector->totals.still_running++;
		collector->totals.calls += image_calls(image->mapped);
		image->done = true;
	} else if (image->mapped != collector->program_image &&
	           image_awaits_children(image->mapped->path)) {
		collector->totals.calls += image_calls(image->mapped);
		image->done = true;
	} else {
		retire(collector);
	}
}

struct collector_totals collector_finish(struct collector *collector, int wait_status)
{
	collector->end_ticks = clock_ticks(collector->clock);
	collector->wait_status = wait_status;
	worker_stop(&collector->worker);
	launch_list_read(&collector->list, follow, collector);
	for_each_image(collector, catch_up_image);
	for_each_image(collector, finish_image);

	struct collector_totals totals = collector->totals;
	free(collector->images.items);
	free(collector->encoder);
	free(collector);
	return totals;
}
