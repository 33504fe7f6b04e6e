#include "model/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "util/cleanup.h"

enum {
	MAX_WORKERS = 16,
	/* Bounds the memory of finished lanes that wait for a long one before them. */
	MAX_UNMERGED = 64,
	PULSE_NS = 50000000,
};

struct job {
	struct process_replay *process;
	struct lane_replay *lane;
	struct tally tally;
	bool done;
};

struct crew {
	const struct replay *shared;
	ARRAY(struct job) jobs;
	_Atomic uint64_t words; /* Replayed since the last pulse. */
	pthread_mutex_t lock;   /* Guards the rest, and job.done. */
	pthread_cond_t changed;
	size_t started, merged;
};

size_t parallel_workers(size_t lane_count)
{
	cpu_set_t cpus;
	size_t count =
	        sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_WORKERS;
	count = count < MAX_WORKERS ? count : MAX_WORKERS;
	return count < lane_count ? count : lane_count;
}

static bool count_words(struct replay *replay, uint64_t words)
{
	struct crew *crew = replay->pulse_context;
	atomic_fetch_add_explicit(&crew->words, words, memory_order_relaxed);
	return true;
}

static void do_job(struct crew *crew, struct job *job, struct chunk_loader *loader)
{
	struct replay replay = {.tally = &job->tally,
	                        .symbols = crew->shared->symbols,
	                        .raw = crew->shared->raw,
	                        .pulse = count_words,
	                        .pulse_context = crew};
	tally_init(&job->tally, crew->shared->tally->keep_thread_cells);
	struct replay *usual = job->lane->stack.replay;
	job->lane->stack.replay = &replay;
	job->lane->moved = lane_run(job->lane, loader, UINT64_MAX) == LANE_MOVED;
	lane_finish(job->lane, job->process->end_ticks);
	job->lane->stack.replay = usual;
}

static void *work(void *argument)
{
	struct crew *crew = argument;
	CLEANUP(chunk_loader_cleanup) struct chunk_loader *loader = chunk_loader_create();
	pthread_mutex_lock(&crew->lock);
	while (crew->started < crew->jobs.count) {
		if (crew->started - crew->merged >= MAX_UNMERGED) {
			pthread_cond_wait(&crew->changed, &crew->lock);
			continue;
		}
		struct job *job = &crew->jobs.items[crew->started++];
		pthread_mutex_unlock(&crew->lock);
		do_job(crew, job, loader);
		pthread_mutex_lock(&crew->lock);
		job->done = true;
		pthread_cond_broadcast(&crew->changed);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* Waits a short while at most. */
static bool await_job(struct crew *crew, const struct job *job)
{
	struct timespec until;
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += PULSE_NS;
	until.tv_sec += until.tv_nsec / 1000000000;
	until.tv_nsec %= 1000000000;
	pthread_mutex_lock(&crew->lock);
	if (!job->done)
		pthread_cond_timedwait(&crew->changed, &crew->lock, &until);
	bool done = job->done;
	pthread_mutex_unlock(&crew->lock);
	return done;
}

static void merge_jobs(struct crew *crew, struct replay *replay, bool alone)
{
	CLEANUP(chunk_loader_cleanup)
	struct chunk_loader *loader = alone ? chunk_loader_create() : NULL;
	for (size_t next = 0; next < crew->jobs.count;) {
		struct job *job = &crew->jobs.items[next];
		if (alone)
			do_job(crew, job, loader);
		bool done = alone || await_job(crew, job);
		if (replay->pulse)
			replay->pulse(replay, atomic_exchange(&crew->words, 0));
		if (!done)
			continue;
		tally_merge(replay->tally, &job->tally);
		pthread_mutex_lock(&crew->lock);
		crew->merged = ++next;
		pthread_cond_broadcast(&crew->changed);
		pthread_mutex_unlock(&crew->lock);
	}
}

void parallel_run(struct process_replay *const *processes, size_t count, struct replay *replay)
{
	struct crew crew = {.shared = replay,
	                    .lock = PTHREAD_MUTEX_INITIALIZER,
	                    .changed = PTHREAD_COND_INITIALIZER};
	for (size_t i = 0; i < count; i++) {
		struct process_replay *process = processes[i];
		process->context.ordered = false;
		process->context.parallel = process->finished = true;
		for (size_t j = 0; j < process->lanes.count; j++)
			*ARRAY_PUSH(crew.jobs) =
			        (struct job){.process = process, .lane = process->lanes.items[j]};
	}

	pthread_t workers[MAX_WORKERS];
	size_t started = 0, wanted = parallel_workers(crew.jobs.count);
	while (started < wanted && pthread_create(&workers[started], NULL, work, &crew) == 0)
		started++;
	merge_jobs(&crew, replay, !started);
	for (size_t i = 0; i < started; i++)
		pthread_join(workers[i], NULL);
	free(crew.jobs.items);
}
