/* Whether a call is long enough shows only at its end, so a slice begins late: when it, or a call
 * inside it, turns out to be wanted. That still yields the slices in the order of time. */
#include "export/timeline.h"

#include <search.h>
#include <string.h>

#include "export/focus.h"
#include "export/full_names.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "text/units.h"
#include "util/cleanup.h"
#include "util/memory.h"

enum {
	VIEWER_DEPTH = 255, /* Perfetto drops deeper slices. */
	PID_BITS = 22,
	FIRST_SPARE_ID = 1 << 30,
};

struct open_call {
	uint32_t function;
	size_t level;
	uint64_t start_ns;
};

struct timeline {
	const struct export_request *request;
	const struct timeline_sink *sink; /* NULL while counting. */
	struct labels names;
	ARRAY(bool) matches; /* By function. */
	ARRAY(const char *) hosts;
	ARRAY(int) pids, tids; /* As shown, by process and by thread; 0 until then. */
	void *taken_ids;       /* A tsearch() tree of both. */
	int spare_ids;
	ARRAY(struct open_call) open;
	size_t begun;         /* How many of the open calls have their slice. */
	char *announced_name; /* The thread's; NULL before its first slice. */
	uint64_t slices;
	size_t deepest;
};

static void keep_key(void *key)
{
	(void)key;
}

static void timeline_free(struct timeline *timeline)
{
	labels_cleanup(&timeline->names);
	free(timeline->matches.items);
	free(timeline->hosts.items);
	free(timeline->pids.items);
	free(timeline->tids.items);
	tdestroy(timeline->taken_ids, keep_key);
	free(timeline->open.items);
	free(timeline->announced_name);
}

