#include "plan/trampolines.h"

#include <string.h>

#include "symbols/plt.h"

enum opcode {
	OPCODE_IGNORED_PREFIX = 0x67,
	OPCODE_SHORT_BRANCH = 0x70,
	OPCODE_LONG_BRANCH = 0x80, /* After 0x0f. */
	OPCODE_BREAKPOINT = 0xcc,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
	OPCODE_INDIRECT = 0xff, /* The next byte says what is done with the operand. */
	INDIRECT_MASK = 0x38,
	INDIRECT_JUMP_NEAR = 0x20,
	INDIRECT_PUSH = 0x30,
	OPERAND_RELATIVE = 0x05,
};

/* Four bytes of code that end an instruction, and wait for their target's place. */
struct reference {
	uint32_t end;
	uint32_t address; /* In the module. */
};

typedef ARRAY(struct reference) reference_list;

struct writer {
	const struct module_code *code;
	const struct windows *windows;
	struct plan_draft *draft;
	reference_list loops, literals;
	enum detour_kind kind; /* Of the current window. */
	bool serves_library;
};

static uint32_t here(const struct writer *writer)
{
	return writer->draft->code.count;
}

static void put(struct writer *writer, const void *bytes, size_t size)
{
	uint32_t at = here(writer);
	writer->draft->code.count += size;
	memcpy(ARRAY_RESERVE(writer->draft->code, here(writer)) + at, bytes, size);
}

#define PUT(writer, ...) put(writer, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void align(struct writer *writer, uint32_t bytes)
{
	while (here(writer) % bytes)
		PUT(writer, OPCODE_BREAKPOINT);
}

static void set_distance(struct writer *writer, uint32_t operand, uint32_t end, uint32_t target)
{
	uint32_t distance = target - end;
	memcpy(writer->draft->code.items + operand, &distance, sizeof(distance));
}

static void aim_at_module(struct writer *writer, uint32_t operand, uint32_t address)
{
	set_distance(writer, operand, here(writer), address);
	*ARRAY_PUSH(writer->draft->fixups) = (struct plan_fixup){operand, FIXUP_DISTANCE};
}

static void put_distance(struct writer *writer, uint32_t address)
{
	PUT(writer, 0, 0, 0, 0);
	aim_at_module(writer, here(writer) - 4, address);
}

static void put_reference(struct writer *writer, reference_list *list, uint32_t address)
{
	PUT(writer, 0, 0, 0, 0);
	*ARRAY_PUSH(*list) = (struct reference){here(writer), address};
}

static void put_spot(struct writer *writer, uint32_t address, uint32_t pushed)
{
	*ARRAY_PUSH(writer->draft->spots) = (struct plan_spot){here(writer), address, pushed};
}

static void put_probe(struct writer *writer, enum plan_thunk thunk)
{
	PUT(writer, OPCODE_CALL, 0, 0, 0, 0);
	set_distance(writer, here(writer) - 4, here(writer), thunk * PLAN_THUNK_BYTES);
}

static const uint8_t *original(const struct writer *writer, uint32_t address)
{
	return bytes_at(writer->code, address, &(size_t){0});
}

static void put_copy(struct writer *writer, const struct instruction *instruction)
{
	uint32_t start = here(writer);
	put(writer, original(writer, instruction->address), instruction->length);
	if (instruction->relative_at)
		aim_at_module(writer, start + instruction->relative_at, instruction->target);
}

/* In the GOT, of the PLT's entry to which a direct jump goes; or 0. */
static uint32_t plt_slot_of(const struct writer *writer, const struct instruction *jump)
{
	const struct module_code *code = writer->code;
	bool is_plt = jump->kind != INDIRECT_JUMP && !bytes_at(code, jump->target, &(size_t){0});
	uint64_t slot = is_plt ? plt_slot(&code->binary->file, code->base + jump->target) : 0;
	return slot && slot - code->base < code->size ? slot - code->base : 0;
}

/* An indirect jump with one field changed is a push. Its prefixes mean nothing there. */
static void put_push_of_target(struct writer *writer, const struct instruction *jump)
{
	if (jump->kind == INDIRECT_JUMP) {
		uint32_t start = here(writer);
		put_copy(writer, jump);
		uint8_t *opcode =
		        memchr(writer->draft->code.items + start, OPCODE_INDIRECT, jump->length);
		opcode[1] = (opcode[1] & ~INDIRECT_MASK) | INDIRECT_PUSH;
		return;
	}
	uint32_t slot = plt_slot_of(writer, jump);
	PUT(writer, OPCODE_INDIRECT, INDIRECT_PUSH | OPERAND_RELATIVE);
	if (slot)
		put_distance(writer, slot);
	else
		put_reference(writer, &writer->literals, jump->target);
}

