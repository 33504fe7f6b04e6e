/* The probes' fast path: a known function, called by the innermost open one, with room in the ring.
 * Everything else goes to calls.c. Signal-safe. */
#include "probe/hooks.h"

#include "count/counters.h"
#include "probe/calls.h"
#include "process/gate.h"
#include "system/clock.h"
#include "thread/ring.h"

static ALWAYS_INLINE bool commit(struct launch_page *launch, struct lane *lane, uint64_t cursor,
                                 uint64_t next, uint32_t code)
{
	if (unlikely(!ring_has_room(next)))
		return false;
	uint64_t now = counter_read();
	if (unlikely(now - self.last_ticks >=
	             atomic_load_explicit(&launch->gap_ticks, memory_order_relaxed)))
		return false;
	if (unlikely(!ring_put(lane, cursor, ring_head(lane, cursor), event_make(now, code)) ||
	             !cursor_swap(&lane->cursor, cursor, next)))
		return false;
	self.last_ticks = now;
	return true;
}

/* Also keeps the compiler from touching thread-local storage before the gate is seen open. */
static ALWAYS_INLINE struct launch_page *open_gate(void)
{
	return atomic_load_explicit(&gate.launch, memory_order_acquire);
}

static ALWAYS_INLINE bool try_enter(const void *function, const void *return_address,
                                    uintptr_t stack, const void *probe)
{
	struct launch_page *launch = open_gate();
	if (unlikely(!launch))
		return false;
	struct lane *lane = self.fast_lane;
	if (unlikely(!lane))
		return false;
	const struct site *site = site_find(probe, function);
	if (unlikely(!site))
		return false;
	uint64_t cursor = cursor_read(&lane->cursor);
	struct frame *top = &self.frames[cursor_depth(cursor)];
	if (unlikely(stack + site->reach >= top->stack))
		return false;
	top[1] = (struct frame){stack, function, site, return_address};
	return commit(launch, lane, cursor, cursor + CURSOR_WORD + CURSOR_CALL + 1, site->id);
}

/* A stub's frame is known by its stack, a hook's by its function. */
static ALWAYS_INLINE bool try_exit(bool is_stub, const void *function, uintptr_t stack)
{
	struct launch_page *launch = open_gate();
	if (unlikely(!launch))
		return false;
	struct lane *lane = self.fast_lane;
	if (unlikely(!lane))
		return false;
	uint64_t cursor = cursor_read(&lane->cursor);
	const struct frame *top = &self.frames[cursor_depth(cursor)];
	if (unlikely(is_stub ? top->stack != stack || top->function == TABLE_KEY(KEY_VALUES)
	                     : top->function != function))
		return false;
	return commit(launch, lane, cursor, cursor + CURSOR_WORD - 1, EVENT_EXIT);
}

bool probe_quick_note(unsigned kind, const uint64_t *words, unsigned count)
{
	struct launch_page *launch = open_gate();
	struct lane *lane = launch ? self.note_lane : NULL;
	if (unlikely(!lane))
		return false;
	uint64_t cursor = cursor_read(&lane->cursor), next = cursor + (1 + count) * CURSOR_WORD;
	_Atomic uint64_t *payload = ring_head(lane, cursor + CURSOR_WORD);
	for (unsigned i = 0; i < count; i++)
		if (unlikely(!ring_has_room(next) ||
		             !ring_put(lane, cursor, payload + i, words[i])))
			return false;
	return commit(launch, lane, cursor, next, note_code(kind, count));
}

/* What a shortcut does, for calls that have none. */
static ALWAYS_INLINE bool try_count(const void *function, const void *return_address,
                                    const void *probe)
{
	struct launch_page *launch = open_gate();
	struct counter *table = launch && launch->gap_ticks ? self.counters : NULL;
	const struct site *site = table ? site_find(probe, function) : NULL;
	const struct call_pair *pair =
	        site && site->action == ACTION_COUNT ? pair_find(site, return_address) : NULL;
	return pair && counter_try(table, pair);
}

/* Apart, so that the hooks save no registers for it. */
static NEVER_INLINE void enter_otherwise(void *function, void *return_address, uintptr_t stack,
                                         void *probe)
{
	if (!try_count(function, return_address, probe))
		call_enter(function, return_address, stack, probe);
}

static ALWAYS_INLINE void enter(void *function, void *return_address, uintptr_t stack, void *probe)
{
	if (unlikely(!try_enter(function, return_address, stack, probe)))
		enter_otherwise(function, return_address, stack, probe);
}

void probe_enter(void *function, void *return_address, uintptr_t stack, void *probe)
{
	enter(function, return_address, stack, probe);
}

void probe_exit(void *function, void *return_address, uintptr_t stack, void *probe)
{
	if (!try_exit(function == TABLE_KEY(KEY_STUB), function, stack))
		call_exit(function, return_address, stack, probe);
}

