/* Gathers the calls that the HTML report's timeline shows, in bounded memory. */
#include "html/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/tag.h"
#include "report/counters.h"
#include "report/values.h"
#include "util/cleanup.h"

#define MOST_SPANS 100000
#define FIRST_GRAIN_NS 64
#define CAPTION_COLUMNS 120

static uint64_t span_length(const struct span *span)
{
	return span->end_ns - span->start_ns;
}

/* Spans arrive as calls end: callees before their caller. Returns whether a span was stored. */
static bool track_add(struct track *track, const struct span *span, uint64_t grain_ns)
{
	if (!track->runs.items || track->runs.capacity < span->depth + 2)
		ARRAY_RESERVE(track->runs, span->depth + 2);
	struct span *run = &track->runs.items[span->depth];
	/* What remains of the callees' run is too short to see, and must not join the next call's.
	 */
	run[1].calls = 0;

	if (!run->calls || span_length(span) >= grain_ns ||
	    span->start_ns - run->end_ns >= grain_ns) {
		*run = *span;
	} else {
		run->end_ns = span->end_ns;
		run->calls += span->calls;
		run->time_ns += span->time_ns;
		run->caption = 0;
		if (run->function != span->function)
			run->function = PROFILE_NONE;
	}
	if (span_length(run) < grain_ns)
		return false;
	*ARRAY_PUSH(track->spans) = *run;
	run->calls = 0;
	return true;
}

static void track_clear(struct track *track)
{
	free(track->spans.items);
	free(track->runs.items);
}

/* Passes the stored spans through again at a coarser grain. Returns how many are left. */
static size_t track_coarsen(struct track *track, uint64_t grain_ns)
{
	struct track fine = *track;
	*track = (struct track){0};
	for (size_t i = 0; i < fine.spans.count; i++)
		track_add(track, &fine.spans.items[i], grain_ns);
	track_clear(&fine);
	/* The calls that are open now may not be those under which these runs began. */
	for (size_t depth = 0; depth < track->runs.capacity; depth++)
		track->runs.items[depth].calls = 0;
	return track->spans.count;
}

static void count_span(struct timeline *timeline)
{
	timeline->span_count++;
	while (timeline->span_count > MOST_SPANS && timeline->grain_ns < UINT64_MAX / 2) {
		timeline->grain_ns = timeline->grain_ns ? 2 * timeline->grain_ns : FIRST_GRAIN_NS;
		timeline->span_count = 0;
		for (size_t i = 0; i < timeline->threads.count; i++) {
			struct thread_tracks *tracks = &timeline->threads.items[i];
			timeline->span_count += track_coarsen(&tracks->calls, timeline->grain_ns) +
			                        track_coarsen(&tracks->waits, timeline->grain_ns);
		}
	}
}

static struct thread_tracks *tracks_of(struct timeline *timeline, uint32_t thread)
{
	if (thread >= timeline->threads.count) {
		ARRAY_RESERVE(timeline->threads, thread + 1);
		timeline->threads.count = thread + 1;
	}
	return &timeline->threads.items[thread];
}

/* Calls under one tag end one after another, and so share its text. */
static uint32_t keep_caption(struct timeline *timeline, const struct profile *profile,
                             const struct replay_call *call, const char *tag)
{
	size_t count = timeline->captions.count;
	if (!call->values && !tag && !call->counts)
		return 0;
	char *caption = call_caption(call->values, tag, CAPTION_COLUMNS);
	if (call->counts) {
		CLEANUP(free_cleanup) char *counts = call_counts_text(profile, call->counts);
		CLEANUP(free_cleanup) char *start = caption;
		caption = xasprintf("%s [%s]", start, counts);
	}
	if (count && strcmp(timeline->captions.items[count - 1], caption) == 0)
		free(caption);
	else
		*ARRAY_PUSH(timeline->captions) = caption;
	return timeline->captions.count;
}

static void add_call(struct timeline *timeline, const struct profile *profile,
                     struct thread_tracks *tracks, const struct replay_call *call)
{
	struct span span = {.start_ns = call->start_ns,
	                    .end_ns = call->end_ns,
	                    .calls = 1,
	                    .time_ns = call->duration_ns,
	                    .function = call->function,
	                    .depth = call->depth};
	if (span_length(&span) >= timeline->grain_ns)
		span.caption = keep_caption(timeline, profile, call,
		                            call_tags_get(&tracks->tags, call->depth));
	if (track_add(&tracks->calls, &span, timeline->grain_ns))
		count_span(timeline);
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct timeline *timeline = context;
	struct thread_tracks *tracks = tracks_of(timeline, call->thread);
	if (call->depth <= timeline->depth_limit)
		add_call(timeline, profile, tracks, call);
	else
		timeline->cut_depth = true;
	if (call->depth < tracks->tags.by_depth.count)
		call_tags_leave(&tracks->tags, call->depth);
	return true;
}

static bool on_note(void *context, const struct profile *profile, const struct replay_note *note)
{
	(void)profile;
	char *text = note_tag(note);
	if (text)
		call_tags_set(&tracks_of(context, note->thread)->tags, note->depth, text);
	return true;
}

static bool on_gap(void *context, const struct profile *profile, const struct replay_gap *gap)
{
	(void)profile;
	struct timeline *timeline = context;
	struct span span = {.start_ns = gap->start_ns,
	                    .end_ns = gap->end_ns,
	                    .calls = 1,
	                    .time_ns = gap->off_cpu_ns,
	                    .function = PROFILE_NONE};
	if (track_add(&tracks_of(timeline, gap->thread)->waits, &span, timeline->grain_ns))
		count_span(timeline);
	return true;
}

struct replay_listener timeline_listener(struct timeline *timeline)
{
	return (struct replay_listener){
	        .context = timeline, .leave = on_leave, .gap = on_gap, .note = on_note};
}

void timeline_clear(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->threads.count; i++) {
		track_clear(&timeline->threads.items[i].calls);
		track_clear(&timeline->threads.items[i].waits);
		call_tags_clear(&timeline->threads.items[i].tags);
	}
	for (size_t i = 0; i < timeline->captions.count; i++)
		free(timeline->captions.items[i]);
	free(timeline->captions.items);
	free(timeline->threads.items);
	*timeline = (struct timeline){0};
}
