#include "model/ended_processes.h"

#include <string.h>
#include <sys/param.h>

#include "model/account.h"
#include "model/annex.h"
#include "model/ended_threads.h"
#include "util/cleanup.h"

/* The first processes stay apart, up to either limit, and as many again that ended abruptly. */
enum {
	KEPT_PROCESSES = 100,
	KEPT_COSTS = 100000,
};

struct kept {
	size_t processes, costs;
};

struct folding {
	struct session *session;
	const char *launch_id;
	bool *may_fold; /* By image, below `count`. */
	size_t count;
	ARRAY(struct process_replay *) sums; /* With those that may become one. */
};

static bool is_of_launch(const struct folding *folding, const struct process_replay *process)
{
	return strcmp(process->context.image->process.launch, folding->launch_id) == 0;
}

/* A damaged process stays, since the warnings about it come from its files. */
static bool is_whole(const struct process_replay *process)
{
	bool whole = !process->context.image->damage.messages.count;
	for (size_t i = 0; i < process->lanes.count; i++)
		whole &= !process->lanes.items[i]->state.damaged &&
		         !lane_source(process->lanes.items[i])->dropped_chunks;
	return whole;
}

static bool has_kept_events(const struct session *session, const struct trace_image *image)
{
	const struct listed_image *listed = trace_listed(&session->trace, image->id);
	return session->keeps_events && listed && listed->chunk_paths.count;
}

/* By image. Free it. */
static size_t *count_costs(const struct session *session)
{
	size_t *costs = xcalloc(session->processes.count, sizeof(*costs));
	for (size_t i = 0; i < session->tally.threads.count; i++) {
		const struct tally_thread *thread = &session->tally.threads.items[i];
		costs[session->symbols->process_catalogs.items[thread->process]->image] +=
		        thread->cells.list.count;
	}
	return costs;
}

static bool try_to_keep(struct kept *kept, size_t costs)
{
	if (kept->processes >= KEPT_PROCESSES || kept->costs >= KEPT_COSTS)
		return false;
	kept->processes++;
	kept->costs += costs;
	return true;
}

/* Returns whether there are any. */
static bool find_candidates(struct folding *folding)
{
	CLEANUP(free_cleanup) size_t *costs = count_costs(folding->session);
	struct kept kept = {0}, kept_abrupt = {0};
	bool found = false;
	for (size_t i = 0; i < folding->count; i++) {
		const struct process_replay *process = folding->session->processes.items[i];
		struct trace_image *image = process->context.image;
		if (!process->finished || process->is_in_sum || process->sum.count ||
		    !is_of_launch(folding, process))
			continue;
		bool is_abrupt = image->end == IMAGE_NO_END || image->end == IMAGE_SIGNALED;
		if (try_to_keep(is_abrupt ? &kept_abrupt : &kept, costs[i]))
			continue;
		/* The seal says that the collector has done with it, and that its children all have
		 * their images. */
		trace_image_reread_seal(image);
		found |= folding->may_fold[i] = image->sealed && is_whole(process) &&
		                                !has_kept_events(folding->session, image);
	}
	return found;
}

static void spare(struct folding *folding, uint32_t image)
{
	if (image < folding->count)
		folding->may_fold[image] = false;
}

static bool is_new(struct id_map *seen, uint64_t key)
{
	size_t fresh = seen->count;
	return id_map_intern(seen, key, fresh) == fresh;
}

/* A summary names things by the first catalog that has them. */
static void spare_origins(struct folding *folding)
{
	const struct symbol_table *symbols = folding->session->symbols;
	for (size_t i = 0; i < symbols->routines.count; i++) {
		const struct routine *routine = &symbols->routines.items[i];
		spare(folding, routine->origin.image);
		if (routine->function.cuts)
			spare(folding, routine->cut_image);
	}
	for (size_t i = 0; i < symbols->call_lines.count; i++)
		spare(folding, symbols->call_lines.items[i].origin.image);

	struct id_map modules = {0}, untimed = {0};
	for (size_t image = 0; image < folding->count; image++) {
		const struct catalog *catalog = symbols->catalogs.items[image];
		bool is_first = false;
		for (size_t i = 0; i < catalog->modules.count; i++)
			is_first |= is_new(&modules, (uintptr_t)catalog->modules.items[i]);
		for (size_t i = 0; i < catalog->collector_modules.count; i++)
			is_first |=
			        is_new(&modules, (uintptr_t)catalog->collector_modules.items[i]);
		/* Nothing else says that --lean has stopped timing a function. */
		for (size_t i = 0; catalog->untimed.slots && i <= catalog->untimed.mask; i++)
			if (catalog->untimed.slots[i].id == 1)
				is_first |= is_new(&untimed, catalog->untimed.slots[i].key);
		if (is_first)
			spare(folding, image);
	}
	id_map_clear(&modules);
	id_map_clear(&untimed);
}

