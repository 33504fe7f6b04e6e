/* Finds the thread's restartable-sequence area, which glibc registers from version 2.35. */
#include <stddef.h>

#include "cpu.h"

/* For hooks.S: from the thread pointer to the word that names the running sequence. */
ptrdiff_t cpu_sequence_offset;

#if __GLIBC_PREREQ(2, 35)
#include <sys/rseq.h>

bool cpu_can_restart(void)
{
	const struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
	if (!__rseq_size || (int32_t)area->cpu_id < 0)
		return false;
	/* Written once, since every probe reads its cache line. */
	if (!cpu_sequence_offset)
		cpu_sequence_offset = __rseq_offset + offsetof(struct rseq, rseq_cs);
	return true;
}
#else
bool cpu_can_restart(void)
{
	return false;
}
#endif
