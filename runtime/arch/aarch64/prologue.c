/* Adds up what the straight run of instructions before a probe takes from the stack. One that is
 * not understood counts as nothing, so the sum is never too large. */
#include "cpu.h"

enum {
	MAX_INSTRUCTIONS = 128
};

static uint32_t field(uint32_t instruction, unsigned lowest, unsigned width)
{
	return instruction >> lowest & ((1U << width) - 1);
}

/* The size of a signed field, if it is negative. */
static uintptr_t negated(uint32_t instruction, unsigned lowest, unsigned width)
{
	uint32_t value = field(instruction, lowest, width);
	return value >> (width - 1) ? (1U << width) - value : 0;
}

/* Branches, returns and traps; not the hints that prologues have, such as bti and paciasp. */
static bool ends_run(uint32_t instruction)
{
	bool is_hint = (instruction & 0xfffff01f) == 0xd503201f;
	return field(instruction, 26, 3) == 5 && !is_hint;
}

static uintptr_t bytes_taken(const uint32_t *at)
{
	uint32_t instruction = *at;
	if ((instruction & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #n{, lsl 12} */
		return (uintptr_t)field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
	if ((instruction & 0xffc003e0) == 0xa98003e0 || /* stp xA, xB, [sp, #-n]! */
	    (instruction & 0xffc003e0) == 0x6d8003e0)   /* stp dA, dB, [sp, #-n]! */
		return 8 * negated(instruction, 15, 7);
	if ((instruction & 0xfbe00fe0) == 0xf8000fe0) /* str xA or dA, [sp, #-n]! */
		return negated(instruction, 12, 9);
	if ((instruction & 0xffe0ffff) == 0xcb2063ff && /* mov xA, #n; sub sp, sp, xA */
	    (at[-1] & 0xffe0001f) == (0xd2800000 | field(instruction, 16, 5)))
		return field(at[-1], 5, 16);
	return 0;
}

uintptr_t cpu_least_frame_bytes(const void *probe)
{
	const uint32_t *call = (const uint32_t *)probe - 1;
	uintptr_t bytes = 0;
	for (const uint32_t *at = call - 1; call - at < MAX_INSTRUCTIONS && !ends_run(*at); at--)
		bytes += bytes_taken(at);
	return bytes;
}