static void put_jump(struct writer *writer, const struct instruction *jump)
{
	if (jump->kind == INDIRECT_JUMP) {
		put_copy(writer, jump);
		return;
	}
	if (jump->kind == INDIRECT_CALL)
		PUT(writer, OPCODE_INDIRECT, INDIRECT_JUMP_NEAR | OPERAND_RELATIVE);
	else
		PUT(writer, OPCODE_JUMP);
	put_distance(writer, jump->target);
}

static uint8_t condition_of(const struct writer *writer, const struct instruction *branch)
{
	const uint8_t *bytes = original(writer, branch->address);
	return bytes[branch->length - (branch->length < 6 ? 2 : 5)] & 0x0f;
}

static void note_kind(struct writer *writer, enum detour_kind kind)
{
	static const int needs[] = {[DETOUR_EXIT] = 0,
	                            [DETOUR_JUMP_OUT] = 1,
	                            [DETOUR_TAIL_CALL] = 2,
	                            [DETOUR_OTHER] = 3,
	                            [DETOUR_ENTRY] = 4};
	if (needs[kind] > needs[writer->kind])
		writer->kind = kind;
}

/* Returns where its probe is. Code that comes before it jumps over its header. */
static uint32_t put_library_entry(struct writer *writer, uint32_t slot, uint8_t flags,
                                  bool follows_code)
{
	struct plan_import import = {id_map_find(&writer->code->imports, slot), 0};
	struct plan_entry entry = {.function = slot, .flags = flags};
	put_spot(writer, 0, 0);
	if (follows_code)
		PUT(writer, OPCODE_SHORT_JUMP, 0);
	uint32_t start = here(writer);
	align(writer, sizeof(entry));
	put(writer, &import, sizeof(import));
	put(writer, &entry, sizeof(entry));
	if (follows_code)
		writer->draft->code.items[start - 1] = here(writer) - start;
	put_probe(writer, PLAN_ENTER);
	writer->serves_library = true;
	return here(writer) - DETOUR_BYTES;
}

static void put_library_return(struct writer *writer, const struct window *window)
{
	put_spot(writer, window->first->address, window->is_call ? sizeof(uint64_t) : 0);
	put_probe(writer, PLAN_RETURN);
	PUT(writer, 0x0f, 0x1f, 0xb8);
	put(writer, &window->returning_slot, sizeof(window->returning_slot));
	writer->serves_library = true;
}

static void put_tail_call(struct writer *writer, const struct instruction *jump)
{
	bool jumps_out =
	        id_map_find(&writer->code->foreign_slots, plt_slot_of(writer, jump)) != ID_NONE;
	note_kind(writer, jumps_out ? DETOUR_JUMP_OUT : DETOUR_TAIL_CALL);
	if (jump->kind == BRANCH)
		PUT(writer, OPCODE_SHORT_BRANCH | (condition_of(writer, jump) ^ 1), 0);
	uint32_t start = here(writer);
	uint32_t slot = import_slot(writer->code, jump);
	if (slot) {
		PUT(writer, OPCODE_INDIRECT, INDIRECT_PUSH | OPERAND_RELATIVE);
		put_reference(writer, &writer->literals, slot);
	} else {
		put_push_of_target(writer, jump);
	}
	put_spot(writer, jump->address, sizeof(uint64_t));
	put_probe(writer, PLAN_MARK);
	if (writer->windows->has_exits || !slot)
		put_spot(writer, jump->address, 0);
	if (writer->windows->has_exits)
		put_probe(writer, PLAN_EXIT);
	if (slot)
		put_library_entry(writer, slot, ENTRY_IS_LIBRARY, true);
	else if (writer->windows->has_exits && jump->kind != INDIRECT_JUMP)
		*ARRAY_PUSH(writer->draft->tail_calls) =
		        (struct plan_tail_call){jump->target, writer->windows->start};
	put_jump(writer, jump);
	if (jump->kind == BRANCH)
		writer->draft->code.items[start - 1] = here(writer) - start;
}

static void put_branch(struct writer *writer, const struct instruction *branch)
{
	if (branch->kind == BRANCH)
		PUT(writer, 0x0f, OPCODE_LONG_BRANCH | condition_of(writer, branch));
	else
		PUT(writer, OPCODE_JUMP);
	if (is_loop_to_entry(writer->windows, branch)) {
		note_kind(writer, DETOUR_OTHER);
		put_reference(writer, &writer->loops, branch->target);
	} else {
		put_distance(writer, branch->target);
	}
}

static void put_moved(struct writer *writer, const struct window *window)
{
	for (const struct instruction *each = window->first; each <= window->last; each++) {
		put_spot(writer, each->address, 0);
		if (each->kind == RETURN && writer->windows->has_exits)
			put_probe(writer, PLAN_EXIT);
		if (each->flags & IS_TAIL_CALL && writer->windows->has_entry)
			put_tail_call(writer, each);
		else if (is_direct_branch(each))
			put_branch(writer, each);
		else
			put_copy(writer, each);
	}
	if (!falls_through(window->last))
		return;
	put_spot(writer, end_of(window->last), 0);
	PUT(writer, OPCODE_JUMP);
	put_distance(writer, end_of(window->last));
}

