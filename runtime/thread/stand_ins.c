#include "thread/stand_ins.h"

#include "process/run.h"
#include "system/files.h"
#include "thread/shelter.h"
#include "thread/walk.h"

enum {
	/* What the program's stack can spare. More are opened from the shelter. */
	NEAR_FRAMES = 12,
	SHELTERED_FRAMES = 256, /* More need a mapping, which costs as much as a walk of these. */
	MAX_FRAMES = 1 << 20
};

/* The frames that are missing, which fill `frames` from its end. */
struct search {
	struct walk walk;
	const void *entry_probe; /* Calls up to the one that stands there are not missing. */
	uintptr_t entry_stack;
	struct function *tail_caller;   /* Of that one. */
	const struct function *running; /* In the place of the latest call. */
	struct frame *frames;
	uint32_t capacity, count, steps;
	bool is_in_doubt;
};

/* Whether a function that is inlined in the call's code may be open without a frame. */
static bool may_hide_calls(const struct step *step, const struct function *function)
{
	if (function)
		return function->hides_calls;
	return step->module && step->module->has_stray_probes && !unwind_is_outermost(&step->rule);
}

static struct frame stand_in_for(struct function *function, uintptr_t stack_pointer,
                                 const struct unwind_registers *caller)
{
	struct frame frame = {stack_pointer, function->entry.address, &function->stand_in,
	                      (const void *)caller->instruction};
	bool is_stub = function->sites && site_is_stub(function->sites);
	if (is_stub)
		frame.function = TABLE_KEY(KEY_STUB);
	/* Until one of its probes has fired, the frame must suit an exit of either kind. */
	if (is_stub || !function->sites)
		frame.stack = caller->stack_pointer - sizeof(void *);
	return frame;
}

/* Counts on when the room is used up. */
static void add_missing(struct search *search, struct frame frame)
{
	if (++search->count <= search->capacity)
		search->frames[search->capacity - search->count] = frame;
}

/* `stack` is where its return address lies. */
static void add_tail_caller(struct search *search, struct function *function, uintptr_t stack)
{
	if (!function)
		return;
	add_missing(search, (struct frame){stack, TABLE_KEY(KEY_STUB), &function->tail_stand_in,
	                                   *(const void **)stack});
	search->running = function;
}

static void find_missing(struct search *search)
{
	struct walk *walk = &search->walk;
	if (search->entry_stack)
		add_tail_caller(search, search->tail_caller, search->entry_stack);
	for (bool was_interrupted = false, is_hit = false, is_going = true;
	     is_going && search->count <= search->capacity;
	     was_interrupted = walk->is_interrupted) {
		is_going = walk_next(walk);
		search->steps++;
		if (search->entry_probe) {
			if (walk->instruction == (uintptr_t)search->entry_probe)
				search->entry_probe = NULL;
			continue;
		}
		if (!walk->step)
			break;
		if (!was_interrupted)
			add_tail_caller(search, step_tail_caller(walk->step, search->running),
			                walk->stack_pointer - sizeof(void *));
		if (!is_going)
			break;
		struct function *function = step_function(walk->step);
		search->running = function;
		search->is_in_doubt |= !walk->step->is_own && may_hide_calls(walk->step, function);
		/* A timed call that a signal hit, itself or in a probe, has no frame only because
		 * it is about to open one or has just closed it. */
		is_hit |= was_interrupted;
		if (function && function->ever_frameless && function->action != ACTION_SKIP &&
		    function->id && !(is_hit && function->action == ACTION_TIME))
			add_missing(search,
			            stand_in_for(function, walk->stack_pointer, &walk->registers));
		is_hit &= walk->step->is_own && !function;
	}
}

/* Forgets frames that the walk found beyond the innermost open one, having missed it. */
static const struct frame *first_missing(struct search *search)
{
	const struct frame *first = search->frames + search->capacity - search->count;
	const struct frame *top = search->walk.top;
	for (;
	     search->walk.end != WALK_AT_TOP && top && search->count && first->stack >= top->stack;
	     search->count--)
		first++;
	return first;
}

struct deep_search {
	struct search search;
	uint64_t cursor;
	bool is_done;
};

/* Leaves the search as it was unless the frames have room. */
static bool open_with_room(struct search *start, struct frame *frames, uint32_t capacity)
{
	struct search search = *start;
	search.frames = frames;
	search.capacity = capacity;
	find_missing(&search);
	if (search.count > capacity)
		return false;
	const struct frame *first = first_missing(&search);
	event_inherit(first, search.count);
	*start = search;
	return true;
}

