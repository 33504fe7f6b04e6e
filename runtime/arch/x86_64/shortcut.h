/* The machine code of shortcuts: see count/shortcuts.h. They use only r11 and the flags, or at a
 * hook also rax, and leave the stack pointer alone. In patched code they keep r11 too, in the red
 * zone.
 *
 * A direct call is sent to one that then jumps past the function's probe. For any other call the
 * probe is sent to one that returns at once, or else goes where the probe went before. */
#pragma once
#include "cpu.h"

enum shortcut_test {
	SHORTCUT_ANY_CALL,
	SHORTCUT_STUB_RETURN_ADDRESS,
	SHORTCUT_HOOK_RETURN_ADDRESS,
	SHORTCUT_HOOK_FUNCTION,
	SHORTCUT_HOOK_CALLERS, /* `expected` is a struct caller_table. */
	SHORTCUT_DETOUR_RETURN_ADDRESS,
	SHORTCUT_DETOUR_MARK,
};

enum {
	CALLER_SLOT_BITS = 8,
	CALLER_HASH = 0x61c88647,
};

/* The counters of a hook that has many callers, by their return addresses. */
struct caller_table {
	struct caller_slot {
		const void *_Atomic return_address;
		uint64_t counter_offset;
	} slots[1 << CALLER_SLOT_BITS];
};

static inline struct caller_slot *caller_slot(struct caller_table *table,
                                              const void *return_address)
{
	return &table->slots[(uint32_t)(uintptr_t)return_address * CALLER_HASH >>
	                     (32 - CALLER_SLOT_BITS)];
}

struct shortcut {
	const uint8_t *function, *probe;
	/* The call that leads to it: the function's, or the probe's. */
	const uint8_t *call_end;
	unsigned call_size;
	enum shortcut_test test;
	const void *expected;

	bool is_detour;
	unsigned frame_bytes; /* As in struct plan_entry. */
	/* The instructions that the function's detour covers, if they can run here: as the
	 * trampoline has them, and their own place. */
	struct code_copy moved;

	/* It either skips the probe while a word is not zero... */
	const void *paused;
	/* ...or counts. */
	const void *mask;       /* Applied to the address of the thread's counters. */
	int32_t counter_offset; /* From there. */
	/* Unless 0, it counts in the mirror, while this word of the thread's state is set. */
	int32_t mirror_flag;
};

enum {
	SHORTCUT_MAX_MOVED_BYTES = 17,
	SHORTCUT_MAX_BYTES = 2 * SHORTCUT_BYTES
};

struct assembler {
	uint8_t *next;
	ptrdiff_t shift; /* From the buffer to where the code will lie. */
	/* The ends of short jumps to the next call of land(). */
	uint8_t *jumps[7];
	unsigned jump_count;
};

/* Whether the function does nothing before its probe, so that a jump past that loses nothing. */
static inline bool shortcut_can_skip(const uint8_t *function, const uint8_t *probe)
{
	function = cpu_past_landing_pad(function);
	return probe - function == 5 ||
	       (probe - function == 6 && (*function == 0x67 || *function == 0xff));
}

/* A sample at the instruction to which a shortcut leads tells of the one before it, which is ours.
 * That holds unless it heads a loop or faults. One that builds the frame does neither: the first
 * push shares its page with the return address. */
static inline bool shortcut_owns_landing(const uint8_t *code)
{
	uint8_t opcode = *code == 0x41 ? code[1] : *code; /* After the prefix of r8 to r15. */
	bool pushes = (opcode & 0xf8) == 0x50;
	bool lowers_stack =
	        code[0] == 0x48 && (code[1] == 0x81 || code[1] == 0x83) && code[2] == 0xec;
	return pushes || lowers_stack;
}

static inline void put_bytes(struct assembler *code, const char *bytes)
{
	while (*bytes)
		*code->next++ = *bytes++;
}

static inline void put(struct assembler *code, const char *opcode, uint64_t operand, unsigned size)
{
	put_bytes(code, opcode);
	for (; size--; operand >>= 8)
		*code->next++ = (uint8_t)operand;
}

static inline void put_relative(struct assembler *code, const char *opcode, const void *target)
{
	put_bytes(code, opcode);
	put(code, "", (const uint8_t *)target - (code->next + code->shift + 4), 4);
}

static inline void put_forward(struct assembler *code, const char *opcode)
{
	put(code, opcode, 0, 1);
	code->jumps[code->jump_count++] = code->next;
}

