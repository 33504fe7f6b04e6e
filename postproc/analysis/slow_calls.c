#include "analysis/slow_calls.h"

#include <sys/param.h>

#include "analysis/tag.h"
#include "model/values.h"
#include "trace/id_map.h"
#include "util/cleanup.h"
#include "util/hash.h"

/* Up to this many parts, a search is quicker than an index. */
#define FEW_PARTS 16
/* Deeper frames give back their breakdown's room, of which deep recursion would keep too much. */
#define ROOMY_LEVELS 256

struct frame {
	bool watched; /* A selected function's call that began in view. */
	/* Of the nearest watched frame at or below this one, plus 1; or 0. */
	size_t watched_level;
	struct breakdown breakdowns[GAUGES]; /* Only if it is watched. */
	bool changed_thread;
	struct call_parts parts;
	struct id_map part_index; /* By function; only past FEW_PARTS. */
	uint64_t callees_off_cpu_ns, callees_events;
	char *tag;
	char *inner_tag; /* Serves the frame only if it is the one tag inside it. */
	size_t inner_tags;
	size_t tagged_level; /* Of the nearest tagged frame at or below this one, plus 1; or 0. */
};

/* A frame whose fiber is suspended. */
struct parked_frame {
	uint64_t key[2]; /* Its node and first start. */
	uint32_t thread;
	struct frame frame;
	UT_hash_handle hh;
};

struct kept_breakdowns {
	uint64_t rank, serial;
	struct breakdown of[GAUGES];
};

struct slow_calls {
	struct selection selection;
	size_t limit;
	bool cpu_time;
	enum counter_event event;
	enum gauge ranked_by;
	uint64_t seen;
	ARRAY(struct frame) frames; /* Frames past `count` keep their room for parts. */
	struct parked_frame *parked;
	ARRAY(struct slow_call) kept;
	uint64_t threshold; /* A call must beat it, once the limit has been reached. */
	struct part_medians medians;
	struct typical_calls typical[GAUGES];
	ARRAY(struct kept_breakdowns) breakdowns; /* Slowest first. */
};

struct slow_calls *slow_calls_create(const char *const *patterns, size_t pattern_count,
                                     size_t limit, bool cpu_time, enum counter_event event)
{
	struct slow_calls *search = xcalloc(1, sizeof(*search));
	search->selection =
	        (struct selection){.patterns = patterns, .pattern_count = pattern_count};
	search->limit = limit;
	search->cpu_time = cpu_time;
	search->event = event;
	search->ranked_by = event == COUNTER_EVENTS ? GAUGE_TIME : GAUGE_EVENT;
	return search;
}

static void keep_only(struct slow_calls *search, size_t count)
{
	while (search->kept.count > count) {
		struct slow_call *dropped = &search->kept.items[--search->kept.count];
		free(dropped->tag);
		free((void *)dropped->call.values);
		free(dropped->parts.items);
	}
}

/* This runs for every call in the profile, and few have anything to free. */
static void clear_frame(struct frame *frame)
{
	if (frame->tag || frame->inner_tags || frame->part_index.count) {
		free(TAKE(frame->tag));
		free(TAKE(frame->inner_tag));
		frame->inner_tags = 0;
		id_map_clear(&frame->part_index);
	}
	for (enum gauge gauge = 0; frame->watched && gauge < GAUGES; gauge++)
		breakdown_reset(&frame->breakdowns[gauge]);
	frame->changed_thread = false;
	frame->parts.count = 0;
	frame->callees_off_cpu_ns = frame->callees_events = 0;
}

static void clear_breakdowns(struct breakdown breakdowns[GAUGES])
{
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		breakdown_clear(&breakdowns[gauge]);
}

static void free_frame(struct frame *frame)
{
	clear_frame(frame);
	free(frame->parts.items);
	clear_breakdowns(frame->breakdowns);
}

void slow_calls_cleanup(struct slow_calls **pointer)
{
	struct slow_calls *search = *pointer;
	struct parked_frame *parked = search->parked;
	HASH_CLEAR(hh, search->parked);
	while (parked) {
		struct parked_frame *next = parked->hh.next;
		free_frame(&parked->frame);
		free(parked);
		parked = next;
	}
	for (size_t i = 0; i < search->frames.capacity; i++)
		free_frame(&search->frames.items[i]);
	for (size_t i = 0; i < search->breakdowns.count; i++)
		clear_breakdowns(search->breakdowns.items[i].of);
	free(search->breakdowns.items);
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		typical_calls_clear(&search->typical[gauge]);
	part_medians_clear(&search->medians);
	keep_only(search, 0);
	free(search->kept.items);
	free(search->frames.items);
	selection_cleanup(&search->selection);
	free(search);
}

