#include "probe/calibration.h"

#include "count/watch.h"
#include "probe/hooks.h"
#include "thread/thread.h"

enum {
	BATCHES = 4,
	BATCH_CALLS = 16,
	REHEARSAL_WORDS = 256
};

#define OPAQUE static NEVER_INLINE

struct calibration {
	struct calibration_note cost;
	enum site_kind kind;    /* Of the probes that it was measured for. */
	struct lane *rehearsal; /* Where the events go. */
};

static struct watch empty_watch;
static struct function empty_function = {.entry.address = &empty_function,
                                         .id = EVENT_FIRST_ID,
                                         .may_be_root = true,
                                         .stays_timed = true,
                                         .watch = &empty_watch};
static const void *hook_probe;

OPAQUE void find_probe(void *function, void *return_address)
{
	(void)function;
	(void)return_address;
	hook_probe = __builtin_return_address(0);
}

static void (*volatile entry_hook)(void *, void *);
static void (*volatile counting_hook)(void *, void *);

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

static void add_site(struct site *site, enum site_kind kind, const void *probe, const void *key)
{
	*site = (struct site){.entry = {.address = probe, .key = key},
	                      .id = empty_function.id,
	                      .kind = kind,
	                      .measured = true,
	                      .function = &empty_function};
	table_add(&site->entry);
}

static void publish_sites(void)
{
	static struct site sites[3];
	static _Atomic bool published;
	PER_RECORDING(published);
	if (published)
		return;
	process_lock();
	if (!published) {
		static struct call_pair pair = {.site = &sites[2],
		                                .return_address = &empty_function,
		                                .counter_offset = sizeof(struct counter)};
		entry_hook = counting_hook = find_probe;
		empty_with_count();
		add_site(&sites[2], SITE_HOOK, hook_probe, &empty_function);
		sites[2].action = ACTION_COUNT;
		pair_publish(&pair);
		empty_with_hooks();
		entry_hook = counting_hook = __cyg_profile_func_enter;
		add_site(&sites[0], SITE_HOOK, hook_probe, &empty_function);
#ifdef CPU_HAS_STUBS
		add_site(&sites[1], SITE_STUB, cpu_empty_stub_probe, TABLE_KEY(KEY_STUB));
#endif
		published = true;
	}
	process_unlock();
}

OPAQUE uint64_t time_batch(void (*function)(void))
{
	uint64_t start = self.last_ticks = run_ticks();
	for (int i = 0; i < BATCH_CALLS; i++)
		function();
	return run_ticks() - start;
}

/* The quickest batch but one, less the same loop without probes, for each call. A disturbance only
 * ever adds time, and a cost that is too high would eat the program's. */
static uint64_t call_cost(void (*function)(void))
{
	uint64_t lowest = UINT64_MAX, second = UINT64_MAX, bare = UINT64_MAX;
	for (int batch = 0; batch < BATCHES; batch++) {
		self.recorder->writer.lane->cursor = 0;
		uint64_t ticks = time_batch(function),
		         bare_ticks = time_batch(empty_without_probes);
		uint64_t higher = ticks < lowest ? lowest : ticks;
		lowest = ticks < lowest ? ticks : lowest;
		second = higher < second ? higher : second;
		bare = bare_ticks < bare ? bare_ticks : bare;
	}
	return second > bare ? (second - bare) * COST_SCALE / BATCH_CALLS : 0;
}

/* A running mean that no one measurement can raise by much, and that drops a first one gone wrong.
 */
static void blend(uint64_t *mean, uint64_t sample)
{
	if (!*mean || (sample && 2 * sample < *mean))
		*mean = sample;
	else
		*mean = (*mean * 7 + (sample < 2 * *mean ? sample : 2 * *mean)) / 8;
}

static void measure(struct calibration_note *cost, enum site_kind kind)
{
	void (*timed)(void) = empty_with_hooks, (*counted)(void) = empty_with_count;
#ifdef CPU_HAS_STUBS
	if (kind == SITE_STUB) {
		timed = cpu_empty_with_stubs;
		counted = cpu_empty_with_shortcut;
	}
#endif
	(void)kind;
	if (!cost->event_cost)
		call_cost(timed); /* Warms the caches. */
	blend(&cost->event_cost, call_cost(timed) / 2);
	if (run.flags & SETTING_LEAN) {
		struct counter counters[2] = {[1].calls = (uint32_t)INT32_MIN};
		thread_set_counters(counters);
		blend(&cost->counted_cost, call_cost(counted));
		thread_set_counters(NULL);
	}
}

/* The kind of the innermost probe stands for the thread's. */
static enum site_kind kind_in_use(uint32_t depth)
{
	for (; depth; depth--) {
		enum site_kind kind = self.frames[depth].site->kind;
		if (kind != SITE_ZONE && kind != SITE_STAND_IN && kind != SITE_WAITING)
			return kind == SITE_HOOK ? SITE_HOOK : SITE_STUB;
	}
	return site_census.has_stubs ? SITE_STUB : SITE_HOOK;
}

bool calibration_attach(struct recorder *recorder)
{
	return (recorder->calibration = lasting_memory(sizeof(*recorder->calibration))) != NULL;
}

struct calibration_note calibrate(void)
{
	struct recorder *recorder = self.recorder;
	struct calibration *own = recorder->calibration;
	if (!own->rehearsal)
		own->rehearsal =
		        memory_map(-1, 0, RING_OFFSET + REHEARSAL_WORDS * sizeof(uint64_t));
	if (!own->rehearsal || !run.launch.page->gap_ticks)
		return own->cost;
	publish_sites();

	enum site_kind kind = kind_in_use(cursor_depth(recorder->writer.lane->cursor));
	if (kind != own->kind)
		own->cost = (struct calibration_note){0};
	own->kind = kind;
	struct thread_state saved = self;
	struct lane *lane = recorder->writer.lane;
	struct frame frames[BATCH_CALLS + 1] = {{.stack = REACH_NEVER, .function = frames}};
	recorder->writer.lane = own->rehearsal;
	self = (struct thread_state){
	        .frames = frames,
	        .limit = CHUNK_WORDS * CURSOR_WORD,
	        .ring_mask = REHEARSAL_WORDS - 1,
	        .recorder = recorder,
	        .whereabouts = IN_CALIBRATION,
	};
	thread_set_fast_lane(thread_may_hurry() && !(run.flags & SETTING_LEAN) ? own->rehearsal
	                                                                       : NULL);
	measure(&own->cost, kind);
	recorder->writer.lane = lane;
	self = saved;
	return own->cost;
}
