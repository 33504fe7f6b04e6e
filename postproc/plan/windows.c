#include "plan/windows.h"

#include <sys/param.h>

enum {
	SHORT_JUMP_BYTES = 2,
	SHORT_JUMP_REACH = 127,
	/* How many instructions after a library call its probe may come. */
	MAX_RETURN_DELAY = 3,
	PAGE_BYTES = 4096,
};

struct search {
	struct module_code *code;
	struct windows *windows;
	const struct instruction *first, *end; /* Of the piece. */
	bool may_clear;
};

static struct search search_in(struct module_code *code, struct windows *windows,
                               const struct piece *piece)
{
	const struct instruction *first = code->instructions.items + piece->first;
	return (struct search){code, windows, first, first + piece->count,
	                       code->pieces.items[piece->function].may_have_clearings};
}

static bool has_flag(const struct module_code *code, uint32_t start, uint32_t end, uint8_t flag)
{
	for (; start < end; start++)
		if (code->flags[start] & flag)
			return true;
	return false;
}

static uint32_t spare_from(const struct module_code *code, uint32_t start, uint32_t wanted)
{
	uint32_t count = 0;
	while (count < wanted && start + count < code->size && code->flags[start + count] & SPARE)
		count++;
	return count;
}

static void set_spare(struct module_code *code, const struct window *window, bool is_spare)
{
	const uint32_t ranges[][2] = {{end_of(window->last), window->spare_bytes},
	                              {window->hop, window->hops_to_padding ? DETOUR_BYTES : 0}};
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		for (uint32_t at = ranges[i][0]; at < ranges[i][0] + ranges[i][1]; at++)
			code->flags[at] = (code->flags[at] & ~SPARE) | (is_spare ? SPARE : 0);
}

/* No call is moved, so that every return address stays as it is. */
static bool can_move(const struct search *search, const struct instruction *instruction)
{
	if (has_flag(search->code, instruction->address + 1, end_of(instruction), TARGET))
		return false;
	if (instruction->kind == INDIRECT_JUMP)
		return !(instruction->flags & IS_TAIL_CALL && instruction->flags & GOES_BY_STACK) &&
		       (!instruction->relative_at || instruction->target);
	if (instruction->kind == FILLER)
		return instruction->length > 1 ||
		       *bytes_at(search->code, instruction->address, &(size_t){0}) == 0x90;
	return instruction->kind == PLAIN || instruction->kind == RETURN ||
	       is_direct_branch(instruction);
}

/* `attach` writes a page at a time, and may be killed between two. */
static bool straddles_pages(uint32_t address, uint32_t size)
{
	return address % PAGE_BYTES + size > PAGE_BYTES;
}

static uint32_t room_in(const struct window *window)
{
	return end_of(window->last) + window->spare_bytes - window->first->address;
}

static bool holds_jump(const struct window *window, uint32_t size)
{
	return room_in(window) >= size && !straddles_pages(window->first->address, size);
}

/* `barrier` is the flag of bytes that the window may not come to cover. */
static void grow_forwards(const struct search *search, struct window *window, uint32_t wanted,
                          uint8_t barrier)
{
	while (room_in(window) < wanted && falls_through(window->last) &&
	       window->last + 1 < search->end &&
	       !(search->code->flags[window->last[1].address] & barrier) &&
	       can_move(search, window->last + 1))
		window->last++;
	if (room_in(window) < wanted && !falls_through(window->last))
		window->spare_bytes =
		        spare_from(search->code, end_of(window->last), wanted - room_in(window));
}

static struct window *latest(const struct search *search)
{
	return &search->windows->list.items[search->windows->list.count - 1];
}

static bool is_reached_only_from_before(const struct search *search,
                                        const struct instruction *instruction)
{
	return instruction > search->first && falls_through(instruction - 1) &&
	       !(search->code->flags[instruction->address] & TARGET);
}

static void grow_backwards(const struct search *search, struct window *window)
{
	while (!holds_jump(window, DETOUR_BYTES) &&
	       is_reached_only_from_before(search, window->first) &&
	       window->first - 1 != latest(search)->last && can_move(search, window->first - 1))
		window->first--;
}

/* Further on, the start of a stretch of padding is left to the return before it. */
static bool find_hop(const struct search *search, struct window *window)
{
	uint32_t from = window->first->address + SHORT_JUMP_BYTES;
	uint32_t taken = end_of(window->last) + window->spare_bytes;
	for (uint32_t at = from - MIN(from - 1, SHORT_JUMP_REACH);
	     holds_jump(window, SHORT_JUMP_BYTES) && at <= from + SHORT_JUMP_REACH; at++) {
		uint32_t left = at < from ? 0 : DETOUR_BYTES - 1;
		if ((at < window->first->address || at >= taken + left) &&
		    !straddles_pages(at, DETOUR_BYTES) &&
		    spare_from(search->code, at - left, left + DETOUR_BYTES) ==
		            left + DETOUR_BYTES) {
			window->hop = at;
			return window->hops_to_padding = true;
		}
	}
	return false;
}