void hook_enter(void *function, void *return_address)
{
	enter(function, return_address, (uintptr_t)__builtin_dwarf_cfa(),
	      __builtin_return_address(0));
}

void hook_exit(void *function, void *return_address)
{
	if (unlikely(!try_exit(false, function, 0)))
		call_exit(function, return_address, (uintptr_t)__builtin_dwarf_cfa(),
		          __builtin_return_address(0));
}

#ifdef CPU_HAS_HOOKS
#include "hooks_layout.h"

#define AT(type, field, offset)                                                                    \
	_Static_assert(offsetof(struct type, field) == (offset), "hooks.S counts on this")
AT(thread_state, restartable_lane, SELF_RESTARTABLE_LANE);
AT(thread_state, frames, SELF_FRAMES);
AT(thread_state, last_ticks, SELF_LAST_TICKS);
AT(thread_state, cursor, SELF_CURSOR);
AT(thread_state, limit, SELF_LIMIT);
AT(thread_state, ring_mask, SELF_RING_MASK);
AT(site, entry.address, 0);
AT(site, entry.key, SITE_KEY_OFFSET);
AT(site, entry.next, SITE_NEXT);
AT(site, reach, SITE_REACH);
AT(site, id, SITE_ID);
AT(frame, stack, 0);
AT(frame, function, FRAME_FUNCTION);
AT(frame, site, FRAME_SITE);
AT(frame, return_address, FRAME_RETURN_ADDRESS);
AT(launch_page, gap_ticks, LAUNCH_GAP_OFFSET);
AT(lane, cursor, LANE_CURSOR);
/* NOLINTBEGIN(misc-redundant-expression): that the sides are equal is the point. */
_Static_assert(sizeof(struct frame) == 1 << FRAME_SIZE_BITS && TABLE_BUCKETS == UINT16_MAX + 1 &&
                       RING_OFFSET == LANE_RING && EVENT_CODE_BITS == CODE_BITS &&
                       EVENT_EXIT == EXIT_CODE,
               "hooks.S counts on these");
_Static_assert(CURSOR_WORD == 1ULL << CURSOR_HEAD_SHIFT && MAX_DEPTH == CURSOR_DEPTH_MASK &&
                       CURSOR_WORD + CURSOR_CALL + 1 == CURSOR_ENTRY_STEP &&
                       CURSOR_WORD - 1 == CURSOR_EXIT_STEP,
               "hooks.S counts on these");
/* NOLINTEND(misc-redundant-expression) */
#else
#define ALIAS(name, target) EXPORT void name(void *, void *) __attribute__((alias(#target)))
ALIAS(__cyg_profile_func_enter, hook_enter); /* NOLINT(readability-redundant-declaration) */
ALIAS(__cyg_profile_func_exit, hook_exit);   /* NOLINT(readability-redundant-declaration) */
ALIAS(instprof_probe_enter, hook_enter);
ALIAS(instprof_probe_exit, hook_exit);
#endif

#ifdef CPU_HAS_STUBS
void stub_enter(void *probe, void **return_slot)
{
	if (unlikely(cpu_keeps_static_chain(probe)))
		return_slot++;
	enter(TABLE_KEY(KEY_STUB), *return_slot, (uintptr_t)return_slot, probe);
}

/* Where the tail call that led to a trampoline was marked, or NULL. A mark serves once. */
static ALWAYS_INLINE const void *take_mark(const void *probe, void **return_slot)
{
	uintptr_t *mark = (uintptr_t *)((char *)return_slot - PLAN_MARK_DEPTH);
	uintptr_t target = mark[1] ^ MARK_KEY;
	if (likely(target - (uintptr_t)probe + INT32_MAX > UINT32_MAX) ||
	    target != trampolines_at(probe)->base + trampoline_entry(probe)->function)
		return NULL;
	mark[1] = 0;
	return (const void *)mark[0];
}

void detour_enter(void *probe, char *stack_pointer)
{
	_Static_assert(MARK_DEPTH == PLAN_MARK_DEPTH, "stubs.S counts on this");
	void **return_slot = (void **)(stack_pointer + trampoline_entry(probe)->frame_bytes);
	const void *mark = take_mark(probe, return_slot);
	if (!mark)
		enter_otherwise(TABLE_KEY(KEY_STUB), *return_slot, (uintptr_t)return_slot, probe);
	else if (!try_count(TABLE_KEY(KEY_STUB), mark, probe))
		call_enter_by_jump(mark, return_slot, probe);
}

void stub_exit(void *probe, void **return_slot)
{
	if (unlikely(!try_exit(true, NULL, (uintptr_t)return_slot)))
		call_exit(TABLE_KEY(KEY_STUB), *return_slot, (uintptr_t)return_slot, probe);
}
#endif
