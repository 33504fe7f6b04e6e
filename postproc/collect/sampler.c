#include "collect/sampler.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "collect/counter_choice.h"
#include "collect/counter_events.h"
#include "collect/fault_guard.h"
#include "collect/kernel_symbols.h"
#include "collect/launch_list.h"
#include "collect/perf_events.h"
#include "collect/sampled_process.h"
#include "collect/worker.h"
#include "system/clock.h"
#include "trace/listing.h"
#include "util/cleanup.h"

/* Live views lag by this much. */
#define STORE_EVERY_NS (100 * MILLISECOND_NS)
#define CHECK_LIFE_EVERY_NS NS_PER_SECOND
/* Rounds start frequent and thin out, so that short runs get wait samples too. */
#define SHORTEST_SLEEP_NS (2 * MILLISECOND_NS)
#define LONGEST_SLEEP_NS (40 * MILLISECOND_NS)

enum {
	SLEEPS_IN_RUN_SO_FAR = 128,
	SLEEPS_IN_RING = 6,
	LOOKS_PER_ROUND = 8,
};

/* A look that found its thread blocked. */
struct seen_wait {
	pid_t pid, tid;
	uint64_t monotonic_ns, weight_ns;
	struct stack_copy stack;
	char room[STACK_COPY_MAX_BYTES];
};

struct launch_sampler {
	const char *profile;
	struct launch_page *page;
	enum clock_kind clock;
	struct launch_list list;
	struct namer *namer;
	struct worker worker;
	bool samples_time;
	struct perf_events *perf;        /* NULL where the kernel refuses. */
	struct counter_events *counters; /* NULL without --counters. */
	struct rlimit given_files;       /* The next program that we start must get it too. */

	struct code_file *files;
	struct kernel_symbols kernel;
	uint64_t highest_in_kernel;
	struct sampled_process *processes;       /* By pid. */
	ARRAY(struct sampled_image *) newcomers; /* Not yet given to their processes. */
	pid_t watched_pid;                       /* Whose lane is the next to be looked at. */
	size_t watched_lane;

	uint64_t start_ns, sleep_ns, stored_ns;
	struct clock_pair earlier, now; /* The ends of the stretch that this round covers. */
	bool is_summarized;             /* So a stop may end. */
	bool is_paused, is_last_round;
	bool stayed_paused; /* Through the whole stretch. */
	uint32_t resumes;
	bool broken; /* A file that we had mapped was cut. */
	int fault;
	struct walked_stack walked;
	struct seen_wait waits[LOOKS_PER_ROUND];
	size_t wait_count, waits_taken;
};

static struct sampled_process *find_process(struct launch_sampler *sampler, pid_t pid)
{
	struct sampled_process *process;
	HASH_FIND_INT(sampler->processes, &pid, process);
	return process;
}

static struct sampled_process *get_process(struct launch_sampler *sampler, pid_t pid)
{
	struct sampled_process *process = find_process(sampler, pid);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(sampler->processes, pid, process);
	}
	return process;
}

static void store(struct launch_sampler *sampler, struct sampled_image *image)
{
	if (image && !sampled_image_store(image, sampler->page, &sampler->kernel, sampler->namer) &&
	    !sampler->fault)
		sampler->fault = errno;
}

static void end_process(struct launch_sampler *sampler, struct sampled_process *process)
{
	if (!process)
		return;
	store(sampler, process->image);
	HASH_DEL(sampler->processes, process);
	sampled_process_destroy(process);
}

static void add_newcomer(void *context, const char *id)
{
	struct launch_sampler *sampler = context;
	struct sampled_image *image = sampled_image_open(sampler->profile, id);
	if (image)
		*ARRAY_PUSH(sampler->newcomers) = image;
}

/* In step with perf's news, since one pid may go through several images within a round. */
static void admit_images(struct launch_sampler *sampler, uint64_t until_ns)
{
	size_t kept = 0;
	for (size_t i = 0; i < sampler->newcomers.count; i++) {
		struct sampled_image *image = sampler->newcomers.items[i];
		if (image->process.start_monotonic_ns > until_ns) {
			sampler->newcomers.items[kept++] = image;
			continue;
		}
		struct sampled_process *process = get_process(sampler, image->process.pid);
		store(sampler, process->image);
		sampled_process_set_image(process, image);
	}
	sampler->newcomers.count = kept;
}

static uint64_t ticks_at(const struct launch_sampler *sampler, uint64_t monotonic_ns)
{
	struct clock_pair from = sampler->earlier, to = sampler->now;
	int64_t span = (int64_t)(to.monotonic_ns - from.monotonic_ns);
	return from.ticks + (__int128)(int64_t)(monotonic_ns - from.monotonic_ns) *
	                            (int64_t)(to.ticks - from.ticks) / (span ? span : 1);
}

