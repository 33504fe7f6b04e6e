/* The least that any timestamping probe can cost: read the cycle counter, keep nothing.
 * Compile this file without -finstrument-functions. */
#include <x86intrin.h>

static __thread volatile unsigned long long stamp;

void __cyg_profile_func_enter(void *function, void *call_site)
{
	(void)function, (void)call_site;
	stamp = __rdtsc();
}
void __cyg_profile_func_exit(void *function, void *call_site)
{
	(void)function, (void)call_site;
	stamp = __rdtsc();
}
