/* generic/registers.h and x86_64/registers.h say what these are for. */
#pragma once
#include <ucontext.h>

#include "arch/portable_signals.h"
#include "arch/unwind_registers.h"

#define CPU_CAN_WALK true
/* A function keeps it in the third word of its caller's frame. */
#define CPU_RETURN_SLOT_PAST_FRAME 24

/* Indexes of gp_regs. */
enum {
	SAVED_STACK_POINTER = 1,
	SAVED_FRAME_POINTER = 31,
	SAVED_INSTRUCTION = 32,
	SAVED_LINK_REGISTER = 36,
};

/* That form of bcl leaves the prediction of returns alone. */
static inline __attribute__((always_inline)) struct unwind_registers cpu_registers_here(void)
{
	struct unwind_registers here = {0};
	__asm__ volatile("mr %2, 31; mr %1, 1; bcl 20, 31, 1f; 1: mflr %0"
	                 : "=&r"(here.instruction), "=&r"(here.stack_pointer),
	                   "=&r"(here.frame_pointer)
	                 :
	                 : "lr");
	return here;
}

static inline struct unwind_registers cpu_registers_in(const ucontext_t *context)
{
	const unsigned long *saved = context->uc_mcontext.gp_regs;
	return (struct unwind_registers){saved[SAVED_INSTRUCTION], saved[SAVED_STACK_POINTER],
	                                 saved[SAVED_FRAME_POINTER], saved[SAVED_LINK_REGISTER]};
}

/* sc, or scv 0. */
static inline bool cpu_follows_system_call(uintptr_t instruction, const void *code)
{
	const uint32_t *next = (const uint32_t *)instruction;
	return instruction > (uintptr_t)code && (next[-1] == 0x44000002 || next[-1] == 0x44000001);
}

/* addi r1, r1, 128; li r0, 172 */
static inline bool cpu_is_signal_return(const void *code)
{
	const uint32_t *instructions = code;
	return instructions[0] == 0x38210080 && instructions[1] == 0x380000ac;
}
