#include "lean/counters.h"

#include <string.h>

#include "probe/sites.h"
#include "process/image.h"
#include "process/lane.h"
#include "process/modules.h"
#include "process/shelter.h"

#ifdef CPU_HAS_STUBS
_Static_assert(sizeof(struct counter) == COUNTER_BYTES && COUNTER_SLOTS == 1 << (32 - 19) &&
                       offsetof(struct counter, calls) == COUNTER_CALLS_OFFSET &&
                       offsetof(struct launch_page, gap_ticks) == LAUNCH_GAP_OFFSET &&
                       offsetof(struct thread_state, counters) == 0 &&
                       offsetof(struct gate, launch) == 0,
               "stubs.S counts on these");
#endif

enum {
	/* Collisions run on into these. With the header they fill one more page. */
	OVERFLOW_SLOTS = 127,
	ALL_SLOTS = COUNTER_SLOTS + OVERFLOW_SLOTS,
	MAX_USED = COUNTER_SLOTS * 3 / 4,
	/* Matches no probe, but is not an empty slot. */
	FORGOTTEN = 1,
};

static bool create_table(struct recorder *recorder)
{
	size_t size = sizeof(struct counters_extent) + ALL_SLOTS * sizeof(struct counter);
	if (!recorder->counter_links)
		recorder->counter_links =
		        memory_map(-1, 0, ALL_SLOTS * sizeof(struct counter_links));
	if (!recorder->counter_links)
		return false;
	uint64_t offset;
	process_lock();
	struct counters_extent *extent =
	        (struct counters_extent *)image_map_extent(EXTENT_COUNTERS, size, size, &offset);
	if (extent) {
		extent->lane = recorder->lane->index;
		extent->thread_serial = recorder->thread.serial;
		image_add_extent(&extent->extent);
	}
	process_unlock();
	recorder->counters = extent;
	recorder->counters_used = 0;
	return extent != NULL;
}

static void add_counter(void *argument)
{
	const struct frame *call = argument;
	const struct site *site = call->site;
	struct recorder *recorder = self.recorder;
	if (!recorder->counters && !create_table(recorder)) {
		recorder->counters_used = MAX_USED;
		return;
	}
	struct counter *table = counters_of(recorder->counters);
	struct counter *counter =
	        counter_find(table, site->address, call->return_address, COUNTER_TIMED);
	if (counter->probe)
		return;
	if (counter == &table[ALL_SLOTS - 1]) {
		recorder->counters_used = MAX_USED;
		return;
	}

	/* An inlined function is called where its probe stands. */
	bool is_inlined = site->inlined || site->host != site->function;
	struct function *host = site->host;
	if (!is_inlined) {
		const struct module *module = module_holding(call->return_address);
		host = function_holding(module, call->return_address);
	}
	bool is_proved = host && !is_inlined && !host->lean.hosts_inlined && !host->excluded;
	recorder->counter_links[counter - table].host = host;
	*counter = (struct counter){
	        .probe = (uintptr_t)site->address | COUNTER_TIMED,
	        .return_address = (uintptr_t)call->return_address,
	        .function = site->id,
	        .caller = is_proved ? host->id : 0,
	};
	recorder->counters_used++;
}

static struct counter *find_own(const struct frame *call)
{
	if (!self.recorder->counters)
		return NULL;
	struct counter *counter =
	        counter_find(counters_of(self.recorder->counters), call->site->address,
	                     call->return_address, COUNTER_TIMED);
	return counter->probe ? counter : NULL;
}

struct counter *counter_get(const struct frame *call)
{
	struct counter *counter = find_own(call);
	if (!counter && self.recorder->counters_used < MAX_USED) {
		sheltered(add_counter, (void *)call);
		counter = find_own(call);
	}
	/* Two functions may share a probe, where the compiler has merged their code. */
	return counter && counter->function == call->site->id ? counter : NULL;
}

void counters_hand_over(uint32_t thread_serial)
{
	struct recorder *recorder = self.recorder;
	if (!recorder->counters) {
		recorder->counters_used = 0;
		return;
	}
	struct counter *table = counters_of(recorder->counters);
	for (size_t i = 0; i < ALL_SLOTS; i++) {
		struct counts_note note = {table[i].function, table[i].caller, table[i].calls};
		if (note.calls)
			lane_write(NOTE_COUNTS, &note, NOTE_WORDS(note), false);
	}
	if (recorder->broken)
		return;
	/* From this store on the notes hold, and not the table. */
	recorder->counters->thread_serial = 0;
	for (size_t i = 0; i < ALL_SLOTS; i++)
		if (table[i].calls)
			table[i].calls = 0;
	recorder->counters->thread_serial = thread_serial;
}

void counters_forget(uintptr_t start, uintptr_t end)
{
	for (struct recorder *recorder = process.recorders; recorder; recorder = recorder->next)
		for (size_t i = 0; recorder->counters && i < ALL_SLOTS; i++) {
			struct counter *counter = &counters_of(recorder->counters)[i];
			if ((counter->probe & ~COUNTER_TIMED) - start < end - start ||
			    counter->return_address - start < end - start)
				counter->probe = FORGOTTEN;
		}
}
