#include "model/stack.h"

#include <stdlib.h>

#include "model/publish.h"
#include "model/spans.h"

enum ending {
	RETURNED,
	SUSPENDED,
	UNFINISHED
};

#define TELL(stack, callback, ...)                                                                 \
	do {                                                                                       \
		struct replay *replay_ = (stack)->replay;                                          \
		const struct replay_listener *listener_ = replay_->listener;                       \
		if (listener_ && listener_->callback && !replay_->stopped)                         \
			replay_->stopped = !listener_->callback(                                   \
			        listener_->context, replay_->publisher->profile, __VA_ARGS__);     \
	} while (0)

static const struct frame_detail blank_detail = {
        .folded_calls = ID_NONE,
        .site = ID_NONE,
        .spans = {ID_NONE, ID_NONE, ID_NONE},
};

void stack_init(struct stack *stack, struct replay *replay, const struct catalog *catalog,
                uint32_t process)
{
	*stack = (struct stack){.replay = replay,
	                        .catalog = catalog,
	                        .thread = ID_NONE,
	                        .who = {.process = process}};
	*ARRAY_PUSH(stack->frames) =
	        (struct frame){.path = ROOT_CELL, .routine = NO_CALLER, .flags = FRAME_DETAILED};
	*ARRAY_PUSH(stack->details) = blank_detail;
}

void stack_clear(struct stack *stack)
{
	free(stack->frames.items);
	free(stack->details.items);
	id_map_clear(&stack->open);
	open_values_clear(&stack->values);
	free(stack->counts.items);
	*stack = (struct stack){0};
}

struct tally_thread *stack_thread(struct stack *stack)
{
	if (stack->thread == ID_NONE || stack->replay->counted_threads)
		return &stack->who;
	return &stack->replay->tally->threads.items[stack->thread];
}

void stack_list_thread(struct stack *stack)
{
	if (stack->thread != ID_NONE)
		return;
	struct replay *replay = stack->replay;
	if (replay->counted_threads)
		stack->thread = id_map_find(replay->counted_threads, thread_key(&stack->who));
	if (stack->thread == ID_NONE) {
		stack->thread = replay->tally->threads.count;
		*ARRAY_PUSH(replay->tally->threads) = stack->who;
	}
	if (replay->listener)
		publish_thread(replay->publisher, stack->thread);
	TELL(stack, thread_begin, stack->thread);
}

static struct frame *top(const struct stack *stack)
{
	return &stack->frames.items[stack->depth];
}

static const struct frame_detail *detail_at(const struct stack *stack, size_t depth)
{
	return stack->frames.items[depth].flags & FRAME_DETAILED ? &stack->details.items[depth]
	                                                         : &blank_detail;
}

static bool within_roots(const struct stack *stack)
{
	return stack->root_depth || !stack->catalog->has_roots;
}

static bool within_choice(const struct stack *stack)
{
	return stack->chosen_depth || !stack->replay->choices;
}

bool stack_is_plain(const struct stack *stack)
{
	return stack->in_view && stack->thread != ID_NONE && !stack->replay->counted_threads &&
	       within_roots(stack) && within_choice(stack) && !(top(stack)->flags & FRAME_FOLDED) &&
	       !stack->catalog->has_call_sites && !stack->values.has_note;
}

static void find_path(struct stack *stack, size_t depth)
{
	struct replay *replay = stack->replay;
	struct tally *tally = replay->tally;
	struct frame *frame = &stack->frames.items[depth];
	uint32_t path = ID_NONE;
	if (!(frame[-1].flags & FRAME_FOLDED)) {
		path = id_map_find(&tally->index,
		                   cell_key(CELL_PATH, frame[-1].path, frame->routine));
		if (path == ID_NONE &&
		    (!replay->max_paths || tally->path_count < replay->max_paths))
			path = tally_cell(tally, CELL_PATH, frame[-1].path, frame->routine);
	}
	if (path == ID_NONE)
		spans_fold(stack, depth);
	else
		frame->path = path;
	tally_touch(tally, frame->path);
	if (replay->listener)
		publish_cells(replay->publisher);
}

static struct replay_call describe_call(const struct stack *stack, size_t depth)
{
	const struct publisher *publisher = stack->replay->publisher;
	const struct frame *frame = &stack->frames.items[depth];
	return (struct replay_call){
	        .thread = stack->thread,
	        .function = publisher->function_of_routine.items[frame->routine],
	        .node = publisher->node_of_cell.items[frame->path],
	        .depth = stack->details.items[depth].depth,
	        .start_ns = stack->details.items[depth].start_ns,
	        .inherited = frame->flags & FRAME_INHERITED,
	        .resumed = frame->flags & FRAME_RESUMED,
	        .unchosen = !within_choice(stack),
	        .first_start_ns = stack->details.items[depth].first_start_ns,
	        .values = open_values_at(&stack->values, depth),
	};
}