static int compare_ids(const void *left, const void *right)
{
	return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

/* Viewers know processes and threads by their ids alone, which exec, containers and long runs
 * reuse. */
static int take_id(struct timeline *timeline, int wanted)
{
	while (!wanted || tfind((void *)(intptr_t)wanted, &timeline->taken_ids, compare_ids))
		wanted = FIRST_SPARE_ID + timeline->spare_ids++;
	tsearch((void *)(intptr_t)wanted, &timeline->taken_ids, compare_ids);
	return wanted;
}

static int id_on_host(struct timeline *timeline, const struct profile_process *process, int id)
{
	size_t host = 0;
	while (host < timeline->hosts.count &&
	       strcmp(timeline->hosts.items[host], process->host) != 0)
		host++;
	if (host == timeline->hosts.count)
		*ARRAY_PUSH(timeline->hosts) = process->host;
	return (int)(((size_t)id + (host << PID_BITS)) & INT32_MAX);
}

static void choose_ids(struct timeline *timeline, const struct profile *profile, uint32_t id)
{
	const struct profile_thread *thread = &profile->threads[id];
	const struct profile_process *process = &profile->processes[thread->process];
	ARRAY_RESERVE(timeline->pids, profile->process_count);
	ARRAY_RESERVE(timeline->tids, profile->thread_count);
	int *pid = &timeline->pids.items[thread->process];
	int *tid = &timeline->tids.items[id];
	if (!*pid)
		*pid = take_id(timeline, id_on_host(timeline, process, process->pid));
	if (!*tid)
		*tid = thread->tid == process->pid
		               ? *pid
		               : take_id(timeline, id_on_host(timeline, process, thread->tid));
}

static void announce_thread(struct timeline *timeline, const struct profile *profile, uint32_t id)
{
	const struct profile_thread *thread = &profile->threads[id];
	const struct profile_process *process = &profile->processes[thread->process];
	const char *program = process->command_count ? basename(process->command[0]) : "";
	CLEANUP(free_cleanup)
	char *process_name = process->rank < 0 ? xstrdup(program)
	                                       : xasprintf("%s, rank %d", program, process->rank);
	CLEANUP(free_cleanup) char *safe_process_name = text_safe(process_name);
	CLEANUP(free_cleanup) char *safe_name = text_safe(thread->name);
	choose_ids(timeline, profile, id);
	struct timeline_thread described = {id, timeline->pids.items[thread->process],
	                                    timeline->tids.items[id], safe_name, safe_process_name};
	timeline->sink->thread(timeline->sink->context, &described);
	free(timeline->announced_name);
	timeline->announced_name = xstrdup(thread->name);
}

static bool on_enter(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct timeline *timeline = context;
	while (timeline->matches.count <= call->function) {
		bool matches = focus_matches(timeline->request,
		                             &profile->functions[timeline->matches.count]);
		*ARRAY_PUSH(timeline->matches) = matches;
	}
	size_t depth = timeline->open.count;
	size_t level =
	        focus_level(timeline->request, depth ? timeline->open.items[depth - 1].level : 0,
	                    timeline->matches.items[call->function]);
	*ARRAY_PUSH(timeline->open) = (struct open_call){call->function, level, call->start_ns};
	return true;
}

static const char *name_of(struct timeline *timeline, const struct profile *profile, uint32_t id)
{
	struct labels *names = &timeline->names;
	if (id >= names->count) {
		names->of = xreallocarray(names->of, id + 1, sizeof(*names->of));
		for (; names->count <= id; names->count++)
			names->of[names->count] = text_safe(profile->functions[names->count].name);
	}
	return names->of[id];
}

static void begin_open_calls(struct timeline *timeline, const struct profile *profile,
                             uint32_t thread)
{
	const struct timeline_sink *sink = timeline->sink;
	timeline->slices += timeline->open.count - timeline->begun;
	if (timeline->deepest < timeline->open.count)
		timeline->deepest = timeline->open.count;
	if (sink && !timeline->announced_name)
		announce_thread(timeline, profile, thread);
	for (size_t i = timeline->begun; sink && i < timeline->open.count; i++) {
		const struct open_call *call = &timeline->open.items[i];
		sink->begin(sink->context, call->function,
		            name_of(timeline, profile, call->function), call->start_ns);
	}
	timeline->begun = timeline->open.count;
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct timeline *timeline = context;
	const struct export_request *request = timeline->request;
	const struct open_call *open = &timeline->open.items[timeline->open.count - 1];
	if (open->level && open->level <= request->depth &&
	    call->duration_ns >= request->min_time_ns)
		begin_open_calls(timeline, profile, call->thread);
	if (timeline->begun == timeline->open.count--) {
		timeline->begun--;
		if (timeline->sink)
			timeline->sink->end(timeline->sink->context, profile, call);
	}
	return !timeline->sink || !ferror_unlocked(request->out);
}

static bool on_thread_end(void *context, const struct profile *profile, uint32_t thread)
{
	struct timeline *timeline = context;
	if (timeline->announced_name &&
	    strcmp(timeline->announced_name, profile->threads[thread].name) != 0)
		announce_thread(timeline, profile, thread);
	free(TAKE(timeline->announced_name));
	return true;
}

static bool replay(struct export_request *request, struct timeline *timeline, struct error *err)
{
	struct replay_listener listener = {.context = timeline,
	                                   .enter = on_enter,
	                                   .leave = on_leave,
	                                   .thread_end = on_thread_end};
	return request->load(
	        request, &(struct export_load){.listener = &listener, .needs_events = true}, err);
}

bool timeline_prepare(struct export_request *request, uint64_t viewer_slices, struct error *err)
{
	CLEANUP(timeline_free) struct timeline timeline = {.request = request};
	if (!replay(request, &timeline, err))
		return false;
	if (!timeline.slices)
		print_warning("no call is left to show; try a shorter --min-time");
	if (timeline.slices > viewer_slices)
		print_warning(
		        "the timeline has %s calls, and its viewer handles about %s; trim it with "
		        "--min-time (such as 10us), --from and --to, or --depth",
		        format_count(timeline.slices).text, format_count(viewer_slices).text);
	if (timeline.deepest > VIEWER_DEPTH)
		print_warning(
		        "calls nest %s deep, and Perfetto may show only %d levels; trim them with "
		        "--depth",
		        format_count(timeline.deepest).text, VIEWER_DEPTH);
	return true;
}

bool timeline_write(struct export_request *request, const struct timeline_sink *sink,
                    struct error *err)
{
	CLEANUP(timeline_free) struct timeline timeline = {.request = request, .sink = sink};
	/* While the program runs, a second replay may number the functions differently. */
	if (!request->profile->running)
		timeline.names = full_names_create(request->profile);
	return replay(request, &timeline, err);
}
