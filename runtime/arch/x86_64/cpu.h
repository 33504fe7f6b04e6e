/* What the runtime needs to know about x86-64. Every folder in arch/ has such a header. */
#pragma once

/* hooks.S shares this with format/launch.h. */
#define LAUNCH_GAP_OFFSET 16

/* A tail call leaves a mark this far below the return address: where it came from, and its target
 * scrambled with the key, so that no ordinary word looks like one. */
#define MARK_DEPTH 128
#define MARK_KEY 0x6b72616d9e3779b9

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "probe_code.h"
#include "registers.h"

#define CPU_MAX_PAGE_BYTES 4096
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_HAS_STUBS 1 /* stubs.S has __fentry__ and __return__. */
#define CPU_HAS_VFORK 1 /* vfork.S */

/* hooks.S has the hooks, which run as restartable sequences in threads where this is true. */
#define CPU_HAS_HOOKS 1
/* Takes glibc's __rseq_offset and __rseq_size, or NULLs where it has none. */
bool cpu_can_restart(const ptrdiff_t *area_offset, const unsigned *area_size);

/* Compare-and-swap for a word that one thread writes. No signal can split it, and it is a release;
 * without `lock` it costs a few cycles. */
static inline bool cpu_swap(_Atomic uint64_t *word, uint64_t expected, uint64_t desired)
{
	bool swapped;
	__asm__ volatile("cmpxchgq %3, %1"
	                 : "=@ccz"(swapped), "+m"(*(uint64_t *)word), "+a"(expected)
	                 : "r"(desired)
	                 : "memory");
	return swapped;
}

/* As far from the thread pointer as an operand reaches, since new mappings come last to there. */
#define CPU_MIRROR_OFFSET INT32_MIN

/* Where count/mirror.h wants the calling thread's counters. */
static inline void *cpu_mirror_address(void)
{
	char *pointer;
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer + CPU_MIRROR_OFFSET;
}

/* An increment that no signal can split. */
static inline void cpu_increment(uint64_t *word)
{
	__asm__ volatile("incq %0" : "+m"(*word));
}

/* Whether the code is the trampoline that signal handlers return to: mov $15, %rax; syscall. */
static inline bool cpu_is_signal_return(const void *code)
{
	const char *trampoline = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
	for (int i = 0; i < 9; i++)
		if (((const volatile char *)code)[i] != trampoline[i])
			return false;
	return true;
}

/* Whether a word on the stack is this return address. */
static inline bool cpu_is_saved_return(uintptr_t word, const void *return_address)
{
	return word == (uintptr_t)return_address;
}

/* How far above the stack pointer the frame of an entry probe surely extends, given how far above
 * it the return address was found. Here that tops the frame. */
static inline uintptr_t cpu_frame_reach(const void *probe, uintptr_t return_slot)
{
	(void)probe;
	return return_slot;
}

/* In stubs.S: what a plan's thunks lead to, and what the loader's notice to debuggers does. */
void cpu_detour_enter(void);
void cpu_detour_exit(void);
void cpu_detour_mark(void);
void cpu_detour_return(void);
void cpu_detour_loader(void);

/* gcc keeps a nested function's static chain on the stack across its entry probe: pop %r10. */
static inline bool cpu_keeps_static_chain(const void *probe)
{
	return ((const uint8_t *)probe)[0] == 0x41 && ((const uint8_t *)probe)[1] == 0x5a;
}

/* Below this, stubs.S has saved the registers of enum recipe_register. `stack` is the function's
 * stack pointer at the probe. */
static inline const uint64_t *cpu_saved_registers(const void *probe, uintptr_t stack,
                                                  bool is_detour)
{
	return (const uint64_t *)(is_detour ? stack - MARK_DEPTH : stack) - 1 -
	       (!is_detour && cpu_keeps_static_chain(probe));
}

/* The low half of one of the first eight, which no probe changes. */
static inline uint64_t cpu_vector_register(unsigned number)
{
	uint64_t halves[8];
	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq %%xmm\\n, 8 * \\n(%1); .endr"
	                 : "=m"(halves)
	                 : "r"(halves));
	return halves[number % 8];
}

/* Calls work(argument) on another stack, whose top is aligned to 64 bytes. Keeps the vector and
 * x87 registers, which the stubs' callers have arguments and results in. */
void cpu_call_on_stack(void (*work)(void *), void *argument, char *stack_top);
#endif