/* Sets up frames[depth], whose id is set. Returns whether it is shown. */
static bool open_frame(struct stack *stack, size_t depth, unsigned flags)
{
	struct frame *frame = &stack->frames.items[depth];
	*frame = (struct frame){.path = frame[-1].path,
	                        .routine = frame[-1].routine,
	                        .id = frame->id,
	                        .flags = FRAME_UNSEEN,
	                        .start = stack->clock};
	if (!stack->in_view)
		return false;

	const struct frame_detail *caller = detail_at(stack, depth - 1);
	struct frame_detail fresh = blank_detail;
	fresh.depth = caller->depth;
	fresh.folded_calls = caller->folded_calls;
	struct frame_detail *detail = &ARRAY_RESERVE(stack->details, depth + 1)[depth];
	*detail = fresh;
	frame->flags |= FRAME_DETAILED | (frame[-1].flags & FRAME_FOLDED);

	uint32_t entry = catalog_routine(stack->catalog, frame->id);
	if (entry & ENTRY_ROOT && !stack->root_depth)
		stack->root_depth = depth;
	const struct call_values *values = open_values_at(&stack->values, depth);
	enum call_choice choice = values && stack->replay->choices
	                                  ? call_choices_get(stack->replay->choices, values)
	                                  : CALL_NOT_ASKED;
	if (choice == CALL_CHOSEN && !stack->chosen_depth)
		stack->chosen_depth = depth;
	bool is_wanted = within_choice(stack) ? choice != CALL_REJECTED
	                                      : stack->replay->with_unchosen_callers;
	if (entry & ENTRY_HIDDEN || !is_wanted || !within_roots(stack))
		return false;

	stack_list_thread(stack);
	frame->flags = FRAME_DETAILED | flags | (values ? FRAME_VALUED : 0);
	frame->routine = entry & ENTRY_INDEX;
	detail->began = detail->credited = stack->spent;
	detail->start_ns = detail->first_start_ns = stack->now_ns;
	detail->depth++;
	find_path(stack, depth);
	return true;
}

static void announce(struct stack *stack, size_t depth)
{
	if (!stack->replay->listener)
		return;
	struct replay_call call = describe_call(stack, depth);
	TELL(stack, enter, &call);
}

static size_t push(struct stack *stack, uint64_t id)
{
	if (id >= stack->catalog->entries.count)
		id = 0;
	stack->depth++;
	ARRAY_RESERVE(stack->frames, stack->depth + 1)[stack->depth].id = id;
	return stack->depth;
}

static void add_own_cost(struct stack *stack, const struct cost *cost)
{
	struct tally *tally = stack->replay->tally;
	cost_add(tally_touch(tally, top(stack)->path), cost);
	if (top(stack)->flags & FRAME_FOLDED)
		cost_add(tally_touch(tally, stack->details.items[stack->depth].folded_calls), cost);
	cost_add(&stack->spent, cost);
}

void stack_note_values(struct stack *stack, const uint64_t *words, size_t count)
{
	if (stack->replay->listener || stack->replay->choices)
		open_values_note(&stack->values, words, count);
}

void stack_enter(struct stack *stack, uint64_t id, uint32_t call_line, bool unproved)
{
	size_t depth = push(stack, id);
	if (stack->values.has_note)
		open_values_enter(&stack->values, depth,
		                  catalog_recipe(stack->replay->symbols, stack->catalog, id));
	if (!open_frame(stack, depth, 0))
		return;
	add_own_cost(stack, &(struct cost){{[METRIC_CALLS] = 1}});
	stack->details.items[stack->depth].began.of[METRIC_CALLS]++;
	if (call_line != ID_NONE)
		spans_count_site(stack, call_line);
	if (unproved) {
		struct tally *tally = stack->replay->tally;
		tally_touch(tally, tally_cell(tally, CELL_COUNTED, NO_CALLER, top(stack)->routine));
	}
	announce(stack, stack->depth);
}

void stack_inherit(struct stack *stack, uint64_t id, const struct call_progress *progress)
{
	bool known = progress && !progress->foreign;
	size_t depth = push(stack, id);
	open_values_resume(&stack->values, depth, progress ? progress->values : NULL);
	if (!open_frame(stack, depth, FRAME_INHERITED | (known ? 0 : FRAME_FOREIGN)))
		return;
	if (progress && progress->routine != NO_CALLER) {
		struct frame_detail *detail = &stack->details.items[stack->depth];
		top(stack)->flags |= FRAME_RESUMED;
		detail->first_start_ns = progress->first_start_ns;
		top(stack)->start -= progress->duration_ns;
		detail->callees_ns = progress->callees_ns;
		detail->began.of[METRIC_OFF_CPU] -= progress->off_cpu_ns;
		detail->began.of[METRIC_CALLS] -= progress->inner_calls;
	}
	if (progress && progress->counts) {
		open_counts_resume(&stack->counts, depth, progress->counts);
		top(stack)->flags |= FRAME_WITH_EVENTS;
	}
	announce(stack, stack->depth);
}

