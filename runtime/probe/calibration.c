#include "probe/calibration.h"

#include "lean/lean.h"
#include "probe/hooks.h"
#include "probe/sites.h"
#include "process/shelter.h"
#include "process/thread.h"

enum {
	BATCHES = 3,
	BATCH_CALLS = 16,
	REHEARSAL_WORDS = 256
};

#define OPAQUE static __attribute__((noinline))

static struct function empty_function = {
        .address = &empty_function, .id = EVENT_FIRST_ID, .may_be_root = true};
static const void *hook_probe;

OPAQUE void find_probe(void *function, void *return_address)
{
	(void)function;
	(void)return_address;
	hook_probe = __builtin_return_address(0);
}

static void (*volatile entry_hook)(void *, void *) = find_probe;
static void (*volatile counting_hook)(void *, void *) = find_probe;

OPAQUE void empty_with_hooks(void)
{
	entry_hook(&empty_function, __builtin_return_address(0));
	__cyg_profile_func_exit(&empty_function, __builtin_return_address(0));
	__asm__ volatile("");
}

OPAQUE void empty_without_probes(void)
{
	__asm__ volatile("");
}

/* A counted function whose exit probe has been patched out. */
OPAQUE void empty_with_count(void)
{
	counting_hook(&empty_function, &empty_function);
	__asm__ volatile("");
}

#ifdef CPU_HAS_STUBS
void cpu_empty_with_stubs(void);
void cpu_empty_with_shortcut(void);
extern const char cpu_empty_stub_probe[];
#endif

static void publish_sites(void)
{
	static struct site sites[2];
	static _Atomic bool published;
	if (published)
		return;
	process_lock();
	if (!published) {
		static struct call_pair pair = {.return_address = &empty_function,
		                                .counter_offset = sizeof(struct counter),
		                                .function = &empty_function};
		empty_with_count();
		pair.probe = hook_probe;
		pair_publish(&pair);
		empty_with_hooks();
		entry_hook = counting_hook = __cyg_profile_func_enter;
		sites[0] = (struct site){.address = hook_probe, .key = &empty_function};
#ifdef CPU_HAS_STUBS
		sites[1] =
		        (struct site){.address = cpu_empty_stub_probe, .key = SITE_KEY(KEY_STUB)};
#endif
		for (size_t i = 0; i < 2; i++) {
			sites[i].id = empty_function.id;
			sites[i].function = &empty_function;
			sites[i].measured = true;
			site_publish(&sites[i]);
		}
		published = true;
	}
	process_unlock();
}

OPAQUE uint64_t time_batch(void (*function)(void))
{
	uint64_t start = self.last_ticks = clock_ticks(process.clock);
	for (int i = 0; i < BATCH_CALLS; i++)
		function();
	return clock_ticks(process.clock) - start;
}

/* The median batch, less the same loop without probes, for each call. */
static uint64_t call_cost(void (*function)(void))
{
	uint64_t low = UINT64_MAX, high = 0, sum = 0, bare = UINT64_MAX;
	for (int batch = 0; batch < BATCHES; batch++) {
		self.recorder->lane->cursor = 0;
		uint64_t ticks = time_batch(function),
		         bare_ticks = time_batch(empty_without_probes);
		low = ticks < low ? ticks : low;
		high = ticks > high ? ticks : high;
		bare = bare_ticks < bare ? bare_ticks : bare;
		sum += ticks;
	}
	uint64_t median = sum - low - high;
	return median > bare ? (median - bare) * COST_SCALE / BATCH_CALLS : 0;
}

/* A running mean in which no one measurement can do much harm. */
static void blend(uint64_t *mean, uint64_t sample)
{
	*mean = *mean ? (*mean * 7 + (sample < 2 * *mean ? sample : 2 * *mean)) / 8 : sample;
}

static void measure(struct calibration_note *cost, bool with_stubs)
{
	void (*timed)(void) = empty_with_hooks, (*counted)(void) = empty_with_count;
#ifdef CPU_HAS_STUBS
	if (with_stubs) {
		timed = cpu_empty_with_stubs;
		counted = cpu_empty_with_shortcut;
	}
#endif
	(void)with_stubs;
	if (!cost->event_cost)
		call_cost(timed); /* Warms the caches. */
	blend(&cost->event_cost, call_cost(timed) / 2);
	if (process.flags & SETTING_LEAN) {
		struct counter counters[2] = {[1].calls = 1};
		self.counters = counters;
		blend(&cost->counted_cost, call_cost(counted));
		self.counters = NULL;
	}
}

/* The kind of the innermost probe stands for the thread's. */
static bool uses_stubs(uint32_t depth)
{
	while (depth && (self.frames[depth].site->is_zone || lean_is_stand_in(&self.frames[depth])))
		depth--;
	return depth ? self.frames[depth].function == SITE_KEY(KEY_STUB) : process.has_stubs;
}

void calibrate(void)
{
	struct recorder *recorder = self.recorder;
	if (!recorder->rehearsal)
		recorder->rehearsal =
		        memory_map(-1, 0, RING_OFFSET + REHEARSAL_WORDS * sizeof(uint64_t));
	if (!recorder->rehearsal || !process.launch.page->gap_ticks)
		return;
	publish_sites();

	bool with_stubs = uses_stubs(cursor_depth(recorder->lane->cursor));
	if (with_stubs != recorder->cost_is_of_stubs)
		recorder->cost = (struct calibration_note){0};
	recorder->cost_is_of_stubs = with_stubs;
	struct thread_state saved = self;
	struct lane *lane = recorder->lane;
	struct frame frames[BATCH_CALLS + 1] = {{.stack = REACH_NEVER, .function = frames}};
	recorder->lane = recorder->rehearsal;
	self = (struct thread_state){
	        .frames = frames,
	        .limit = CHUNK_WORDS * CURSOR_WORD,
	        .ring_mask = REHEARSAL_WORDS - 1,
	        .recorder = recorder,
	        .whereabouts = IN_CALIBRATION,
	};
	thread_set_fast_lane(thread_may_hurry() ? recorder->rehearsal : NULL);
	measure(&recorder->cost, with_stubs);
	recorder->lane = lane;
	self = saved;
}
