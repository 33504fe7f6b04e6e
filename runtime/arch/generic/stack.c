/* Calls a function on another stack without assembly: alloca() moves the stack pointer by any
 * distance, and sizes wrap around, so it reaches a stack above as well as one below. */
#include "cpu.h"

void cpu_call_on_stack(void (*work)(void *), void *argument, char *stack_top)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	void *block = __builtin_alloca(here - (uintptr_t)stack_top + 64);
	/* These keep the compiler from dropping the block, or freeing it before the call. */
	__asm__ volatile("" : : "r"(block) : "memory");
	work(argument);
	__asm__ volatile("" : : "r"(block) : "memory");
}
