/* What the runtime needs to know about AArch64. x86_64/cpu.h says what each function is for. */
#pragma once

#include "arch/portable.h"

#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_HAS_VFORK 1

/* mov x8, #139; svc #0 */
static inline bool cpu_is_signal_return(const void *code)
{
	const uint32_t *instructions = code;
	return instructions[0] == 0xd2801168 && instructions[1] == 0xd4000001;
}

/* The saved copy may be signed. The hint is xpaclri, which older cores skip. */
static inline bool cpu_is_saved_return(uintptr_t word, const void *return_address)
{
	register uintptr_t link __asm__("x30") = word;
	__asm__("hint 7" : "+r"(link));
	return link == (uintptr_t)return_address;
}

/* The return address is kept at the bottom of a frame here, so finding it says little about where
 * the frame ends. This reads the prologue instead. */
uintptr_t cpu_least_frame_bytes(const void *probe);

static inline uintptr_t cpu_frame_reach(const void *probe, uintptr_t return_slot)
{
	uintptr_t frame_bytes = cpu_least_frame_bytes(probe);
	return frame_bytes > return_slot ? frame_bytes - sizeof(uintptr_t) : return_slot;
}
