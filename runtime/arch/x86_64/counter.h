/* The processor's cycle counter: the TSC. */
#pragma once
#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t counter_read(void)
{
	return __builtin_ia32_rdtsc();
}

/* `sources` lists the kernel's usable clock sources, and is empty when that is unknown. The kernel
 * takes the TSC off that list when it finds it drifting between cores. */
static inline bool counter_is_sound(const char *sources)
{
	if (*sources)
		return strstr(sources, "tsc ") == sources || strstr(sources, " tsc ");
	enum {
		POWER_LEAF = 0x80000007,
		INVARIANT_TSC = 1 << 8
	};
	unsigned eax, ebx, ecx, edx;
	return __get_cpuid(POWER_LEAF, &eax, &ebx, &ecx, &edx) && (edx & INVARIANT_TSC);
}

/* Good to a factor of two. */
static inline uint64_t counter_rough_ticks(uint64_t ns)
{
	return ns * 5 / 2;
}
