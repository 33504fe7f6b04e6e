/* Reads a ucontext_t. x86_64/context.h says what each function is for. */
#pragma once
#include <registers.h>

static inline uintptr_t cpu_context_stack(const ucontext_t *context)
{
	return cpu_registers_in(context).stack_pointer;
}

static inline uintptr_t cpu_context_code(const ucontext_t *context)
{
	return cpu_registers_in(context).instruction;
}

/* A saved context resumes where its call returns to. Where no register is known, every change of
 * context counts as a switch of fibers. */
static inline bool cpu_context_is_new(const ucontext_t *context)
{
	return !CPU_CAN_WALK ||
	       cpu_context_code(context) != cpu_registers_in(context).link_register;
}
