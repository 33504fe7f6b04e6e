#include "count/counters.h"

#include "count/mirror.h"
#include "process/gate.h"
#include "process/image.h"
#include "thread/shelter.h"

enum {
	/* A counter that has counted much gets longer grants, of up to this many at once. */
	MAX_GRANTS = 64,
	GRANTS_RATIO = 16,
	SLOTS = (COUNTER_TABLE_BYTES - MIRROR_SLACK_BYTES - sizeof(struct counters_extent)) /
	        sizeof(struct counter),
};

/* Slot 0 stays zero, for pairs that have no counter. */
static _Atomic size_t last_slot;
PER_RECORDING(last_slot);

static void create_table(void *unused)
{
	(void)unused;
	struct recorder *recorder = self.recorder;
	if (recorder->counters || !recorder->writer.lane)
		return;
	uint64_t offset;
	process_lock();
	struct counters_extent *extent = (struct counters_extent *)image_map_extent(
	        EXTENT_GRANTED_COUNTERS, COUNTER_TABLE_BYTES, COUNTER_TABLE_BYTES, &offset);
	if (extent) {
		extent->lane = recorder->writer.lane->index;
		extent->thread_serial = recorder->thread.serial;
		own_image.header->version = FORMAT_VERSION_2;
		image_add_extent(&extent->extent);
	}
	process_unlock();
	recorder->counting->extent = extent;
	recorder->counters = recorder->counting->table = extent ? mirror_align(extent) : NULL;
	recorder->counting->is_impossible = !extent;
	/* Chunks, and so calibrations, may be few from here on. */
	lane_note_probe_cost();
}

uint32_t counter_grant(struct call_pair *pair)
{
	struct recorder *recorder = self.recorder;
	if (!recorder->counters && !recorder->counting->is_impossible)
		sheltered(create_table, NULL);
	if (!pair->counter_offset && last_slot < SLOTS) {
		size_t slot = ++last_slot;
		if (slot < SLOTS)
			atomic_compare_exchange_strong(&pair->counter_offset, &(uint32_t){0},
			                               slot * sizeof(struct counter));
	}
	if (!recorder->counters || !pair->counter_offset)
		return 0;
	struct counter *counter = (void *)((char *)recorder->counters + pair->counter_offset);
	counter->caller = pair->caller;
	counter->function = pair->site->id;
	_Atomic uint64_t *calls = (_Atomic uint64_t *)&counter->calls;
	for (;;) {
		uint64_t word = atomic_load_explicit(calls, memory_order_relaxed), had = word >> 32;
		uint32_t grants =
		        had / GRANTS_RATIO < MAX_GRANTS ? had / GRANTS_RATIO + 1 : MAX_GRANTS;
		/* A handler may have made the grant. */
		if ((int32_t)word < -1
		            ? counter_try(recorder->counters, pair)
		            : cpu_swap(calls, word, (had + grants) << 32 | -(grants * GRANT_CALLS)))
			return grants * GRANT_CALLS;
	}
}

void counters_hand_over(uint32_t thread_serial)
{
	struct recorder *recorder = self.recorder;
	recorder->counting->is_impossible = recorder->counting->has_left_first_call = false;
	if (!recorder->counters)
		return;
	struct counter *table = recorder->counters = recorder->counting->table;
	size_t used = last_slot < SLOTS ? last_slot + 1 : SLOTS;
	for (size_t i = 0; i < used; i++) {
		struct counts_note note = {table[i].function, table[i].caller,
		                           counter_calls(table[i].calls, EXTENT_GRANTED_COUNTERS)};
		if (note.calls)
			lane_write(NOTE_COUNTS, &note, NOTE_WORDS(note), false);
	}
	if (recorder->writer.broken)
		return;
	/* From this store on the notes hold, and not the table. */
	recorder->counting->extent->thread_serial = 0;
	for (size_t i = 0; i < used; i++)
		if (table[i].function)
			table[i] = (struct counter){0};
	recorder->counters = recorder->counting->table = mirror_align(recorder->counting->extent);
	mirror_inherit();
	recorder->counting->extent->thread_serial = thread_serial;
}

bool counting_attach(struct recorder *recorder)
{
	return (recorder->counting = lasting_memory(sizeof(*recorder->counting))) != NULL;
}

void counting_disown(struct recorder *recorder)
{
	mirror_disown(recorder->counting);
	image_disown((struct extent *)recorder->counting->extent);
	recorder->counting->extent = NULL;
	recorder->counters = NULL;
}
