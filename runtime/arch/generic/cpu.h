/* For any other 64-bit, little-endian processor whose stack grows down. x86_64/cpu.h says what each
 * function is for. A processor's own folder may replace registers.h and dwarf_registers.h. */
#pragma once
#include <link.h>

#include "arch/portable.h"

_Static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the runtime needs a 64-bit, little-endian processor");

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
#define CPU_ELF_MACHINE __ehdr_start.e_machine

static inline bool cpu_is_saved_return(uintptr_t word, const void *return_address)
{
	return word == (uintptr_t)return_address;
}

static inline uintptr_t cpu_frame_reach(const void *probe, uintptr_t return_slot)
{
	(void)probe;
	return return_slot > CPU_RETURN_SLOT_PAST_FRAME ? return_slot - CPU_RETURN_SLOT_PAST_FRAME
	                                                : 0;
}
