#include "count/mirror.h"

#include <sys/mman.h>

#include "process/image.h"
#include "process/run.h"
#include "system/kernel.h"
#include "thread/thread.h"

struct counter *mirror_align(struct counters_extent *extent)
{
	uintptr_t address = (uintptr_t)cpu_mirror_address(), first = (uintptr_t)(extent + 1);
	return (struct counter *)(first + (address ? (address - first) % MIRROR_SLACK_BYTES : 0));
}

static char *wanted_start(const struct counting *counting)
{
	return (char *)cpu_mirror_address() - ((char *)counting->table - (char *)counting->extent);
}

/* Threads that had the same pointer are dead. */
static bool take_from_dead_thread(void)
{
	for (const struct recorder *each = recorders_first(); each; each = each->next)
		if (each->counting->mirror && each->counting->mirrored_at == cpu_mirror_address()) {
			each->counting->mirror = NULL;
			return true;
		}
	return false;
}

bool mirror_use(void)
{
	struct counting *counting = self.recorder->counting;
	char *start = wanted_start(counting);
	if (mirror_is_in_use() || counting->has_tried_mirror || !cpu_mirror_address() ||
	    (uintptr_t)start % run.page_bytes)
		return mirror_is_in_use();
	counting->has_tried_mirror = true;
	bool is_ours = take_from_dead_thread();
	/* In this order, since another thread may fork at any point. */
	char *earlier = counting->mirror;
	counting->mirror = NULL;
	memory_unmap(earlier, COUNTER_TABLE_BYTES);
	if (!is_ours && !memory_map_at(start, COUNTER_TABLE_BYTES, PROT_NONE))
		return false;
	/* With no old size, this maps the same shared pages a second time. */
	if (kernel_failed(kernel_call(SYS_mremap, counting->extent, 0, COUNTER_TABLE_BYTES,
	                              MREMAP_MAYMOVE | MREMAP_FIXED, start))) {
		memory_unmap(start, COUNTER_TABLE_BYTES);
		return false;
	}
	counting->mirror = start;
	counting->mirrored_at = self.recorder->counters = cpu_mirror_address();
	return counting->mirror_is_live = true;
}

void mirror_inherit(void)
{
	struct counting *counting = self.recorder->counting;
	counting->has_tried_mirror = false;
	if (counting->mirror && counting->mirror_is_live &&
	    counting->mirrored_at == cpu_mirror_address())
		self.recorder->counters = cpu_mirror_address();
}

void mirror_disown(struct counting *counting)
{
	if (counting->mirror && counting->mirror_is_live)
		image_disown((struct extent *)counting->mirror);
	counting->mirror_is_live = counting->has_tried_mirror = false;
}