/* `facts` has the weight, and what the stack cannot tell. `stack` may be NULL. */
static void keep_sample(struct launch_sampler *sampler, struct sampled_process *process, pid_t tid,
                        uint64_t monotonic_ns, const struct stack_copy *stack,
                        struct stored_sample facts)
{
	struct walked_stack *walked = &sampler->walked;
	if (stack) {
		sampled_process_walk(process, &sampler->files, sampler->now.monotonic_ns, stack,
		                     walked);
		facts.flags |= walked->sample.flags;
		facts.depth = walked->sample.depth;
	}
	sampled_image_add(process->image, tid, ticks_at(sampler, monotonic_ns), facts,
	                  walked->frames);
	if (process->image->waiting_bytes > MAX_BATCH_BYTES / 2)
		store(sampler, process->image);
}

static bool is_recorded(const struct launch_sampler *sampler, const struct sampled_process *process)
{
	return process && process->image && !sampler->stayed_paused;
}

static void take_sample(struct launch_sampler *sampler, struct sampled_process *process,
                        const struct perf_news *news)
{
	struct stored_sample facts = {.weight_ns = news->sample.weight_ns};
	if (news->sample.kernel_address) {
		uint64_t address = news->sample.kernel_address;
		sampler->highest_in_kernel = MAX(sampler->highest_in_kernel, address);
		facts.flags = SAMPLE_IN_KERNEL;
		facts.kernel_place =
		        sampled_image_kernel_place(process->image, &sampler->kernel, address);
	}
	keep_sample(sampler, process, news->tid, news->monotonic_ns, &news->sample.stack, facts);
}

static void pass_waits(struct launch_sampler *sampler, uint64_t until_ns)
{
	admit_images(sampler, until_ns);
	for (; sampler->waits_taken < sampler->wait_count; sampler->waits_taken++) {
		const struct seen_wait *wait = &sampler->waits[sampler->waits_taken];
		struct sampled_process *process = find_process(sampler, wait->pid);
		if (wait->monotonic_ns > until_ns)
			break;
		if (is_recorded(sampler, process))
			keep_sample(sampler, process, wait->tid, wait->monotonic_ns, &wait->stack,
			            (struct stored_sample){.weight_ns = wait->weight_ns,
			                                   .flags = STORED_WAIT});
	}
}

static void take_count(struct launch_sampler *sampler, const struct counter_sample *sample)
{
	struct sampled_process *process = find_process(sampler, sample->pid);
	if (!is_recorded(sampler, process))
		return;
	/* A sample that comes late to a shortcut may be its function's. A fault there is ours. */
	if (sample->stack && counter_table[sample->event].period == 1) {
		sampled_process_refresh(process, sampler->now.monotonic_ns);
		uint64_t instruction = sample->stack->registers.instruction;
		if (ranges_find(&process->image->own_code, instruction) &&
		    !ranges_find(&process->image->copied_code, instruction))
			return;
	}
	keep_sample(sampler, process, sample->tid, sample->monotonic_ns, sample->stack,
	            (struct stored_sample){.amount = sample->amount,
	                                   .flags = STORED_COUNTER |
	                                            sample->event << STORED_EVENT_SHIFT});
}

/* Deals with all that came before a piece of perf's news. */
static void pass_time(struct launch_sampler *sampler, uint64_t until_ns)
{
	struct counter_sample sample;
	while (sampler->counters && counter_events_next(sampler->counters, until_ns, &sample)) {
		pass_waits(sampler, sample.monotonic_ns);
		take_count(sampler, &sample);
	}
	pass_waits(sampler, until_ns);
}

static void hear(void *context, const struct perf_news *news)
{
	struct launch_sampler *sampler = context;
	pass_time(sampler, news->monotonic_ns);
	struct sampled_process *process = find_process(sampler, news->pid);
	switch (news->kind) {
	case PERF_NEWS_SAMPLE:
		if (is_recorded(sampler, process))
			take_sample(sampler, process, news);
		break;
	case PERF_NEWS_MAPPING:
		sampled_process_map(
		        get_process(sampler, news->pid), news->mapping.start,
		        news->mapping.start + news->mapping.size, news->mapping.offset,
		        code_file_get(&sampler->files, news->mapping.path, news->mapping.inode));
		break;
	case PERF_NEWS_FORK:
		end_process(sampler, process);
		sampled_process_inherit(get_process(sampler, news->pid),
		                        find_process(sampler, news->parent));
		break;
	case PERF_NEWS_EXEC:
		end_process(sampler, process);
		break;
	case PERF_NEWS_EXIT:
		/* Other threads may go on. */
		if (process && process->image)
			process->next_life_check_ns = 0;
		else
			end_process(sampler, process);
		break;
	case PERF_NEWS_LOSS:
		sampler->page->lost_samples += news->lost;
		break;
	case PERF_NEWS_THROTTLE:
		sampler->page->throttlings++;
		break;
	}
}