struct call_part slow_calls_typical(const struct slow_calls *search, uint32_t function,
                                    uint32_t part)
{
	return part_medians_find(&search->medians, function, part);
}

static int compare_calls(const void *left, const void *right)
{
	const struct slow_call *a = left;
	const struct slow_call *b = right;
	if (a->rank != b->rank)
		return a->rank < b->rank ? 1 : -1;
	if (a->call.start_ns != b->call.start_ns)
		return a->call.start_ns > b->call.start_ns ? 1 : -1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

struct slow_call *slow_calls_sorted(struct slow_calls *search, size_t *count)
{
	if (search->kept.count)
		qsort(search->kept.items, search->kept.count, sizeof(struct slow_call),
		      compare_calls);
	keep_only(search, search->limit);
	*count = search->kept.count;
	return search->kept.items;
}

uint64_t slow_calls_seen(const struct slow_calls *search)
{
	return search->seen;
}

bool slow_calls_explain(struct slow_calls *search, const struct profile *profile,
                        const struct slow_call *slow, enum gauge gauge, struct excess *excess)
{
	for (size_t i = 0; i < search->breakdowns.count; i++) {
		struct kept_breakdowns *kept = &search->breakdowns.items[i];
		if (kept->serial != slow->serial)
			continue;
		struct excess_question question = {
		        .profile = profile,
		        .call = &slow->call,
		        .breakdown = &kept->of[gauge],
		        .amount = slow->amounts[gauge],
		        .median = slow_calls_typical(search, slow->call.function, WHOLE_CALL)
		                          .amounts[gauge],
		        .cpu_time = search->cpu_time,
		};
		*excess = excess_explain(&search->typical[gauge], &question);
		return true;
	}
	return false;
}

/* The index of a part, or the count of parts if it is new. */
static size_t find_part(struct frame *frame, uint32_t function)
{
	const struct call_parts *parts = &frame->parts;
	if (parts->count <= FEW_PARTS) {
		size_t at = 0;
		while (at < parts->count && parts->items[at].function != function)
			at++;
		return at;
	}
	for (uint32_t i = frame->part_index.count; i < parts->count; i++)
		id_map_intern(&frame->part_index, parts->items[i].function, i);
	return id_map_intern(&frame->part_index, function, parts->count);
}

static void add_part(struct frame *frame, struct call_part part)
{
	struct call_parts *parts = &frame->parts;
	size_t at = find_part(frame, part.function);
	if (at == parts->count)
		*ARRAY_PUSH(*parts) = (struct call_part){.function = part.function};
	parts->items[at].calls += part.calls;
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		parts->items[at].amounts[gauge] += part.amounts[gauge];
}

static const char *tag_of(const struct slow_calls *search, const struct frame *frame)
{
	if (!frame->tag && frame->inner_tags == 1)
		return frame->inner_tag;
	return frame->tagged_level ? search->frames.items[frame->tagged_level - 1].tag : NULL;
}

static uint64_t on_clock(const struct slow_calls *search, uint64_t ns, uint64_t off_cpu_ns)
{
	return search->cpu_time ? ns - MIN(ns, off_cpu_ns) : ns;
}

static uint64_t own_off_cpu_ns(const struct frame *frame, const struct replay_call *call)
{
	return call->off_cpu_ns - MIN(call->off_cpu_ns, frame->callees_off_cpu_ns);
}

/* Takes the frame's breakdowns, if its call is among the slowest so far. */
static void keep_breakdowns(struct slow_calls *search, struct frame *frame,
                            const struct slow_call *slow)
{
	struct kept_breakdowns *kept = ARRAY_RESERVE(search->breakdowns, EXPLAINED_CALLS);
	size_t at = search->breakdowns.count;
	if (at < EXPLAINED_CALLS)
		search->breakdowns.count++;
	else if (slow->rank > kept[at - 1].rank)
		clear_breakdowns(kept[--at].of);
	else
		return;
	for (; at && kept[at - 1].rank < slow->rank; at--)
		kept[at] = kept[at - 1];
	kept[at] = (struct kept_breakdowns){.rank = slow->rank, .serial = slow->serial};
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
		kept[at].of[gauge] = frame->breakdowns[gauge];
		frame->breakdowns[gauge] = (struct breakdown){0};
	}
}

static uint64_t count_of(const struct slow_calls *search, const struct profile *profile,
                         const struct replay_call *call)
{
	uint32_t counter =
	        call->counts ? profile_find_counter(profile, search->event) : PROFILE_NONE;
	return counter == PROFILE_NONE ? 0 : call->counts->of[counter].inclusive;
}

