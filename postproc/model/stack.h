/* One thread's open frames during replay: turns entries, exits and elapsed time into costs in a
 * tally and calls to a listener. It knows nothing of the trace format.
 *
 * The common case, a plain call, is handled in plain_calls.c.
 * Everything else goes through the functions here. */
#pragma once
#include "model/listener.h"
#include "model/open_counts.h"
#include "model/open_values.h"
#include "model/symbol_table.h"
#include "model/tally.h"

struct publisher;

/* What the stacks that fill one tally share. */
struct replay {
	struct tally *tally;
	struct symbol_table *symbols;
	const struct replay_listener *listener; /* NULL, or with a publisher. */
	struct publisher *publisher;
	uint64_t max_paths;                 /* 0 is no limit. */
	const struct call_choices *choices; /* May be NULL. */
	bool with_unchosen_callers;
	bool raw;
	/* The tally has these events already, from a summary. Maps threads' keys to their ids. */
	const struct id_map *counted_threads;
	bool stopped; /* By the listener. */
	/* Told of the words replayed, before each chunk. Returns false to stop for now. May be
	 * NULL. */
	bool (*pulse)(struct replay *replay, uint64_t words);
	void *pulse_context;
};

enum frame_flag {
	FRAME_UNSEEN = 1 << 0,  /* Hidden, or out of view: `path` and `routine` are its caller's. */
	FRAME_FOREIGN = 1 << 1, /* Its duration belongs to whoever saw it begin. */
	FRAME_INHERITED = 1 << 2, /* As in replay_call. */
	FRAME_STALE = 1 << 3,     /* Its caller's path may be untouched. */
	FRAME_MARKED = 1 << 4,    /* Its routine and edge are counted in stack.open. */
	FRAME_FOLDED = 1 << 5,
	FRAME_DETAILED = 1 << 6, /* Its frame_detail is set. */
	FRAME_RESUMED = 1 << 7,
	FRAME_VALUED = 1 << 8,      /* It is in stack.values. */
	FRAME_WITH_EVENTS = 1 << 9, /* It is in stack.counts. */
};

struct frame {
	uint32_t path, routine;
	uint32_t id; /* In the catalog. */
	uint32_t flags;
	uint64_t start; /* stack.clock when it began. */
};

enum {
	SPAN_ROUTINE,
	SPAN_EDGE,
	SPAN_SITE,
	SPANS
};

struct frame_detail {
	struct cost began;    /* stack.spent when it began. */
	struct cost credited; /* stack.spent when its spans were last paid. */
	uint64_t start_ns, first_start_ns, callees_ns;
	uint32_t depth;        /* Among the frames that are shown. */
	uint32_t folded_calls; /* Cells, or ID_NONE. */
	uint32_t site;
	uint32_t spans[SPANS];
};

/* What a call has taken so far, kept while its fiber is parked. */
struct call_progress {
	uint32_t id;
	uint32_t routine; /* NO_CALLER if it was not shown. */
	bool foreign;
	uint64_t first_start_ns, duration_ns, callees_ns, off_cpu_ns, inner_calls;
	/* Set by stack_suspend(), for the parked fiber to free. */
	struct call_values *values;
	struct call_counts *counts;
};

struct stack {
	struct replay *replay;
	const struct catalog *catalog;
	/* frames[0] stands for the root, and frames[depth] is the innermost. */
	ARRAY(struct frame) frames;
	ARRAY(struct frame_detail) details;
	size_t depth;
	bool in_view;        /* The thread is selected and the time is in the window. */
	size_t root_depth;   /* Of the outermost frame that an `only` rule selects, or 0. */
	size_t chosen_depth; /* The same for replay.choices. */
	struct open_values values;
	open_counts counts; /* Only for a listener. */
	uint64_t now_ns;
	uint64_t clock;          /* Corrected time, or measured time under `raw`. */
	struct cost spent;       /* Plain calls add to it only for a listener. */
	struct id_map open;      /* By cell key: how many open frames have it. */
	struct tally_thread who; /* Identifies the thread until it is listed in the tally. */
	uint32_t thread;         /* Its index there, or ID_NONE. */
};

void stack_init(struct stack *stack, struct replay *replay, const struct catalog *catalog,
                uint32_t process);
void stack_clear(struct stack *stack);

/* The thread's record, wherever it is now. */
struct tally_thread *stack_thread(struct stack *stack);
/* Lists the thread in the tally, which is done only when it has something to show. */
void stack_list_thread(struct stack *stack);
/* Closes what is open, as unfinished, and makes the stack ready for another thread. */
void stack_end_thread(struct stack *stack);

/* Whether calls to plain routines may now bypass stack_enter() and stack_leave(). */
bool stack_is_plain(const struct stack *stack);
/* Brings the stack into view or out of it. It starts out of view. */
void stack_set_view(struct stack *stack, bool in_view);

/* Takes in the values of the next entry or exit, if anything wants them. */
void stack_note_values(struct stack *stack, const uint64_t *words, size_t count);
/* `call_line` is ID_NONE without a call site. `unproved` says that the innermost frame may not be
 * the true caller. */
void stack_enter(struct stack *stack, uint64_t id, uint32_t call_line, bool unproved);
/* Opens a frame that began elsewhere. progress may be NULL. */
void stack_inherit(struct stack *stack, uint64_t id, const struct call_progress *progress);
void stack_leave(struct stack *stack);
/* Closes every frame as unfinished. */
void stack_abandon(struct stack *stack);
/* Closes every frame as suspended, and stores their progress, outermost first. */
void stack_suspend(struct stack *stack, struct call_progress *calls);
/* Of frames[depth]. */
struct call_progress stack_progress(const struct stack *stack, size_t depth);
/* Records the duration of a call that was suspended and never came back. */
void replay_record_duration(struct replay *replay, const struct call_progress *progress);

/* Gives a stretch of time that ends at end_ns to the innermost frame. */
void stack_charge(struct stack *stack, const struct cost *cost, uint64_t end_ns);
/* Gives events to the innermost frame, for the listener. The tally has them as samples. */
void stack_count_events(struct stack *stack, uint32_t counter, struct counter_amounts amounts);
/* Fills in where the note happened, and passes it to the listener. */
void stack_note(struct stack *stack, struct replay_note *note);

/* Hands the pending costs to the thread, so that another stack can use the tally. */
void stack_end_turn(struct stack *stack);
/* Must precede other calls after stack_end_turn(). */
void stack_begin_turn(struct stack *stack);
/* Between turns, brings the thread up to date with the inclusive time of open frames that have no
 * path of their own. */
void stack_settle(struct stack *stack);