static void look_at_lane(struct launch_sampler *sampler, struct sampled_process *process,
                         size_t slot)
{
	struct mapped_image *mapped = process->image->mapped;
	const struct lane *lane = image_lane(mapped, &mapped->lanes.items[slot]);
	struct seen_wait *wait = &sampler->waits[sampler->wait_count];
	struct wait_watch *watch = ARRAY_RESERVE(process->watches, slot + 1) + slot;
	wait->pid = process->pid;
	if (!lane || !(wait->tid = (pid_t)lane->tid))
		return;
	wait->weight_ns =
	        wait_look(watch, wait->pid, wait->tid, sampler->sleep_ns, &wait->stack, wait->room);
	wait->monotonic_ns = watch->blocked_ns;
	sampler->wait_count += wait->weight_ns != 0;
}

/* Lanes take turns, so the cost does not grow with the threads. */
static void look_for_waits(struct launch_sampler *sampler)
{
	struct sampled_process *process = find_process(sampler, sampler->watched_pid);
	if (!process) {
		process = sampler->processes;
		sampler->watched_lane = 0;
	}
	for (unsigned looks = 0; process; process = process->hh.next, sampler->watched_lane = 0) {
		if (!process->image || !sampled_process_is_visible(process, &sampler->files))
			continue;
		image_refresh(process->image->mapped);
		for (; sampler->watched_lane < process->image->mapped->lanes.count;
		     sampler->watched_lane++) {
			sampler->watched_pid = process->pid;
			if (looks++ == LOOKS_PER_ROUND)
				return;
			look_at_lane(sampler, process, sampler->watched_lane);
		}
	}
	sampler->watched_pid = 0;
}

/* A process that was dead at one call is let go at the next, when all its news has come. */
static void store_all(struct launch_sampler *sampler)
{
	struct sampled_process *process, *next;
	uint64_t now = sampler->stored_ns = sampler->now.monotonic_ns;
	HASH_ITER(hh, sampler->processes, process, next) {
		if (process->is_dead) {
			end_process(sampler, process);
			continue;
		}
		store(sampler, process->image);
		if (process->image && now >= process->next_life_check_ns) {
			process->is_dead = !trace_image_alive(process->image->mapped->path);
			process->next_life_check_ns = now + CHECK_LIFE_EVERY_NS;
		}
	}
	if (sampler->counters)
		counter_events_note_multiplexing(sampler->counters);
	sampler->page->sampled_ticks = sampler->now.ticks;
}

static void close_events(struct launch_sampler *sampler)
{
	perf_events_close(TAKE(sampler->perf));
	counter_events_close(TAKE(sampler->counters));
}

static void sample_round(void *context)
{
	struct launch_sampler *sampler = context;
	sampler->wait_count = sampler->waits_taken = 0;
	if (sampler->samples_time)
		look_for_waits(sampler);
	sampler->earlier = sampler->now;
	sampler->now = clock_pair_read(sampler->clock);
	uint32_t resumes = sampler->page->resumes;
	sampler->stayed_paused = sampler->is_paused && resumes == sampler->resumes;
	sampler->resumes = resumes;
	sampler->is_paused = sampler->page->paused || sampler->page->stopped;
	if (sampler->stayed_paused && sampler->page->stopped && !sampler->is_summarized)
		close_events(sampler);

	launch_list_read(&sampler->list, add_newcomer, sampler);
	if (sampler->counters)
		counter_events_begin_round(sampler->counters);
	if (sampler->perf)
		perf_events_read(sampler->perf, sampler->now.monotonic_ns, hear, sampler);
	pass_time(sampler, sampler->now.monotonic_ns);
	if (sampler->counters)
		counter_events_end_round(sampler->counters);
	bool has_names = !sampler->highest_in_kernel ||
	                 kernel_symbols_approach(&sampler->kernel, sampler->highest_in_kernel);
	if (sampler->is_last_round ||
	    (has_names && sampler->now.monotonic_ns - sampler->stored_ns >= STORE_EVERY_NS))
		store_all(sampler);
}

static void stop_sampling(void *context)
{
	struct launch_sampler *sampler = context;
	close_events(sampler);
	for (size_t i = 0; i < MAX_COUNTERS && !sampler->broken; i++)
		sampler->page->counters[i].flags &= ~COUNTER_UNFINISHED;
	if (sampler->samples_time)
		sampler->page->sampler = SAMPLER_TIMER;
	sampler->page->sampled_ticks = 0;
}

