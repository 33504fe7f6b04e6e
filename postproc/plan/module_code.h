/* What the planner knows of a module's machine code. Private to this folder. Addresses count from
 * the module's lowest, as they do in a plan. */
#pragma once
#include <stdlib.h>

#include "format/plan.h"
#include "symbols/binary.h"
#include "symbols/code_file.h"

#define NO_PIECE UINT32_MAX

enum instruction_kind {
	PLAIN,
	FILLER,      /* A no-op or a breakpoint, as alignment uses. */
	LANDING_PAD, /* endbr64 */
	UNMOVABLE,
	CALL,
	INDIRECT_CALL,
	BRANCH, /* Conditional. */
	/* The next instruction does not follow these. */
	JUMP,
	INDIRECT_JUMP,
	RETURN,
	TRAP,
};

enum instruction_flag {
	TAKES_ADDRESS = 1 << 0,    /* Of its target. */
	INDEXES_TABLE = 1 << 1,    /* Its target is a table of 8-byte words. */
	ADDS_REGISTERS = 1 << 2,   /* Into `reg`. */
	GOES_BY_REGISTER = 1 << 3, /* `reg` */
	GOES_BY_STACK = 1 << 4,
	LOADS_STACK_POINTER = 1 << 5,
	IS_TAIL_CALL = 1 << 6,
	KEEPS_RESULT = 1 << 7, /* It surely changes no register in which a result comes back. */
};

struct instruction {
	uint32_t address;
	uint32_t target; /* Of a branch or an operand, or 0. */
	uint8_t length, kind, flags;
	uint8_t relative_at : 4; /* Where an operand relative to %rip stands in it, or 0. */
	uint8_t reg : 4;
};

/* What is known of a byte. */
enum byte_flag {
	TARGET = 1 << 0, /* A thread may come here other than from the instruction before. */
	PINNED = 1 << 1, /* And not only by direct branches of the same function. */
	CALLED = 1 << 2,
	NAMED_BY_CODE = 1 << 3,
	NAMED_BY_DATA = 1 << 4,
	SPARE = 1 << 5, /* Padding that never runs, and that no detour has taken. */
};

/* A stretch of code with one symbol or one unwind entry: a function, or a .cold part of one. */
struct piece {
	uint32_t start, end;
	uint32_t first, count;   /* Its instructions. */
	uint32_t group;          /* Leads to the same piece from all that jump into one another. */
	uint32_t function;       /* The piece that holds its function's entry, or NO_PIECE. */
	uint32_t next;           /* Of that function. */
	const void *description; /* In .eh_frame, or NULL. */
	bool is_named, may_be_entry, uses_red_zone;
	bool may_have_clearings;
	enum shortfall shortfall;
};

struct module_code {
	const struct binary *binary;
	const struct code_file *frames;
	uint64_t base;
	uint32_t size;
	bool allows_clearings;      /* See format/plan.h. */
	bool calls_mprotect;        /* So its constants may not stay readable. */
	bool is_fixed;              /* It is linked for one address. */
	ARRAY(Elf64_Shdr) sections; /* Those that are loaded from the file. */
	uint8_t *flags;             /* By address. */
	ARRAY(struct piece) pieces; /* By address. */
	ARRAY(struct instruction) instructions;
	struct id_map foreign_slots; /* Dynamic symbols by their slot in the GOT. */
	struct id_map imports; /* The same, borrowed, if library calls are wanted. Else empty. */
};

#define FOR_EACH_INSTRUCTION(each, code, piece)                                                    \
	for (struct instruction * (each) = (code)->instructions.items + (piece)->first;            \
	     (each) < (code)->instructions.items + (piece)->first + (piece)->count; (each)++)

#define FOR_EACH_PIECE(each, code)                                                                 \
	for (struct piece * (each) = (code)->pieces.items;                                         \
	     (each) < (code)->pieces.items + (code)->pieces.count; (each)++)

#define FOR_EACH_PART(each, code, function)                                                        \
	for (struct piece * (each) = (function); (each);                                           \
	     (each) = (each)->next == NO_PIECE ? NULL : (code)->pieces.items + (each)->next)

static inline uint32_t end_of(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->kind < JUMP;
}

static inline bool is_direct_branch(const struct instruction *instruction)
{
	return instruction->kind == JUMP || instruction->kind == BRANCH;
}

static inline bool is_plain_call(const struct instruction *instruction)
{
	return instruction->kind == CALL && instruction->length == DETOUR_BYTES &&
	       instruction->target;
}

static inline bool piece_holds(const struct piece *piece, uint32_t address)
{
	return address >= piece->start && address < piece->end;
}

static inline void pin(struct module_code *code, uint32_t address)
{
	if (address < code->size)
		code->flags[address] |= TARGET | PINNED;
}

/* The gravest one stands. */
static inline void fall_short(struct piece *piece, enum shortfall shortfall)
{
	if (shortfall > piece->shortfall)
		piece->shortfall = shortfall;
}

/* In pieces.c. */
void pieces_find(struct module_code *code);
struct piece *piece_at(const struct module_code *code, uint32_t address); /* Or NULL. */
/* The bytes from an address to its section's end; NULL if the file has none there. */
const uint8_t *bytes_at(const struct module_code *code, uint32_t address, size_t *size);
/* How to find the return address at an instruction. The base is unknown where no rule tells. */
struct unwind_value frame_at(const struct module_code *code, uint32_t address);
/* Whether the return address is on top of the stack there. */
bool is_frameless(const struct module_code *code, uint32_t address);

/* In imports.c. The second gives the slot of the GOT through which a call or a jump goes, or 0. */
void imports_find(struct module_code *code);
uint32_t import_slot(const struct module_code *code, const struct instruction *instruction);

/* The later steps, in order. Each is in the file of its first word. */
void decode_pieces(struct module_code *code);
void landing_pads_pin(struct module_code *code);
void indirect_find_pointers(struct module_code *code);
void flow_find_functions(struct module_code *code);
void indirect_follow(struct module_code *code, struct piece *function);
void flow_find_exits(struct module_code *code, struct piece *function);
void flow_pin_targets(struct module_code *code, const struct piece *stray);
void decode_find_spare_bytes(struct module_code *code);
