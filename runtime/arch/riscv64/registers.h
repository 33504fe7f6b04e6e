/* generic/registers.h and x86_64/registers.h say what these are for. */
#pragma once
#include <ucontext.h>

#include "arch/portable_signals.h"
#include "arch/unwind_registers.h"

#define CPU_CAN_WALK true
#define CPU_RETURN_SLOT_PAST_FRAME 0

static inline __attribute__((always_inline)) struct unwind_registers cpu_registers_here(void)
{
	struct unwind_registers here = {0};
	__asm__ volatile("mv %2, s0; mv %1, sp; lla %0, 1f; 1:"
	                 : "=&r"(here.instruction), "=&r"(here.stack_pointer),
	                   "=&r"(here.frame_pointer));
	return here;
}

static inline struct unwind_registers cpu_registers_in(const ucontext_t *context)
{
	const unsigned long *saved = context->uc_mcontext.__gregs;
	return (struct unwind_registers){saved[REG_PC], saved[REG_SP], saved[REG_S0],
	                                 saved[REG_RA]};
}

/* ecall. Instructions are aligned to two bytes. */
static inline bool cpu_follows_system_call(uintptr_t instruction, const void *code)
{
	const uint16_t *next = (const uint16_t *)instruction;
	return instruction - (uintptr_t)code >= 4 && next[-2] == 0x73 && !next[-1];
}

/* li a7, 139; ecall */
static inline bool cpu_is_signal_return(const void *code)
{
	const uint16_t *halves = code;
	return halves[0] == 0x0893 && halves[1] == 0x08b0 && halves[2] == 0x73 && !halves[3];
}
