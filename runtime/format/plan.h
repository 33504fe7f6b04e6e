/* KEY.plan, in the symbol store: how to put probes into a module that has none. The collector works
 * it out from the module's file, and the runtime only carries it out. x86-64 only.
 *
 * A plan has generated code, the *trampolines*, and *detours*, which lead there from the module's
 * own. Addresses are link-time addresses less the header's `base`; offsets are in the trampolines.
 *
 *   entry       struct plan_entry; then, where the detour leads:
 *               call ENTER; the moved instructions; jmp back
 *   late entry  For a function that makes a call within its first five bytes, whose detour only
 *               gives that call a new target:
 *               struct plan_entry; call ENTER; jmp the callee
 *   exit        the moved instructions; call EXIT; ret
 *   tail call   the moved instructions; push the target; call MARK, which pops it;
 *               call EXIT, if the function can be timed; jmp to the target
 *   clearing    The moved instructions; jmp back. In their place there is then room for a hop.
 *   library     The program's call of another module gets a new target:
 *   call        struct plan_import; struct plan_entry; call ENTER; jmp the callee
 *   its return  Before the instructions that follow that call, or a call soon after it:
 *               call RETURN; a no-op that holds the address of the callee's slot in the GOT
 *
 * The probes keep every register, RETURN also the flags, and write only below the stack pointer.
 * No call is ever moved, so every return address stays as it is. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/recipe.h"
#include "system/files.h"

/* Changes whenever a plan would come out differently, since stores outlive releases. */
#define PLAN_MAGIC 0x356e6c2d70736e69ULL /* "insp-ln5" */

enum plan_content {
	PLAN_FUNCTIONS = 1 << 0, /* Ignored, beside another, in a module that has probes. */
	PLAN_LIBRARY_CALLS = 1 << 1,
	/* Recipes for the functions that rules name. Where those have hooks, which see no values,
	 * they get detours too. */
	PLAN_VALUES = 1 << 2,
	/* Those may move code aside to make room, which is safe only before any of it runs. */
	PLAN_CLEARINGS = 1 << 3,
	PLAN_CONTENTS = 0xff,
};

/* Tells a module's plans apart: their contents, and above those what the rules change. */
uint64_t plan_variant(uint64_t settings, bool with_functions, const char *rules);
/* Adds what follows a module's key in the plan's name. */
const char *plan_add_suffix(struct path *path, uint64_t variant);

/* The trampolines start with room for these, which the runtime fills. */
enum plan_thunk {
	PLAN_ENTER,
	PLAN_EXIT,
	PLAN_MARK,
	PLAN_RETURN,
	PLAN_THUNKS
};

enum {
	PLAN_THUNK_BYTES = 16,
	DETOUR_BYTES = 5,
	DETOUR_MAX_BYTES = 6, /* In the place of a call through the GOT. */
	/* How far below the return address MARK leaves its two words. */
	PLAN_MARK_DEPTH = 128,
	PLAN_MAX_LATE_FRAME_BYTES = 96,
};

/* Why a whole module is left alone. */
enum plan_refusal {
	REFUSAL_NONE,
	REFUSAL_HAS_PROBES,
	REFUSAL_PROCESSOR,
	REFUSAL_STATIC,
	REFUSAL_GO,
	REFUSAL_NO_TABLES,
	REFUSAL_TEXT_RELOCATIONS,
	REFUSAL_TOO_LARGE,
	REFUSALS
};

/* Why a function cannot be timed or, from the marked one on, counted. */
enum shortfall {
	SHORTFALL_NONE,
	SHORTFALL_NO_ROOM_AT_EXIT,
	SHORTFALL_NO_ROOM_AT_TAIL_CALL,
	SHORTFALL_UNCLEAR_JUMP,
	SHORTFALL_SHARED_CODE,
	SHORTFALL_FIRST_UNCOUNTED,
	SHORTFALL_NO_ROOM_AT_ENTRY = SHORTFALL_FIRST_UNCOUNTED,
	SHORTFALL_LOOPS_TO_ENTRY,
	SHORTFALL_ENTERED_WITH_FRAME,
	SHORTFALL_SWITCHES_STACKS,
	SHORTFALL_NO_UNWIND_RULES,
	SHORTFALL_UNDECODED,
	SHORTFALLS
};

struct plan_shortfall {
	uint32_t function, reason;
};

/* A direct one, made by a function that can be timed. By callee. */
struct plan_tail_call {
	uint32_t callee, caller;
};

/* The arrays follow in this order, each at a multiple of 8 bytes, and then the trampolines. A
 * module that is refused has none of anything. */