struct call_progress stack_progress(const struct stack *stack, size_t depth)
{
	const struct frame *frame = &stack->frames.items[depth];
	struct call_progress progress = {.id = frame->id,
	                                 .routine = frame->flags & FRAME_UNSEEN ? NO_CALLER
	                                                                        : frame->routine,
	                                 .foreign = frame->flags & (FRAME_FOREIGN | FRAME_UNSEEN),
	                                 .duration_ns = stack->clock - frame->start};
	if (frame->flags & FRAME_DETAILED) {
		const struct frame_detail *detail = &stack->details.items[depth];
		progress.first_start_ns = detail->first_start_ns;
		progress.callees_ns = detail->callees_ns;
		progress.off_cpu_ns = cost_off_cpu(&stack->spent, stack->replay->raw) -
		                      cost_off_cpu(&detail->began, stack->replay->raw);
		progress.inner_calls =
		        stack->spent.of[METRIC_CALLS] - detail->began.of[METRIC_CALLS];
	}
	return progress;
}

void replay_record_duration(struct replay *replay, const struct call_progress *progress)
{
	if (!progress->foreign && !replay->counted_threads)
		histogram_add(&replay->tally->durations.items[progress->routine],
		              progress->duration_ns);
}

static void report_leave(struct stack *stack, size_t depth, enum ending ending)
{
	struct call_progress progress = stack_progress(stack, depth);
	struct frame_detail *caller = &stack->details.items[depth - 1];
	if (stack->frames.items[depth].flags & FRAME_UNSEEN) {
		caller->callees_ns += progress.callees_ns;
		return;
	}
	/* Only this stretch: the caller's progress has the earlier ones. */
	struct cost stretch = cost_since(&stack->spent, &stack->details.items[depth].began);
	caller->callees_ns += cost_time(&stretch, stack->replay->raw);

	struct replay_call call = describe_call(stack, depth);
	call.end_ns = stack->now_ns;
	call.duration_ns = progress.duration_ns;
	if (progress.callees_ns < progress.duration_ns)
		call.exclusive_ns = progress.duration_ns - progress.callees_ns;
	call.off_cpu_ns = progress.off_cpu_ns;
	call.inner_calls = progress.inner_calls;
	call.counts = open_counts_at(&stack->counts, depth);
	call.suspended = ending == SUSPENDED;
	call.unfinished = ending == UNFINISHED;
	TELL(stack, leave, &call);
}

/* Undoes open_frame(), except for the frame's id. */
static void close_frame(struct stack *stack, size_t depth, enum ending ending)
{
	struct frame *frame = &stack->frames.items[depth];
	if (stack->open.count)
		spans_close(stack, depth);
	if (stack->replay->listener && frame->flags & FRAME_DETAILED)
		report_leave(stack, depth, ending);
	if (frame->flags & FRAME_WITH_EVENTS) {
		open_counts_close(&stack->counts, depth, frame->flags & FRAME_UNSEEN);
		frame[-1].flags |= depth > 1 ? FRAME_WITH_EVENTS : 0;
	}
	if (ending != SUSPENDED && !(frame->flags & FRAME_UNSEEN)) {
		struct call_progress progress = stack_progress(stack, depth);
		replay_record_duration(stack->replay, &progress);
	}
	if (frame->flags & FRAME_STALE) {
		tally_touch(stack->replay->tally, frame[-1].path);
		frame[-1].flags |= FRAME_STALE;
	}
	if (stack->root_depth == depth)
		stack->root_depth = 0;
	if (stack->chosen_depth == depth)
		stack->chosen_depth = 0;
	*frame = (struct frame){.id = frame->id, .flags = FRAME_UNSEEN};
}

void stack_leave(struct stack *stack)
{
	if (stack->values.has_note)
		open_values_return(&stack->values, stack->depth);
	if (stack->depth)
		close_frame(stack, stack->depth--, RETURNED);
	open_values_trim(&stack->values, stack->depth);
}

static void close_all(struct stack *stack, enum ending ending)
{
	for (size_t depth = stack->depth; depth > 0; depth--)
		close_frame(stack, depth, ending);
}

void stack_abandon(struct stack *stack)
{
	close_all(stack, UNFINISHED);
	open_values_trim(&stack->values, stack->depth = 0);
}

/* NULL for a hidden frame, whose caller keeps them. */
static struct call_counts *copy_counts(const struct stack *stack)
{
	const struct call_counts *counts = open_counts_at(&stack->counts, stack->depth);
	if (!counts || top(stack)->flags & FRAME_UNSEEN)
		return NULL;
	struct call_counts *copy = xcalloc(1, sizeof(*copy));
	*copy = *counts;
	return copy;
}