/* Lands all but the first `kept` of the jumps that wait. */
static inline void land(struct assembler *code, unsigned kept)
{
	while (code->jump_count > kept) {
		uint8_t *jump = code->jumps[--code->jump_count];
		jump[-1] = code->next - jump;
	}
}

/* cmpl $value, offset(%rsp), and a short jump. */
static inline void put_stack_test(struct assembler *code, int offset, uint32_t value,
                                  const char *jump)
{
	put(code, "\x81\x7c\x24", offset, 1);
	put(code, "", value, 4);
	put_forward(code, jump);
}

static inline void put_stack_word_test(struct assembler *code, int offset, uint64_t value)
{
	put_stack_test(code, offset, value, "\x75");
	put_stack_test(code, offset + 4, value >> 32, "\x75");
}

/* From the stack pointer in a probe's shortcut to a tail call's mark. */
static inline int mark_offset(const struct shortcut *shortcut)
{
	return 8 + (int)shortcut->frame_bytes - MARK_DEPTH;
}

/* Does what caller_slot() does, and leaves the counter's offset in rax. */
static inline void put_caller_test(struct assembler *code, const struct caller_table *table)
{
	_Static_assert(sizeof(struct caller_slot) == 1 << 4, "the code counts on this");
	put(code, "\x69\xc6", CALLER_HASH, 4);           /* imul $hash, %esi, %eax */
	put(code, "\xc1\xe8", 32 - CALLER_SLOT_BITS, 1); /* shr $bits, %eax */
	put_bytes(code, "\xc1\xe0\x04");                 /* shl $4, %eax */
	put(code, "\x49\xbb", (uintptr_t)table, 8);      /* movabs $table, %r11 */
	put_bytes(code, "\x4c\x01\xd8");                 /* add %r11, %rax */
	put_bytes(code, "\x48\x39\x30");                 /* cmp %rsi, (%rax) */
	put_forward(code, "\x75");                       /* jne */
	put_bytes(code, "\x8b\x40\x08");                 /* mov 8(%rax), %eax */
}

static inline void put_test(struct assembler *code, const struct shortcut *shortcut)
{
	static const char compare[][6] = {
	        [SHORTCUT_STUB_RETURN_ADDRESS] = "\x4c\x39\x5c\x24\x08", /* cmp %r11, 8(%rsp) */
	        [SHORTCUT_HOOK_RETURN_ADDRESS] = "\x4c\x39\xde",         /* cmp %r11, %rsi */
	        [SHORTCUT_HOOK_FUNCTION] = "\x4c\x39\xdf",               /* cmp %r11, %rdi */
	};
	uintptr_t expected = (uintptr_t)shortcut->expected;
	uint64_t target = (uintptr_t)shortcut->function ^ MARK_KEY;
	int mark = mark_offset(shortcut);
	if (shortcut->test == SHORTCUT_DETOUR_MARK) {
		put_stack_word_test(code, mark, expected);
		put_stack_word_test(code, mark + 8, target);
	} else if (shortcut->test == SHORTCUT_DETOUR_RETURN_ADDRESS) {
		put_stack_word_test(code, mark + MARK_DEPTH, expected);
		put_stack_test(code, mark + 8, target, "\x74");
	} else if (shortcut->test == SHORTCUT_HOOK_CALLERS) {
		put_caller_test(code, shortcut->expected);
	} else if (shortcut->test != SHORTCUT_ANY_CALL) {
		put(code, "\x49\xbb", expected, 8); /* movabs $expected, %r11 */
		put_bytes(code, compare[shortcut->test]);
		put_forward(code, "\x75");
	}
}

/* Written in C, gcc may load only half of it, which linkers cannot relax. */
static inline int64_t counters_offset(void)
{
	int64_t offset;
	__asm__("mov self@gottpoff(%%rip), %0" : "=r"(offset));
	return offset;
}

/* Leaves the sign flag set if the call has been counted. rehearsal.S has the same instructions. */
static inline void put_count(struct assembler *code, const struct shortcut *shortcut)
{
	put(code, "\x64\x4c\x8b\x1c\x25", counters_offset(), 4); /* mov %fs:counters, %r11 */
	put_relative(code, "\x4c\x23\x1d", shortcut->mask);      /* and mask, %r11 */
	put_forward(code, "\x74");                               /* jz */
	if (shortcut->test == SHORTCUT_HOOK_CALLERS)
		put_bytes(code, "\x41\xff\x04\x03"); /* incl (%r11,%rax) */
	else
		put(code, "\x41\xff\x83", shortcut->counter_offset, 4); /* incl counter(%r11) */
	land(code, code->jump_count - 1);
}