/* With those of the callees that were only counted, as its exclusive time has theirs. */
static uint64_t own_events(const struct frame *frame, uint64_t events)
{
	return events - MIN(events, frame->callees_events);
}

static enum gauge gauges_in_use(const struct slow_calls *search)
{
	return search->ranked_by == GAUGE_EVENT ? GAUGES : GAUGE_EVENT;
}

static void add_to_typical(struct slow_calls *search, const struct profile *profile,
                           const struct frame *frame, const struct replay_call *call,
                           const struct call_part *whole)
{
	part_medians_add(&search->medians, call->function, whole);
	for (size_t i = 0; i < frame->parts.count; i++)
		part_medians_add(&search->medians, call->function, &frame->parts.items[i]);
	for (size_t i = 0; call->counts && i < profile->counter_count; i++)
		part_medians_add(
		        &search->medians, call->function,
		        &(struct call_part){COUNTER_PART(i),
		                            1,
		                            {[GAUGE_EVENT] = call->counts->of[i].inclusive}});
	for (enum gauge gauge = 0; gauge < gauges_in_use(search); gauge++)
		typical_calls_add(&search->typical[gauge], profile, call->function,
		                  whole->amounts[gauge], &frame->breakdowns[gauge]);
}

static void consider(struct slow_calls *search, const struct profile *profile, struct frame *frame,
                     const struct replay_call *call, uint64_t events)
{
	uint64_t ns = on_clock(search, call->duration_ns, call->off_cpu_ns);
	uint64_t own_ns = on_clock(search, call->exclusive_ns, own_off_cpu_ns(frame, call));
	struct call_part whole = {WHOLE_CALL, 1, {ns, events}};
	add_part(frame, (struct call_part){OWN_CODE, 0, {own_ns, own_events(frame, events)}});
	add_to_typical(search, profile, frame, call, &whole);
	search->seen++;

	uint64_t rank = whole.amounts[search->ranked_by];
	if (search->threshold && rank <= search->threshold)
		return;
	const char *tag = tag_of(search, frame);
	struct slow_call *kept = ARRAY_PUSH(search->kept);
	*kept = (struct slow_call){*call,
	                           replay_call_counts(call),
	                           {ns, events},
	                           rank,
	                           tag ? xstrdup(tag) : NULL,
	                           frame->parts,
	                           frame->changed_thread,
	                           search->seen};
	kept->call.counts = NULL;
	kept->call.start_ns = call->first_start_ns;
	kept->call.values = call_values_copy(call->values);
	frame->parts = (struct call_parts){0};
	keep_breakdowns(search, frame, kept);
	/* Trimming only at twice the limit makes the sort's cost constant for each call. */
	if (search->kept.count / 2 >= search->limit) {
		size_t count;
		const struct slow_call *sorted = slow_calls_sorted(search, &count);
		search->threshold = sorted[count - 1].rank;
	}
}

static void park(struct slow_calls *search, struct frame *frame, const struct replay_call *call)
{
	struct parked_frame *parked = xcalloc(1, sizeof(*parked));
	*parked = (struct parked_frame){
	        .key = {call->node, call->first_start_ns}, .thread = call->thread, .frame = *frame};
	*frame = (struct frame){0};
	HASH_ADD_BYHASHVALUE(hh, search->parked, key, sizeof(parked->key),
	                     hash_pair(parked->key[0], parked->key[1]), parked);
}

static void unpark(struct slow_calls *search, struct frame *frame, const struct replay_call *call)
{
	const uint64_t key[] = {call->node, call->first_start_ns};
	struct parked_frame *parked;
	HASH_FIND_BYHASHVALUE(hh, search->parked, key, sizeof(key), hash_pair(key[0], key[1]),
	                      parked);
	if (!parked)
		return;
	HASH_DEL(search->parked, parked);
	free_frame(frame);
	*frame = parked->frame;
	frame->changed_thread |= parked->thread != call->thread;
	free(parked);
}

static bool on_enter(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct slow_calls *search = context;
	if (search->frames.count == search->frames.capacity)
		ARRAY_RESERVE(search->frames, search->frames.count + 1);
	struct frame *frame = &search->frames.items[search->frames.count++];
	frame->watched = (!call->inherited || call->resumed) && !call->unchosen &&
	                 selection_has(&search->selection, profile, call->function);
	if (call->resumed)
		unpark(search, frame, call);
	size_t level = search->frames.count;
	frame->tagged_level = frame->tag ? level : level > 1 ? frame[-1].tagged_level : 0;
	frame->watched_level = frame->watched ? level : level > 1 ? frame[-1].watched_level : 0;
	return true;
}

