/* top's loop: replay what is new, take a snapshot every interval, and answer keys. */
#include "top/top.h"

#include <curses.h>
#include <limits.h>

#include "report/counters.h"
#include "system/clock.h"
#include "top/screen.h"
#include "util/cleanup.h"

/* The longest that a key waits for the replay, and the replay for a key. */
#define SLICE_MS 50
#define KEY_ESCAPE 27

struct top {
	struct profile_reader *reader;
	struct program *program;
	struct board *board;
	uint64_t next_snapshot_ns;
	bool finished; /* The board holds all that there will ever be. */
};

static bool own_program_runs(const struct top *top)
{
	return top->program && program_runs(top->program);
}

static bool nothing_to_show(const struct top *top)
{
	return top->program && top->program->empty;
}

/* A program that has only just been started has no counters to look among. */
static bool find_sort_event(struct board *board, struct error *err)
{
	struct top_settings *settings = &board->settings;
	if (!settings->sort_event || !board->profile->process_count)
		return true;
	enum measure measure = MEASURE_COUNTER;
	if (!measure_by_counter(board->profile, TAKE(settings->sort_event), &measure, err))
		return false;
	settings->sort = TOP_SORT_COUNTER + measure_counter(measure);
	board_refresh(board);
	return true;
}

/* Sets *changed when the board has a new snapshot. */
static bool follow(struct top *top, bool *changed, struct error *err)
{
	struct board *board = top->board;
	/* Asked first, so that the poll sees everything that an ended program wrote. */
	bool more_to_come = own_program_runs(top);
	if (nothing_to_show(top))
		return true;
	struct profile_poll poll;
	if (!profile_reader_poll(top->reader, SLICE_MS * 1000000ULL, &poll, err))
		return false;
	board->behind = poll.behind;
	bool last = !more_to_come && !poll.running && !poll.behind;
	bool first_calls = board->profile && !board->profile->function_count && poll.events;
	if (board->frozen ||
	    (clock_ns(CLOCK_MONOTONIC) < top->next_snapshot_ns && !last && !first_calls))
		return true;
	board_advance(board, profile_reader_snapshot(top->reader));
	top->next_snapshot_ns = clock_ns(CLOCK_MONOTONIC) + board->settings.interval_ns;
	top->finished = last;
	*changed = true;
	return find_sort_event(board, err);
}

static long cursor_step(int key)
{
	const struct {
		int key, other_key;
		long rows;
	} steps[] = {
	        {KEY_UP, 'k', -1},
	        {KEY_DOWN, 'j', 1},
	        {KEY_PPAGE, KEY_PPAGE, -screen_page_rows()},
	        {KEY_NPAGE, KEY_NPAGE, screen_page_rows()},
	        {KEY_HOME, 'g', -INT_MAX},
	        {KEY_END, 'G', INT_MAX},
	};
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		if (key == steps[i].key || key == steps[i].other_key)
			return steps[i].rows;
	return 0;
}

/* Returns false to quit. */
static bool obey(struct top *top, int key)
{
	struct board *board = top->board;
	if (board->confirming_quit && key != KEY_RESIZE) {
		board->confirming_quit = false;
		return key != 'q';
	}
	switch (key) {
	case 'q':
		board->confirming_quit = own_program_runs(top);
		return board->confirming_quit;
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		board_open(board);
		break;
	case KEY_ESCAPE:
	case KEY_BACKSPACE:
	case KEY_LEFT:
		board_back(board);
		break;
	case 's':
	case 'S':
		board_shift_sort(board, key == 's');
		break;
	case KEY_RESIZE:
		board_refresh(board);
		break;
	case 'c':
		board->settings.cpu_time = !board->settings.cpu_time;
		board->settings.time_chosen = true;
		board_refresh(board);
		break;
	case 'f':
	case ' ':
		board->frozen = !board->frozen;
		break;
	case 't':
		board_toggle(board, PAGE_THREADS);
		break;
	case 'o':
		if (top->program)
			board_toggle(board, PAGE_OUTPUT);
		break;
	default:
		board_move(board, cursor_step(key));
	}
	return true;
}

static bool loop(struct top *top, struct error *err)
{
	/* A terminal that has hung up is no longer one, and yields no keys. */
	for (bool changed = false; !interruption_count() && isatty(STDOUT_FILENO);) {
		if (!top->finished && !follow(top, &changed, err))
			return false;
		if (nothing_to_show(top))
			break;
		if (changed)
			screen_draw(top->board, top->program);
		int key = screen_key(top->board->behind ? 0 : SLICE_MS);
		changed = key != ERR;
		if (changed && !obey(top, key))
			break;
	}
	return true;
}

bool top_check_terminal(struct error *err)
{
	if (isatty(STDOUT_FILENO))
		return true;
	fail(err, "top needs a terminal, and standard output is not one");
	return fail_hint(err,
	                 "`instprof report` prints the same figures, also of a running program");
}

bool top_run(struct profile_reader *reader, struct program *program,
             const struct top_settings *settings, struct error *err)
{
	CLEANUP(board_cleanup) struct board board = {.settings = *settings};
	if (!screen_open(err))
		return false;
	bool done = loop(&(struct top){.reader = reader, .program = program, .board = &board}, err);
	screen_close();
	return done;
}