static const char *program_of(const struct trace_image *image)
{
	return image->arguments.count ? image->arguments.items[0] : "";
}

static bool are_alike(const struct process_replay *left, const struct process_replay *right)
{
	const struct trace_image *a = left->context.image, *b = right->context.image;
	return a->end == b->end && a->end_code == b->end_code &&
	       a->process.rank == b->process.rank && !left->lanes.count == !right->lanes.count &&
	       strcmp(program_of(a), program_of(b)) == 0;
}

/* NULL if it is the first of its kind. */
static struct process_replay *find_sum(struct folding *folding, struct process_replay *process)
{
	for (size_t i = 0; i < folding->sums.count; i++)
		if (are_alike(folding->sums.items[i], process))
			return folding->sums.items[i];
	*ARRAY_PUSH(folding->sums) = process;
	return NULL;
}

static void hand_over_threads(struct session *session, const struct process_replay *process,
                              const struct process_replay *sum)
{
	const struct annex *annex = session_annex(session);
	if (annex)
		annex->forget_process(annex->listener.context, session->publisher.profile,
		                      process->context.process);
	for (size_t i = 0; i < session->tally.threads.count; i++) {
		struct tally_thread *thread = &session->tally.threads.items[i];
		if (thread->process == process->context.process) {
			thread->process = sum->context.process;
			thread->open_path = ROOT_CELL;
		}
	}
}

static void add_process(struct session *session, struct process_replay *sum,
                        struct process_replay *process)
{
	if (!sum->sum.count) {
		sum->sum = (struct process_sum){.count = 1, .start_ns = sum->context.start_ns};
		hand_over_threads(session, sum, sum);
	}
	const struct profile_process *facts =
	        &session->publisher.profile->processes[process->context.process];
	sum->sum.count++;
	sum->sum.lost_calls += facts->lost_calls;
	sum->sum.start_ns = MIN(sum->sum.start_ns, facts->start_ns);
	sum->sum.end_ns = MAX(sum->sum.end_ns, facts->end_ns);
	account_add_to_sum(&sum->sum, process);
	hand_over_threads(session, process, sum);

	for (size_t i = 0; i < process->lanes.count; i++) {
		struct lane_replay *lane = process->lanes.items[i];
		for (size_t j = 0; j < lane->warnings.count; j++)
			lane_warn(sum->lanes.items[0], lane->warnings.items[j].kind,
			          lane->warnings.items[j].routine);
		lane_destroy(lane);
	}
	process->lanes.count = 0;
	process->is_in_sum = true;
	trace_pass_over(&session->trace, process->context.image->id);
}

/* Children go first, since one that stays needs its ancestors' catalogs. */
static size_t fold_candidates(struct folding *folding)
{
	struct session *session = folding->session;
	const struct annex *annex = session_annex(session);
	for (size_t i = 0; i < folding->count; i++) {
		struct process_replay *process = session->processes.items[i];
		if (process->sum.count && is_of_launch(folding, process))
			*ARRAY_PUSH(folding->sums) = process;
		if (annex &&
		    annex->names_process(annex->listener.context, process->context.process))
			spare(folding, i);
	}
	size_t folded = 0;
	for (size_t i = session->processes.count; i-- > 0;) {
		struct process_replay *process = session->processes.items[i];
		struct process_replay *sum = i < folding->count && folding->may_fold[i]
		                                     ? find_sum(folding, process)
		                                     : NULL;
		if (sum) {
			add_process(session, sum, process);
			folded++;
		} else if (!process->is_in_sum) {
			spare(folding,
			      trace_find_image(&session->trace,
			                       process->context.image->process.forked_from));
		}
	}
	free(folding->sums.items);
	return folded;
}

bool ended_processes_fold(struct session *session, const char *launch_id, size_t *count,
                          struct error *err)
{
	CLEANUP(free_cleanup) bool *may_fold = xcalloc(session->processes.count, sizeof(*may_fold));
	struct folding folding = {.session = session,
	                          .launch_id = launch_id,
	                          .may_fold = may_fold,
	                          .count = session->processes.count};
	if (!find_candidates(&folding))
		return true;
	/* Finds the children of those that were seen sealed. */
	if (!session_refresh(session, err))
		return false;
	session_describe(session);
	spare_origins(&folding);
	*count += fold_candidates(&folding);
	session->threads_after_fold = 0;
	ended_threads_fold(session);
	return true;
}