static bool add(const struct search *search, const struct window *window)
{
	set_spare(search->code, window, false);
	*ARRAY_PUSH(search->windows->list) = *window;
	return true;
}

/* A thread at the hop is unwound by the rule of the code that stood there. */
static bool have_same_frame(const struct search *search, uint32_t address, uint32_t other)
{
	struct unwind_value a = frame_at(search->code, address), b = frame_at(search->code, other);
	return a.base == b.base && a.offset == b.offset && a.is_stored == b.is_stored;
}

static bool is_plain(const struct search *search, const struct instruction *instruction)
{
	return instruction->kind == PLAIN && can_move(search, instruction);
}

/* Moves aside enough of the code since the latest window for its own jump and for a hop. */
static bool clear_room_for_hop(const struct search *search, struct window *window)
{
	uint32_t from = window->first->address + SHORT_JUMP_BYTES;
	for (const struct instruction *first = window->first;
	     first-- > search->first && first != latest(search)->last &&
	     first->address + DETOUR_BYTES + SHORT_JUMP_REACH >= from;) {
		struct window clearing = {.first = first, .last = first, .is_clearing = true};
		while (room_in(&clearing) < 2 * DETOUR_BYTES && clearing.last + 1 < window->first &&
		       is_reached_only_from_before(search, clearing.last + 1) &&
		       is_plain(search, clearing.last + 1))
			clearing.last++;
		uint32_t hop = first->address + DETOUR_BYTES;
		if (is_plain(search, first) && holds_jump(&clearing, 2 * DETOUR_BYTES) &&
		    have_same_frame(search, hop, window->first->address)) {
			window->hop = hop;
			return add(search, &clearing);
		}
	}
	return false;
}

static bool cover(const struct search *search, const struct instruction *instruction)
{
	struct window *before = latest(search),
	              window = {.first = instruction, .last = instruction};
	if (instruction >= before->first && instruction <= before->last)
		return true;
	if (!can_move(search, instruction))
		return false;
	grow_forwards(search, &window, DETOUR_BYTES, TARGET);
	grow_backwards(search, &window);
	if (holds_jump(&window, DETOUR_BYTES))
		return add(search, &window);
	/* The trampoline before can simply go on. */
	if (window.first - 1 == before->last && is_reached_only_from_before(search, window.first)) {
		before->last = instruction;
		return true;
	}
	return (find_hop(search, &window) ||
	        (search->may_clear && holds_jump(&window, SHORT_JUMP_BYTES) &&
	         clear_room_for_hop(search, &window))) &&
	       add(search, &window);
}

/* From the stack pointer to the caller's, or 0 if no rule tells. */
static uint32_t frame_bytes_at(const struct search *search, const struct instruction *instruction)
{
	struct unwind_value frame = frame_at(search->code, instruction->address);
	if (frame.base == UNWIND_FRAME_POINTER && instruction > search->first) {
		/* Where the frame pointer has just been set, the two are equal. */
		struct unwind_value before = frame_at(search->code, instruction[-1].address);
		frame = before.offset == frame.offset ? before : frame;
	}
	return frame.base == UNWIND_STACK_POINTER && !frame.is_stored ? frame.offset : 0;
}

static bool can_redirect(const struct search *search, const struct instruction *call)
{
	return is_plain_call(call) ||
	       (call->kind == INDIRECT_CALL && import_slot(search->code, call));
}

static bool cover_late_entry(const struct search *search, const struct instruction *call)
{
	while (call + 1 < search->end && call->kind == PLAIN &&
	       !(search->code->flags[call[1].address] & TARGET))
		call++;
	uint32_t frame_bytes = frame_bytes_at(search, call);
	if (!can_redirect(search, call) || !frame_bytes ||
	    frame_bytes > PLAN_MAX_LATE_FRAME_BYTES || straddles_pages(call->address, call->length))
		return false;
	search->windows->late_frame_bytes = frame_bytes;
	return add(search, &(struct window){.first = call, .last = call, .is_call = true});
}

static bool cover_entry(const struct search *search)
{
	const struct instruction *first = search->first + (search->first->kind == LANDING_PAD);
	if (first == search->end ||
	    (first != search->first && search->code->flags[first->address] & PINNED))
		return false;
	if (!can_move(search, first))
		return cover_late_entry(search, first);
	struct window plain = {.first = first, .last = first}, hopping = plain, over_loop = plain;
	grow_forwards(search, &plain, DETOUR_BYTES, TARGET);
	grow_forwards(search, &hopping, SHORT_JUMP_BYTES, TARGET);
	grow_forwards(search, &over_loop, DETOUR_BYTES, PINNED);
	if (holds_jump(&plain, DETOUR_BYTES))
		return add(search, &plain);
	if (find_hop(search, &hopping))
		return add(search, &hopping);
	if (cover_late_entry(search, first))
		return true;
	return holds_jump(&over_loop, DETOUR_BYTES) && add(search, &over_loop);
}

