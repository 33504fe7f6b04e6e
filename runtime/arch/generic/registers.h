/* x86_64/registers.h says what these are for. C cannot name a register, so no walk gets anywhere.
 */
#pragma once
#include <ucontext.h>

#include "arch/portable_signals.h"
#include "arch/unwind_registers.h"

#define CPU_CAN_WALK false
/* How far the return address is kept above a frame's last word. */
#define CPU_RETURN_SLOT_PAST_FRAME 0

static inline struct unwind_registers cpu_registers_here(void)
{
	return (struct unwind_registers){0};
}

static inline struct unwind_registers cpu_registers_in(const ucontext_t *context)
{
	(void)context;
	return (struct unwind_registers){0};
}

static inline bool cpu_follows_system_call(uintptr_t instruction, const void *code)
{
	(void)instruction, (void)code;
	return false;
}

static inline bool cpu_is_signal_return(const void *code)
{
	(void)code;
	return false;
}
