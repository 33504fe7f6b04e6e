/* The part of cpu.h that processors share when the runtime has no stubs for them and does not
 * patch their code. x86_64/cpu.h says what each function is for. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/portable_code.h"
#include "registers.h"

#define CPU_MAX_PAGE_BYTES 65536

static inline bool cpu_swap(_Atomic uint64_t *word, uint64_t expected, uint64_t desired)
{
	atomic_signal_fence(memory_order_seq_cst);
	bool swapped = atomic_compare_exchange_strong_explicit(
	        word, &expected, desired, memory_order_release, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	return swapped;
}

static inline void *cpu_mirror_address(void)
{
	return NULL;
}

static inline void cpu_increment(uint64_t *word)
{
	__atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
}

/* Only compiled hooks lead here, so the calling convention keeps every register that matters. */
void cpu_call_on_stack(void (*work)(void *), void *argument, char *stack_top);