/* By gauge, of the innermost watched call that is open; NULL without one. */
static struct breakdown *open_breakdowns(const struct slow_calls *search)
{
	struct frame *frames = search->frames.items;
	size_t level = search->frames.count ? frames[search->frames.count - 1].watched_level : 0;
	return level ? frames[level - 1].breakdowns : NULL;
}

static void add_own_time(struct breakdown *breakdown, const struct frame *frame,
                         const struct replay_call *call)
{
	struct use_amounts *own = &breakdown_row(breakdown, call->node, NO_STEPS)->own;
	uint64_t off_cpu_ns = MIN(own_off_cpu_ns(frame, call), call->exclusive_ns);
	own->of[USE_WORK] += (int64_t)(call->exclusive_ns - off_cpu_ns);
	own->of[USE_BLOCKED] += (int64_t)off_cpu_ns;
}

/* add_own_time() takes all time off the CPU to be blocked. */
static bool on_gap(void *context, const struct profile *profile, const struct replay_gap *gap)
{
	(void)profile;
	struct breakdown *breakdowns = open_breakdowns(context);
	if (breakdowns) {
		struct use_amounts *own =
		        &breakdown_row(&breakdowns[GAUGE_TIME], gap->node, NO_STEPS)->own;
		own->of[USE_BLOCKED] -= (int64_t)gap->preempted_ns;
		own->of[USE_PREEMPTED] += (int64_t)gap->preempted_ns;
	}
	return true;
}

static bool on_sample(void *context, const struct profile *profile,
                      const struct replay_sample *sample)
{
	(void)profile;
	struct slow_calls *search = context;
	struct breakdown *breakdowns = open_breakdowns(search);
	enum gauge gauge = sample->event == COUNTER_EVENTS ? GAUGE_TIME : GAUGE_EVENT;
	if (breakdowns && (gauge == GAUGE_TIME || sample->event == search->event))
		breakdown_add_sample(&breakdowns[gauge], &search->typical[gauge].routes, sample);
	return true;
}

static void pass_tags_up(struct frame *frame, struct frame *caller)
{
	size_t tags = frame->inner_tags + (frame->tag != NULL);
	if (tags && !caller->inner_tags)
		caller->inner_tag = frame->tag ? TAKE(frame->tag) : TAKE(frame->inner_tag);
	caller->inner_tags += tags;
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct slow_calls *search = context;
	struct breakdown *breakdowns = open_breakdowns(search);
	struct frame *frame = &search->frames.items[--search->frames.count];
	if (call->suspended) {
		park(search, frame, call);
		return true;
	}
	uint64_t events = count_of(search, profile, call);
	if (breakdowns)
		add_own_time(&breakdowns[GAUGE_TIME], frame, call);
	if (breakdowns && own_events(frame, events))
		breakdown_row(&breakdowns[GAUGE_EVENT], call->node, NO_STEPS)->own.of[USE_WORK] +=
		        (int64_t)own_events(frame, events);
	if (frame->watched) {
		struct breakdown *outer = open_breakdowns(search);
		for (enum gauge gauge = 0; outer && gauge < gauges_in_use(search); gauge++)
			breakdown_add_inner(&outer[gauge], &frame->breakdowns[gauge], call->node,
			                    &search->typical[gauge].routes, profile);
		consider(search, profile, frame, call, events);
		if (search->frames.count > ROOMY_LEVELS)
			clear_breakdowns(frame->breakdowns);
	}
	if (search->frames.count) {
		frame[-1].callees_off_cpu_ns += call->off_cpu_ns;
		frame[-1].callees_events += events;
		uint64_t ns = on_clock(search, call->duration_ns, call->off_cpu_ns);
		if (frame[-1].watched)
			add_part(frame - 1, (struct call_part){call->function, 1, {ns, events}});
		pass_tags_up(frame, frame - 1);
	}
	clear_frame(frame);
	return true;
}

static bool on_note(void *context, const struct profile *profile, const struct replay_note *note)
{
	(void)profile;
	struct slow_calls *search = context;
	char *tag = search->frames.count ? note_tag(note) : NULL;
	if (tag) {
		struct frame *frame = &search->frames.items[search->frames.count - 1];
		free(frame->tag);
		frame->tag = tag;
		frame->tagged_level = search->frames.count;
	}
	return true;
}

struct replay_listener slow_calls_listener(struct slow_calls *search)
{
	return (struct replay_listener){.context = search,
	                                .enter = on_enter,
	                                .leave = on_leave,
	                                .gap = on_gap,
	                                .sample = on_sample,
	                                .note = on_note};
}