static uint64_t make_round(void *context)
{
	struct launch_sampler *sampler = context;
	sampler->broken = sampler->broken || !run_guarded(sample_round, sampler);
	if (sampler->broken) {
		run_guarded(stop_sampling, sampler);
		return 3600 * NS_PER_SECOND;
	}
	uint64_t sleep = (sampler->now.monotonic_ns - sampler->start_ns) / SLEEPS_IN_RUN_SO_FAR;
	sleep = MIN(MAX(sleep, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS);
	if (sampler->perf)
		sleep = MIN(sleep, perf_events_patience_ns(sampler->perf) / SLEEPS_IN_RING);
	if (sampler->counters)
		sleep = MIN(sleep, counter_events_patience_ns(sampler->counters));
	sampler->sleep_ns = sleep;
	/* Uneven, lest the looks keep step with a loop that sleeps. */
	return sleep / 2 + checksum_of(&sampler->now, sizeof(sampler->now), 0) % (sleep + 1);
}

static bool open_counters(struct launch_sampler *sampler, pid_t program, bool is_running,
                          struct error *err)
{
	struct launch_counter *counters = sampler->page->counters;
	sampler->counters = counter_events_open(counters, program, is_running);
	if (!sampler->counters)
		return counters_refuse("the events of --counters", errno, err);
	for (size_t i = 0; i < MAX_COUNTERS && *counters[i].name; i++)
		counters[i].flags |= COUNTER_UNFINISHED;
	return true;
}

static void open_clock(struct launch_sampler *sampler, pid_t program, bool is_running)
{
	struct launch_page *page = sampler->page;
	sampler->perf = perf_events_open(program, is_running, page->sample_hertz);
	page->perf_refusal = sampler->perf ? 0 : errno;
	page->perf_paranoia = perf_paranoia();
	if ((page->used_perf = sampler->perf != NULL))
		page->sampler = SAMPLER_PERF;
}

struct launch_sampler *sampler_open(const char *profile, const struct launch *launch, int launch_fd,
                                    pid_t program, struct error *err)
{
	struct launch_sampler *sampler = xcalloc(1, sizeof(*sampler));
	struct launch_page *page = sampler->page = launch->page;
	uint64_t flags = launch->record->settings.flags;
	sampler->profile = profile;
	sampler->is_summarized = flags & SETTING_SUMMARY;
	sampler->samples_time = flags & SETTING_SAMPLE;
	sampler->clock = page->clock;
	sampler->list = (struct launch_list){launch_fd, launch->mapped_bytes};
	getrlimit(RLIMIT_NOFILE, &sampler->given_files);
	rlim_t most_files = sampler->given_files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){most_files, most_files});

	/* Counters get the lockable memory first, since no timer can stand in for them. */
	bool is_running = flags & SETTING_ATTACHED;
	if (flags & SETTING_COUNTERS && !open_counters(sampler, program, is_running, err)) {
		sampler_finish(sampler);
		return NULL;
	}
	if (sampler->samples_time)
		open_clock(sampler, program, is_running);
	if (sampler->counters && !sampler->perf)
		sampler->perf = perf_events_open_without_samples(program, is_running);
	sampler->now = clock_pair_read(sampler->clock);
	sampler->start_ns = sampler->stored_ns = sampler->now.monotonic_ns;
	sampler->sleep_ns = SHORTEST_SLEEP_NS;
	sampler->is_paused = page->paused;
	page->sampled_ticks = sampler->now.ticks;
	return sampler;
}

void sampler_start(struct launch_sampler *sampler, struct namer *namer)
{
	sampler->namer = namer;
	worker_start(&sampler->worker, "samples", make_round, sampler);
}

int sampler_finish(struct launch_sampler *sampler)
{
	if (!sampler)
		return 0;
	worker_stop(&sampler->worker);
	sampler->is_last_round = true;
	if (sampler->counters)
		counter_events_expect_end(sampler->counters);
	if (sampler->namer)
		make_round(sampler);
	run_guarded(stop_sampling, sampler);
	setrlimit(RLIMIT_NOFILE, &sampler->given_files);

	struct sampled_process *process = sampler->processes;
	HASH_CLEAR(hh, sampler->processes);
	while (process) {
		struct sampled_process *next = process->hh.next;
		sampled_process_destroy(process);
		process = next;
	}
	for (size_t i = 0; i < sampler->newcomers.count; i++)
		sampled_image_close(sampler->newcomers.items[i]);
	free(sampler->newcomers.items);
	code_files_free(sampler->files);
	kernel_symbols_clear(&sampler->kernel);
	int fault = sampler->broken ? EBADMSG : sampler->fault;
	free(sampler);
	return fault;
}