struct plan_header {
	uint64_t magic;
	uint64_t checksum; /* checksum_of(all that follows the header, seed 0) */
	uint64_t base;
	uint32_t part_count, detour_count, spot_count, fixup_count, shortfall_count;
	uint32_t tail_call_count, reserved;
	uint32_t code_bytes;
	uint32_t recipe_count, recipe_words;
	uint32_t refusal;
	uint32_t has_probes; /* Compiled in. Only the functions with recipes then have parts. */
	uint32_t function_count;
	uint32_t unpatched_functions; /* Their callees' callers are in doubt. */
};

/* Machine code of a function whose entry is patched: its main part, or a .cold one. By address. */
struct plan_part {
	uint32_t address, size;
	uint32_t function; /* The address of its entry. */
};

enum detour_kind {
	DETOUR_ENTRY,
	DETOUR_EXIT,
	DETOUR_TAIL_CALL,
	DETOUR_OTHER,    /* Such as a jump in padding, to which a short jump leads. */
	DETOUR_JUMP_OUT, /* Like an exit, but with a tail call that goes to another module. */
};

/* Bytes to write over the module's. By address. Putting `original` back takes the probe out, and no
 * other detour depends on that; the bytes after `size` stay as they were. */
struct plan_detour {
	uint32_t address;
	uint32_t origin; /* `address`, or in padding that of the short jump which leads there. */
	/* Where the trampoline's code starts and ends. If `size` is DETOUR_BYTES or more, the last
	 * four of `bytes` get the distance to `target`. */
	uint32_t target, target_end;
	uint32_t callee; /* Of a call that it replaces: a function, or a slot of the GOT. Else 0. */
	uint8_t kind, size;
	uint8_t original[DETOUR_MAX_BYTES], bytes[DETOUR_MAX_BYTES];
	bool calls_library;
	bool serves_library; /* Some probe in it is a library call's. */
};

/* From this offset to the next spot's, a thread's stack is as it would be at `address`, with
 * `pushed` more bytes on it. Each moved instruction has one, and so has each probe. By offset.
 * At `address` 0 the stack is as at a function's start, and the code is no function's. */
struct plan_spot {
	uint32_t offset, address;
	uint32_t pushed;
};

enum fixup_kind {
	FIXUP_DISTANCE, /* 32 bits, right if the trampolines lay at `base`. */
	FIXUP_ADDRESS,  /* 64 bits, right if `base` lay at zero. */
};

struct plan_fixup {
	uint32_t offset, kind;
};

enum plan_entry_flag {
	ENTRY_HAS_EXITS = 1 << 0,   /* Every way out has a probe, so it can be timed. */
	ENTRY_IS_LIBRARY = 1 << 1,  /* `function` is the callee's slot in the GOT. */
	ENTRY_SEES_RESULT = 1 << 2, /* The registers still hold it at RETURN. */
};

struct plan_import {
	uint32_t symbol; /* Its index among the dynamic ones. */
	uint32_t reserved;
};

/* By function. */
struct plan_recipe {
	uint32_t function;
	uint32_t first_word;
};

struct plan_entry {
	uint32_t function;
	/* For a late entry: from the stack pointer at ENTER's call up to the function's return
	 * address. Else 0. */
	uint8_t frame_bytes;
	uint8_t flags;
	/* If the moved instructions work unchanged at any address, and all run: their size, which
	 * is the same in the module and here. Else 0. */
	uint8_t copyable_bytes;
	uint8_t moved_from; /* Their distance from the function's start: 4 after an endbr64. */
};

/* Where a plan's parts lie. */
struct plan {
	const struct plan_header *header;
	const struct plan_part *parts;
	const struct plan_detour *detours;
	const struct plan_spot *spots;
	const struct plan_fixup *fixups;
	const struct plan_shortfall *shortfalls;
	const struct plan_tail_call *tail_calls;
	const struct plan_recipe *recipes;
	const uint64_t *recipe_words;
	const uint8_t *code;
};

/* False unless the bytes are a sound plan, whose offsets all lie in its trampolines. Signal-safe.
 */
bool plan_open(struct plan *plan, const void *bytes, size_t size);

/* These are signal-safe too, and give NULL when there is none. */
const struct plan_part *plan_part_at(const struct plan *plan, uint64_t address);
const struct plan_spot *plan_spot_at(const struct plan *plan, uint64_t offset);
/* The one whose trampoline holds the offset. */
const struct plan_detour *plan_detour_to(const struct plan *plan, uint64_t offset);
/* Of the patched function that starts at the address. */
const struct plan_detour *plan_entry_detour(const struct plan *plan, uint64_t function);
/* The one in the place of the call that returns to the address. */
const struct plan_detour *plan_call_before(const struct plan *plan, uint64_t return_address);
const struct recipe *plan_recipe_of(const struct plan *plan, uint64_t function);
const struct plan_tail_call *plan_tail_calls_to(const struct plan *plan, uint64_t function,
                                                uint32_t *count);