/* The same with no register to spare. A test against a constant would decode more slowly. */
static inline void put_mirrored_count(struct assembler *code, const struct shortcut *shortcut)
{
	int64_t flag = counters_offset() + shortcut->mirror_flag;
	int32_t counter = CPU_MIRROR_OFFSET + shortcut->counter_offset;
	put(code, "\x64\x85\x24\x25", flag, 4);         /* test %esp, %fs:flag */
	put_forward(code, "\x74");                      /* jz */
	put_relative(code, "\x85\x25", shortcut->mask); /* test %esp, mask */
	put_forward(code, "\x74");                      /* jz */
	put(code, "\x64\xff\x04\x25", counter, 4);      /* incl %fs:counter */
}

/* Leaves the sign flag set during a pause. */
static inline void put_pause_test(struct assembler *code, const struct shortcut *shortcut)
{
	put_bytes(code, "\x45\x31\xdb");                      /* xor %r11d, %r11d */
	put_relative(code, "\x44\x2b\x1d", shortcut->paused); /* sub paused, %r11d */
}

/* With the sign flag set, goes on with the function. */
static inline void put_way_on(struct assembler *code, const struct shortcut *shortcut,
                              struct code_copy *copy)
{
	const struct code_copy *moved = &shortcut->moved;
	if (shortcut->call_end == shortcut->probe) {
		put_forward(code, "\x79"); /* jns */
		if (shortcut->is_detour && shortcut->test != SHORTCUT_DETOUR_RETURN_ADDRESS) {
			/* A mark serves once: movq $0, its target. */
			put(code, "\x48\xc7\x44\x24", mark_offset(shortcut) + 8, 1);
			put(code, "", 0, 4);
		}
		put_bytes(code, "\xc3"); /* ret */
	} else if (moved->code.size) {
		put_forward(code, "\x79"); /* jns */
		/* A sample at the jump back tells of the last of them. */
		size_t ours = shortcut_owns_landing(moved->code.start);
		*copy = (struct code_copy){
		        {code->next + code->shift + ours, moved->code.size + 1 - ours},
		        moved->original + ours};
		for (size_t i = 0; i < moved->code.size; i++)
			*code->next++ = moved->code.start[i];
		put_relative(code, "\xe9", moved->original + moved->code.size);
	} else {
		put_relative(code, "\x0f\x88", shortcut->probe); /* js */
	}
}

static inline size_t shortcut_size(const struct shortcut *shortcut)
{
	return shortcut->test >= SHORTCUT_DETOUR_RETURN_ADDRESS ? SHORTCUT_MAX_BYTES
	                                                        : SHORTCUT_BYTES;
}

/* Fills the buffer with code that is to lie at `home`, and returns the call or jump that leads
 * there. `copy` gets the part that is the function's own, if any. */
static inline struct code_change shortcut_write(uint8_t *buffer, const uint8_t *home,
                                                const struct shortcut *shortcut,
                                                struct code_copy *copy)
{
	struct assembler code = {.next = buffer, .shift = home - buffer};
	put_test(&code, shortcut);
	bool saves_register = shortcut->is_detour && !shortcut->mirror_flag;
	if (saves_register)
		put_bytes(&code, "\x4c\x89\x5c\x24\xf8"); /* mov %r11, -8(%rsp) */
	if (shortcut->paused)
		put_pause_test(&code, shortcut);
	else if (shortcut->mirror_flag)
		put_mirrored_count(&code, shortcut);
	else
		put_count(&code, shortcut);
	if (saves_register)
		put_bytes(&code, "\x4c\x8b\x5c\x24\xf8"); /* mov -8(%rsp), %r11 */
	put_way_on(&code, shortcut, copy);
	land(&code, 0);
	uint8_t opcode = shortcut->call_end[-5];
	put_relative(&code, opcode == 0x15 ? "\xff\x25" : "\xe9",
	             cpu_relative_target(shortcut->call_end));
	while (code.next < buffer + shortcut_size(shortcut))
		put_bytes(&code, "\xcc");

	struct code_change change = {
	        (uint8_t *)shortcut->call_end - shortcut->call_size, shortcut->call_size, {0x67}};
	code = (struct assembler){.next = change.bytes + change.size - 5};
	put(&code, opcode == 0xe9 ? "\xe9" : "\xe8", home - shortcut->call_end, 4);
	return change;
}