static void open_many(void *argument)
{
	struct deep_search *deep = argument;
	if (cursor_now() != deep->cursor)
		return;
	struct frame frames[SHELTERED_FRAMES];
	if (!open_with_room(&deep->search, frames, SHELTERED_FRAMES)) {
		struct frame *mapped = memory_map(-1, 0, MAX_FRAMES * sizeof(*mapped));
		if (!mapped || !open_with_room(&deep->search, mapped, MAX_FRAMES))
			deep->search.walk.end = WALK_LOST;
		memory_unmap(mapped, MAX_FRAMES * sizeof(*mapped));
	}
	deep->cursor = cursor_now();
	deep->is_done = true;
}

static bool open_few(uint64_t *cursor, struct search *search)
{
	const struct frame *first = first_missing(search);
	uint64_t ids[NEAR_FRAMES];
	for (uint32_t i = 0; i < search->count; i++)
		ids[i] = first[i].site->id;
	if (!search->count)
		return true;
	if (!event_commit(*cursor, &(struct event){.code = note_code(NOTE_INHERIT, search->count),
	                                           .words = ids,
	                                           .depth_change = search->count,
	                                           .frames = first}))
		return false;
	/* A handler that has run since has closed them. */
	uint32_t depth = cursor_depth(*cursor) + search->count;
	*cursor = cursor_now();
	return cursor_depth(*cursor) == depth;
}

/* The usual case needs no walk: the caller is always timed, and so holds the innermost frame. */
static const struct function *timed_caller(const struct frame *entry, const struct frame *top)
{
	const struct function *host = entry->site->host;
	if (!site_is_inlined(entry->site)) {
		const struct step *step = step_get(entry->return_address);
		host = step && !step_tail_caller(step, entry->site->function) ? step_function(step)
		                                                              : NULL;
	}
	return host && top->site && host == top->site->host && !host->ever_frameless ? host : NULL;
}

/* Whether the call that holds the innermost frame's place is another, so that its exit was missed.
 */
static bool top_is_stale(const struct walk *walk)
{
	if (walk->end != WALK_AT_TOP || !walk->top)
		return false;
	const struct function *host = walk->top->site->host, *found = step_function(walk->step);
	return found && host && host->ever_frameless && host != found;
}

static enum caller_proof proof_of(const struct search *search)
{
	const struct walk *walk = &search->walk;
	bool arrived = walk->end == (walk->top ? WALK_AT_TOP : WALK_AT_BOTTOM);
	bool in_doubt =
	        search->is_in_doubt ||
	        (arrived && walk->top && may_hide_calls(walk->step, step_function(walk->step)));
	return (arrived || (!walk->top && !search->count)) && !in_doubt ? CALLER_PROVED
	                                                                : CALLER_UNPROVED;
}

NEVER_INLINE enum caller_proof stand_ins_open(uint64_t *cursor, const struct frame *entry,
                                              struct function *tail_caller, uint32_t *steps)
{
	uint32_t depth = cursor_depth(*cursor);
	if (!depth && run.has_roots && !(tail_caller && tail_caller->may_be_root))
		return CALLER_PROVED;
	const struct function *caller =
	        entry && !tail_caller ? timed_caller(entry, &self.frames[depth]) : NULL;
	if (caller)
		return caller->hides_calls ? CALLER_UNPROVED : CALLER_PROVED;

	struct frame near[NEAR_FRAMES];
	const struct search start = {.walk = walk_from_here(depth),
	                             .entry_probe = entry && !site_is_inlined(entry->site)
	                                                    ? entry->site->entry.address
	                                                    : NULL,
	                             .entry_stack = entry ? entry->stack : 0,
	                             .tail_caller = tail_caller,
	                             .running = entry ? entry->site->function : NULL,
	                             .frames = near,
	                             .capacity = NEAR_FRAMES};
	struct search search = start;
	find_missing(&search);
	bool is_settled;
	if (top_is_stale(&search.walk)) {
		event_unwind(*cursor, depth - 1);
		is_settled = false;
	} else if (search.count <= NEAR_FRAMES) {
		is_settled = open_few(cursor, &search);
	} else {
		struct deep_search deep = {.search = start, .cursor = *cursor};
		sheltered(open_many, &deep);
		search = deep.search;
		*cursor = deep.cursor;
		is_settled = deep.is_done;
	}
	*steps += search.steps;
	return is_settled ? proof_of(&search) : CALLER_UNSETTLED;
}

bool stand_in_open_for_jump(uint64_t *cursor, const struct frame *entry,
                            struct function *tail_caller)
{
	struct frame frame;
	struct search search = {.frames = &frame, .capacity = 1};
	add_tail_caller(&search, tail_caller, entry->stack);
	return open_few(cursor, &search);
}

void stand_ins_open_all(const struct walk *start)
{
	if (run.has_roots)
		return;
	sheltered(open_many, &(struct deep_search){.search.walk = *start, .cursor = cursor_now()});
	stand_ins_close();
}
