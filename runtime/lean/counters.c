#include "lean/counters.h"

#include "probe/calibration.h"
#include "process/image.h"
#include "process/lane.h"
#include "process/shelter.h"

enum {
	TABLE_BYTES = 256 << 10,
	SLOTS = (TABLE_BYTES - sizeof(struct counters_extent)) / sizeof(struct counter),
};

/* The first stays zero, for pairs that have no counter. */
static _Atomic size_t slots_used = 1;

static void create_table(void *unused)
{
	(void)unused;
	struct recorder *recorder = self.recorder;
	if (recorder->counters || !recorder->lane)
		return;
	uint64_t offset;
	process_lock();
	struct counters_extent *extent = (struct counters_extent *)image_map_extent(
	        EXTENT_COUNTERS, TABLE_BYTES, TABLE_BYTES, &offset);
	if (extent) {
		extent->lane = recorder->lane->index;
		extent->thread_serial = recorder->thread.serial;
		image_add_extent(&extent->extent);
	}
	process_unlock();
	recorder->counters = extent;
	recorder->cannot_count = !extent;
	/* Chunks, and so calibrations, may be few from here on. */
	calibrate();
	lane_write(NOTE_CALIBRATION, &recorder->cost, NOTE_WORDS(recorder->cost), false);
}

struct counter *counter_get(struct call_pair *pair)
{
	struct recorder *recorder = self.recorder;
	if (!recorder->counters && !recorder->cannot_count)
		sheltered(create_table, NULL);
	if (!pair->counter_offset && slots_used < SLOTS) {
		size_t slot = slots_used++;
		if (slot < SLOTS)
			atomic_compare_exchange_strong(&pair->counter_offset, &(uintptr_t){0},
			                               slot * sizeof(struct counter));
	}
	if (!recorder->counters || !pair->counter_offset)
		return NULL;
	struct counter *counter = counter_at(counters_of(recorder->counters), pair);
	counter->caller = pair->host_is_caller ? pair->host->id : 0;
	counter->function = pair->function->id;
	return counter;
}

void counters_hand_over(uint32_t thread_serial)
{
	struct recorder *recorder = self.recorder;
	recorder->cannot_count = false;
	if (!recorder->counters)
		return;
	struct counter *table = counters_of(recorder->counters);
	size_t used = slots_used < SLOTS ? slots_used : SLOTS;
	for (size_t i = 0; i < used; i++) {
		struct counts_note note = {table[i].function, table[i].caller, table[i].calls};
		if (note.calls)
			lane_write(NOTE_COUNTS, &note, NOTE_WORDS(note), false);
	}
	if (recorder->broken)
		return;
	/* From this store on the notes hold, and not the table. */
	recorder->counters->thread_serial = 0;
	for (size_t i = 0; i < used; i++)
		if (table[i].calls)
			table[i].calls = 0;
	recorder->counters->thread_serial = thread_serial;
}
