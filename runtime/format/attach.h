/* What `instprof attach` asks of the runtime in a running process. It makes one of the process's
 * threads call the function to which an ELF note leads, with a request on that thread's stack.
 *
 * To start a recording, and to end one:
 *   1. RELEASE ends whatever the runtime is doing.
 *   2. With all threads stopped, the caller makes the changes that RELEASE has left to it.
 *   3. It sees each thread outside the runtime, and clears the thread's state.
 *   4. RESTART forgets everything, and joins a launch or goes back to how it was.
 *   5. The caller makes RESTART's changes, as in 2.
 *   6. ADOPT, on each thread, opens the frames of the calls that have already begun.
 *   7. END_ADOPTION tells that any other thread is new.
 * The caller may die at any point. The next one starts again from 1. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "format/plan.h"
#include "system/memory.h"

#define RUNTIME_NOTE_OWNER "instprof"
/* Every copy of the runtime has the first, and from format 2 on the second. Each holds a distance
 * of 32 bits. */
#define RUNTIME_NOTE_SERVICES 0x52554e54
#define RUNTIME_NOTE_ATTACH 0x41544348

enum {
	ATTACH_VERSION = 2,
	ATTACH_PHASES = 3,
};

enum attach_step {
	ATTACH_RELEASE,
	ATTACH_RESTART, /* Takes the loader's lock, unless the process is left idle. */
	ATTACH_ADOPT,
	ATTACH_END_ADOPTION,
};

enum attach_outcome {
	ATTACH_DONE,
	ATTACH_WRONG_VERSION,
	ATTACH_ASK_ANOTHER_COPY,
	ATTACH_TRY_LATER,
	ATTACH_NOT_OURS, /* `profile` then says whose it is. */
	ATTACH_FAILED,   /* `fault` has the errno. */
};

/* A change of code that is safe only while no thread runs. */
struct attach_change {
	uint64_t address;
	/* A thread that stands at this byte goes on at that distance from `address`, unless it is
	 * 0.
	 */
	int32_t moves[DETOUR_BYTES];
	uint8_t size;
	uint8_t phase; /* Whichever changes of one phase are made, if all earlier ones are, works.
	                */
	uint8_t before[7], after[7];
};

struct attach_changes {
	uint64_t count;
	uint64_t is_void; /* A module has been unloaded since. */
	struct attach_change items[];
};

/* Pointers are the process's. */
struct attach_request {
	uint32_t version, step;
	/* The caller's launch. RESTART without one goes back. */
	const char *profile, *launch;
	bool only_if_ours; /* For RELEASE, when the caller is done. */
	/* Where the thread stood. */
	uint64_t instruction, stack_pointer, frame_pointer;

	/* The answer. */
	int32_t fault;
	bool is_idle; /* After RELEASE, steps 2 and 3 are needless; after RESTART, 5 and 6. */
	bool goes_on; /* With a recording of its own, when it goes back. */
	const struct attach_changes *changes; /* May be NULL. */
	/* The runtime's own code lies here, and in some of its mappings. */
	uint64_t code_start, code_end;
	const struct memory_row *mappings;
	uint64_t mapping_count;
	/* From the thread pointer: a thread's state, and a byte in it that is 0 outside the
	 * shelter.
	 */
	int64_t state_offset, shelter_offset;
	uint64_t state_bytes;
};