static bool cover_call(const struct search *search, const struct instruction *call)
{
	if (search->windows->list.count && latest(search)->last == call)
		return true;
	return !straddles_pages(call->address, call->length) &&
	       add(search, &(struct window){.first = call, .last = call, .is_call = true});
}

/* Gives the latest window's call a probe at its return, or a few plain instructions later. */
static void cover_return(const struct search *search, uint32_t slot)
{
	size_t call = search->windows->list.count - 1;
	const struct instruction *first = latest(search)->last + 1, *each = first;
	for (;; each++) {
		if (each == search->end || each - first > MAX_RETURN_DELAY)
			return;
		if (can_redirect(search, each) ? cover_call(search, each) : cover(search, each))
			break;
		if (each->kind != PLAIN)
			return;
	}
	latest(search)->returning_slot = slot;
	uint8_t *flags = &search->windows->list.items[call].library_flags;
	*flags |= ENTRY_HAS_EXITS | ENTRY_SEES_RESULT;
	for (each = first; each < latest(search)->first; each++)
		if (!(each->flags & KEEPS_RESULT))
			*flags &= ~ENTRY_SEES_RESULT;
}

static void cover_library_call(const struct search *search, const struct piece *function,
                               const struct instruction *call)
{
	uint32_t slot = import_slot(search->code, call);
	if (!slot || !cover_call(search, call))
		return;
	latest(search)->library_flags = ENTRY_IS_LIBRARY;
	/* Instructions are moved only where all the ways into them are known. */
	if (function->shortfall < SHORTFALL_UNCLEAR_JUMP && !function->uses_red_zone)
		cover_return(search, slot);
}

static void give_back(struct module_code *code, struct windows *windows)
{
	for (size_t i = 0; i < windows->list.count; i++)
		set_spare(code, &windows->list.items[i], true);
	windows->list.count = 0;
	windows->late_frame_bytes = 0;
}

static enum shortfall cover_all(struct module_code *code, struct piece *function,
                                struct windows *windows)
{
	struct search entry = search_in(code, windows, function);
	if (!cover_entry(&entry))
		return SHORTFALL_NO_ROOM_AT_ENTRY;
	windows->start = function->start;
	windows->loop_end = end_of(latest(&entry)->last);
	enum shortfall shortfall = SHORTFALL_NONE;
	FOR_EACH_PART(piece, code, function) {
		struct search search = search_in(code, windows, piece);
		FOR_EACH_INSTRUCTION(each, code, piece)
			if (each->kind == CALL || each->kind == INDIRECT_CALL) {
				cover_library_call(&search, function, each);
			} else if (is_loop_to_entry(windows, each)) {
				if (windows->late_frame_bytes || !cover(&search, each))
					return SHORTFALL_LOOPS_TO_ENTRY;
			} else if (each->flags & IS_TAIL_CALL) {
				if (!cover(&search, each))
					shortfall = SHORTFALL_NO_ROOM_AT_TAIL_CALL;
			} else if (each->kind == RETURN && windows->has_exits &&
			           !cover(&search, each)) {
				shortfall = MAX(shortfall, SHORTFALL_NO_ROOM_AT_EXIT);
			}
	}
	return shortfall;
}

bool windows_choose(struct module_code *code, struct piece *function, bool needs_exits,
                    struct windows *windows)
{
	windows->list.count = 0;
	windows->late_frame_bytes = 0;
	windows->has_entry = true;
	/* If some exit has no room, a second try leaves all returns alone. */
	while (function->shortfall < SHORTFALL_FIRST_UNCOUNTED &&
	       !(needs_exits && function->shortfall)) {
		windows->has_exits = !function->shortfall;
		fall_short(function, cover_all(code, function, windows));
		if (function->shortfall < SHORTFALL_FIRST_UNCOUNTED &&
		    windows->has_exits == !function->shortfall)
			return true;
		give_back(code, windows);
	}
	return false;
}

void windows_choose_for_calls(struct module_code *code, struct piece *function,
                              struct windows *windows)
{
	*windows = (struct windows){.list = {windows->list.items, 0, windows->list.capacity}};
	FOR_EACH_PART(piece, code, function) {
		struct search search = search_in(code, windows, piece);
		FOR_EACH_INSTRUCTION(each, code, piece)
			if ((each->kind == CALL || each->kind == INDIRECT_CALL) &&
			    function->shortfall < SHORTFALL_UNDECODED)
				cover_library_call(&search, function, each);
	}
}