void stack_suspend(struct stack *stack, struct call_progress *calls)
{
	for (; stack->depth; stack->depth--) {
		calls[stack->depth - 1] = stack_progress(stack, stack->depth);
		calls[stack->depth - 1].values =
		        call_values_copy(open_values_at(&stack->values, stack->depth));
		calls[stack->depth - 1].counts = copy_counts(stack);
		close_frame(stack, stack->depth, SUSPENDED);
	}
	open_values_trim(&stack->values, 0);
}

/* Notes how far the thread has come. */
static void mark_progress(struct stack *stack)
{
	if (!stack->in_view)
		return;
	stack_thread(stack)->end_ns = stack->now_ns;
	stack_thread(stack)->open_path = top(stack)->path;
}

void stack_set_view(struct stack *stack, bool in_view)
{
	if (in_view == stack->in_view)
		return;
	mark_progress(stack);
	stack->in_view = in_view;
	if (!in_view) {
		close_all(stack, UNFINISHED);
		return;
	}
	if (stack->thread == ID_NONE)
		stack->who.start_ns = stack->now_ns;
	for (size_t depth = 1; depth <= stack->depth; depth++)
		if (open_frame(stack, depth, FRAME_INHERITED | FRAME_FOREIGN))
			announce(stack, depth);
}

/* Gives back the room that a deep thread took, before its totals need theirs. */
static void shrink(struct stack *stack)
{
	enum {
		KEPT_FRAMES = 16
	};
	if (stack->frames.capacity <= KEPT_FRAMES)
		return;
	stack->frames.items = xreallocarray(stack->frames.items, KEPT_FRAMES, sizeof(struct frame));
	stack->details.items = xreallocarray(stack->details.items, 1, sizeof(struct frame_detail));
	stack->frames.capacity = KEPT_FRAMES;
	stack->details.capacity = 1;
}

void stack_end_thread(struct stack *stack)
{
	struct replay *replay = stack->replay;
	stack_set_view(stack, false);
	open_values_trim(&stack->values, stack->depth = 0);
	stack_end_turn(stack);
	shrink(stack);
	if (stack->thread != ID_NONE) {
		tally_retire(replay->tally, stack->thread);
		if (replay->listener)
			publish_thread(replay->publisher, stack->thread);
		TELL(stack, thread_end, stack->thread);
	}
	stack->thread = ID_NONE;
	stack->who = (struct tally_thread){.process = stack->who.process};
}

void stack_charge(struct stack *stack, const struct cost *cost, uint64_t end_ns)
{
	uint64_t start_ns = stack->now_ns;
	stack->now_ns = end_ns;
	if (!stack->in_view)
		return;
	if (top(stack)->flags & FRAME_UNSEEN) {
		struct cost callers = cost_part(cost, SUM_INTO_CALLER);
		add_own_cost(stack, &callers);
	} else {
		add_own_cost(stack, cost);
	}
	stack->clock += cost_time(cost, stack->replay->raw);
	if (!cost->of[METRIC_OFF_CPU] || !stack->replay->listener || top(stack)->path == ROOT_CELL)
		return;
	struct replay_gap gap = {
	        .thread = stack->thread,
	        .node = stack->replay->publisher->node_of_cell.items[top(stack)->path],
	        .start_ns = start_ns,
	        .end_ns = end_ns,
	        .off_cpu_ns = cost->of[METRIC_OFF_CPU],
	        .preempted_ns = cost->of[METRIC_PREEMPTED],
	};
	TELL(stack, gap, &gap);
}

void stack_count_events(struct stack *stack, uint32_t counter, struct counter_amounts amounts)
{
	open_counts_add(&stack->counts, stack->depth, counter, amounts);
	top(stack)->flags |= FRAME_WITH_EVENTS;
}

void stack_note(struct stack *stack, struct replay_note *note)
{
	const struct replay_listener *listener = stack->replay->listener;
	if (!stack->in_view || !listener || !listener->note)
		return;
	stack_list_thread(stack);
	note->process = stack->who.process;
	note->thread = stack->thread;
	note->node = stack->replay->publisher->node_of_cell.items[top(stack)->path];
	note->depth = detail_at(stack, stack->depth)->depth;
	note->time_ns = stack->now_ns;
	TELL(stack, note, note);
}

void stack_end_turn(struct stack *stack)
{
	mark_progress(stack);
	tally_flush(stack->replay->tally, stack->replay->counted_threads ? ID_NONE : stack->thread);
}

void stack_begin_turn(struct stack *stack)
{
	tally_touch(stack->replay->tally, top(stack)->path);
	top(stack)->flags |= FRAME_STALE;
}