static uint8_t copyable_bytes(const struct window *window)
{
	uint32_t size = end_of(window->last) - window->first->address;
	for (const struct instruction *each = window->first; each <= window->last; each++)
		if (each->kind > FILLER || each->relative_at)
			return 0;
	return size <= UINT8_MAX ? size : 0;
}

static void put_entry_header(struct writer *writer, const struct window *window)
{
	const struct windows *windows = writer->windows;
	struct plan_entry entry = {.function = windows->start,
	                           .frame_bytes = windows->late_frame_bytes,
	                           .flags = windows->has_exits ? ENTRY_HAS_EXITS : 0};
	if (!entry.frame_bytes) {
		entry.copyable_bytes = copyable_bytes(window);
		entry.moved_from = window->first->address - windows->start;
	}
	align(writer, sizeof(entry));
	put(writer, &entry, sizeof(entry));
}

static void add_detour(struct writer *writer, struct plan_detour detour)
{
	memcpy(detour.original, original(writer, detour.address), detour.size);
	*ARRAY_PUSH(writer->draft->detours) = detour;
}

static void put_call(struct writer *writer, const struct window *window, struct plan_detour *detour)
{
	const struct instruction *call = window->first;
	detour->size = call->length;
	detour->bytes[0] = OPCODE_IGNORED_PREFIX;
	detour->bytes[call->length - DETOUR_BYTES] = OPCODE_CALL;
	detour->calls_library = window->library_flags;
	detour->callee = window->library_flags ? import_slot(writer->code, call) : call->target;
	if (window->library_flags) {
		bool follows_code = here(writer) != detour->target;
		uint32_t probe = put_library_entry(writer, detour->callee, window->library_flags,
		                                   follows_code);
		detour->target = follows_code ? detour->target : probe;
	}
	put_jump(writer, call);
}

static void put_window(struct writer *writer, const struct window *window, bool is_entry)
{
	uint32_t address = window->first->address;
	writer->kind = is_entry ? DETOUR_ENTRY : window->is_clearing ? DETOUR_OTHER : DETOUR_EXIT;
	writer->serves_library = false;
	if (is_entry)
		put_entry_header(writer, window);
	struct plan_detour detour = {.address = address,
	                             .origin = address,
	                             .target = here(writer),
	                             .size = DETOUR_BYTES,
	                             .bytes = {OPCODE_JUMP}};
	if (is_entry) {
		put_spot(writer, address, window->is_call ? sizeof(uint64_t) : 0);
		put_probe(writer, PLAN_ENTER);
	}
	if (window->returning_slot)
		put_library_return(writer, window);
	if (window->is_call)
		put_call(writer, window, &detour);
	else
		put_moved(writer, window);
	detour.target_end = here(writer);
	detour.serves_library = writer->serves_library;

	if (window->hop) {
		struct plan_detour hop = detour;
		hop.address = window->hop;
		hop.kind = DETOUR_OTHER;
		add_detour(writer, hop);
		detour.size = 2;
		detour.bytes[0] = OPCODE_SHORT_JUMP;
		detour.bytes[1] = window->hop - (address + detour.size);
	}
	detour.kind = writer->kind;
	add_detour(writer, detour);
}

/* `spots` are those of the entry's trampoline, after its probe. */
static void resolve(struct writer *writer, const struct plan_spot *spots)
{
	for (size_t i = 0; i < writer->loops.count; i++) {
		struct reference loop = writer->loops.items[i];
		const struct plan_spot *spot = spots;
		while (spot->address < loop.address)
			spot++;
		set_distance(writer, loop.end - 4, loop.end, spot->offset);
	}
	for (size_t i = 0; i < writer->literals.count; i++) {
		struct reference literal = writer->literals.items[i];
		align(writer, sizeof(uint64_t));
		set_distance(writer, literal.end - 4, literal.end, here(writer));
		*ARRAY_PUSH(writer->draft->fixups) =
		        (struct plan_fixup){here(writer), FIXUP_ADDRESS};
		put(writer, &(uint64_t){literal.address}, sizeof(uint64_t));
	}
}

void trampolines_write(const struct module_code *code, const struct windows *windows,
                       struct plan_draft *draft)
{
	struct writer writer = {.code = code, .windows = windows, .draft = draft};
	size_t first_spot = draft->spots.count;
	for (size_t i = 0; i < windows->list.count; i++)
		put_window(&writer, &windows->list.items[i], !i && windows->has_entry);
	if (windows->list.count)
		resolve(&writer, draft->spots.items + first_spot + 1);
	free(writer.loops.items);
	free(writer.literals.items);
}

void trampolines_begin(struct plan_draft *draft)
{
	struct writer writer = {.draft = draft};
	while (here(&writer) < PLAN_THUNKS * PLAN_THUNK_BYTES)
		PUT(&writer, OPCODE_BREAKPOINT);
}
