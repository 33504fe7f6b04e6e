#include "count/shortcuts.h"

#include "catalog/steps.h"
#include "count/mirror.h"
#include "count/mute.h"
#include "count/watch.h"
#include "patch/arena.h"
#include "patch/patch.h"
#include "process/gate.h"

enum {
	GRANTS_BEFORE_SHORTCUT = 2
};

#ifdef CPU_HAS_STUBS
#include "shortcut.h"

_Static_assert(offsetof(struct thread_state, counters) == 0 && offsetof(struct counter, calls) == 0,
               "shortcut.h counts on these");

enum {
	/* Those of one probe are tried one after another, so more would be slower than the probe.
	 */
	MAX_CHAINED = 8,
	/* A hook with more callers looks them up. */
	FEW_CALLERS = 2,
};

/* A mute that an earlier pause has made, for the call at its address. */
struct kept_mute {
	struct table_entry entry;
	const void *earlier_target;
	struct code_change change;
};

static bool can_retarget(const uint8_t *end)
{
	return (uintptr_t)(end - 4) % CACHE_LINE <= CACHE_LINE - 4;
}

/* The end of the program's own call, if that leads straight to the function. */
static const uint8_t *direct_call(const struct module *module, const struct call_pair *pair)
{
	const uint8_t *end = pair->return_address;
	struct code_change original;
	return end && (uintptr_t)end - module->start < module->end - module->start &&
	                       can_retarget(end) && !patch_find_undo(end - 5, &original) &&
	                       cpu_direct_callee(end) == pair->site->function->entry.address
	               ? end
	               : NULL;
}

/* The same for a tail call that a detour has replaced, if the trampoline has nothing else to do.
 * Its exit probe is passed over for good. */
static const uint8_t *direct_jump(const struct module *module, const struct call_pair *pair)
{
	const struct trampolines *trampolines = trampolines_at(pair->return_address);
	if (!trampolines || trampolines->module != module)
		return NULL;
	const struct plan_detour *detour = trampolines_detour(trampolines, pair->return_address);
	struct function *caller = function_holding(module, pair->return_address);
	if (!detour || detour->kind != DETOUR_TAIL_CALL || detour->size != DETOUR_BYTES ||
	    detour->original[0] != 0xe9 || detour->serves_library || !caller ||
	    caller->action != ACTION_COUNT)
		return NULL;
	const uint8_t *end = (const uint8_t *)trampolines->base + detour->address + DETOUR_BYTES;
	if (end + *(const unaligned_int32 *)(detour->original + 1) !=
	            pair->site->function->entry.address ||
	    !can_retarget(end))
		return NULL;
	caller->stays_counted = true;
	return end;
}

static void plan_detour(const struct call_pair *pair, struct shortcut *shortcut)
{
	const struct plan_entry *entry = trampoline_entry(shortcut->probe);
	shortcut->is_detour = true;
	shortcut->frame_bytes = entry->frame_bytes;
	shortcut->test = trampolines_at(pair->return_address) ? SHORTCUT_DETOUR_MARK
	                                                      : SHORTCUT_DETOUR_RETURN_ADDRESS;
	if (entry->copyable_bytes <= SHORTCUT_MAX_MOVED_BYTES)
		shortcut->moved = (struct code_copy){{shortcut->probe, entry->copyable_bytes},
		                                     shortcut->function + entry->moved_from};
}

static bool plan(const struct module *module, const struct call_pair *pair, bool counts,
                 struct shortcut *shortcut)
{
	const struct site *site = pair->site;
	*shortcut = (struct shortcut){
	        .function = site->function->entry.address,
	        .probe = site->entry.address,
	        .call_end = site->entry.address,
	        .call_size = site->call_size,
	        .expected = pair->return_address ?: site->function->entry.address,
	};
	bool can_skip = false;
	if (site->kind == SITE_DETOUR) {
		plan_detour(pair, shortcut);
		can_skip = !shortcut->frame_bytes;
	} else if (site->kind == SITE_STUB) {
		shortcut->test = SHORTCUT_STUB_RETURN_ADDRESS;
		if (!(can_skip = shortcut_can_skip(shortcut->function, shortcut->probe)))
			return false;
	} else {
		shortcut->test = pair->return_address ? SHORTCUT_HOOK_RETURN_ADDRESS
		                                      : SHORTCUT_HOOK_FUNCTION;
	}
	const uint8_t *direct_end = pair->direct_end;
	if (can_skip && !direct_end)
		direct_end = direct_call(module, pair) ?: counts ? direct_jump(module, pair) : NULL;
	if (direct_end) {
		shortcut->call_end = direct_end;
		shortcut->call_size = 5;
		shortcut->test = SHORTCUT_ANY_CALL;
	}
	return shortcut->call_size;
}

static bool make(const struct arena_room *room, const struct call_pair *pair,
                 const struct shortcut *shortcut, struct code_change *change)
{
	uint8_t code[SHORTCUT_MAX_BYTES];
	struct code_copy copy = {0};
	*change = shortcut_write(code, room->code, shortcut, &copy);
	struct function *function =
	        shortcut->call_end != shortcut->probe ? pair->site->function : NULL;
	size_t size = shortcut_size(shortcut);
	bool is_made = patch_is_possible(change) && patch_write_unused(room->code, code, size);
	for (size_t at = 0; is_made && at < size; at += SHORTCUT_BYTES)
		is_made = steps_add_shortcut(room->code + at, function, copy);
	if (is_made && function && !shortcut->is_detour && shortcut_owns_landing(shortcut->probe))
		steps_add_landing(shortcut->probe);
	return is_made;
}

static bool enter_caller(struct caller_table *table, const struct call_pair *pair)
{
	struct caller_slot *slot = caller_slot(table, pair->return_address);
	if (slot->return_address)
		return false;
	slot->counter_offset = pair->counter_offset;
	/* A shortcut that finds the address must find the offset too. */
	atomic_store_explicit(&slot->return_address, pair->return_address, memory_order_release);
	return true;
}

static bool install(const struct module *module, const struct call_pair *pair,
                    struct shortcut *shortcut)
{
	struct arena_room room;
	struct code_change change;
	if (!arena_take(module, shortcut_size(shortcut), &room))
		return false;
	shortcut->mask = room.mask;
	shortcut->counter_offset = pair->counter_offset;
	if (!pair->site->function->watch->forgoes_mirrors &&
	    shortcut->test != SHORTCUT_HOOK_CALLERS)
		shortcut->mirror_flag = offsetof(struct thread_state, has_mirror);
	return make(&room, pair, shortcut, &change) && patch_apply(&change, 1);
}

/* Returns whether the pair has a place in its hook's table. One hook of a function may have one. */
static bool look_up_callers(const struct module *module, const struct call_pair *pair,
                            struct shortcut shortcut)
{
	struct watch *watch = pair->site->function->watch;
	if (watch->callers)
		return watch->callers_site == pair->site && enter_caller(watch->callers, pair);
	struct caller_table *table =
	        watch->chained_shortcuts >= FEW_CALLERS ? lasting_memory(sizeof(*table)) : NULL;
	if (!table)
		return false;
	for (const struct call_pair *each = watch->shortcuts; each; each = each->next_with_shortcut)
		if (each->site == pair->site && each->return_address)
			enter_caller(table, each);
	watch->callers = table;
	watch->callers_site = pair->site;
	shortcut.test = SHORTCUT_HOOK_CALLERS;
	shortcut.expected = table;
	return install(module, pair, &shortcut);
}

static void add(const struct module *module, struct call_pair *pair)
{
	struct function *function = pair->site->function;
	struct shortcut shortcut;
	if (patch_is_refused() || !plan(module, pair, true, &shortcut) ||
	    (shortcut.test == SHORTCUT_HOOK_RETURN_ADDRESS &&
	     look_up_callers(module, pair, shortcut)))
		return;
	bool is_direct = shortcut.call_end != shortcut.probe;
	bool is_chained = !is_direct && pair->return_address && !function->is_library;
	if (is_chained && function->watch->chained_shortcuts == MAX_CHAINED)
		return;
	function->watch->chained_shortcuts += is_chained;
	if (install(module, pair, &shortcut) && is_direct)
		pair->direct_end = shortcut.call_end;
}

void shortcut_add(struct call_pair *pair)
{
	const struct module *module = module_holding(pair->site->entry.address);
	struct watch *watch = pair->site->function->watch;
	process_lock();
	bool may_change = module && pair->site->action == ACTION_COUNT && !mutes_exist();
	if (!mirror_use() && may_change && !watch->forgoes_mirrors) {
		watch->forgoes_mirrors = true;
		shortcuts_remove(pair->site->function);
	}
	if (may_change && !pair->tried_shortcut) {
		pair->tried_shortcut = true;
		pair->next_with_shortcut = watch->shortcuts;
		watch->shortcuts = pair;
		add(module, pair);
	}
	process_unlock();
}

bool shortcut_make_mute(const struct module *module, const struct call_pair *pair,
                        struct code_change *change)
{
	struct shortcut shortcut;
	struct arena_room room;
	if (!plan(module, pair, false, &shortcut))
		return false;
	const void *target = cpu_relative_target(shortcut.call_end);
	struct kept_mute *kept = table_find(shortcut.call_end, TABLE_KEY(KEY_MUTE));
	if (!kept || kept->earlier_target != target) {
		if (!arena_take(module, SHORTCUT_BYTES, &room) || !room.launch ||
		    !(kept = lasting_memory(sizeof(*kept))))
			return false;
		shortcut.test = SHORTCUT_ANY_CALL;
		shortcut.paused = (const void *)&room.launch->paused;
		*kept = (struct kept_mute){
		        {.address = shortcut.call_end, .key = TABLE_KEY(KEY_MUTE)}, target, {0}};
		if (!make(&room, pair, &shortcut, &kept->change))
			return false;
		table_add(&kept->entry);
	}
	*change = kept->change;
	return true;
}

static bool remove_one(const struct call_pair *pair)
{
	const struct site *site = pair->site;
	const struct trampolines *trampolines = trampolines_at(pair->return_address);
	if (!pair->direct_end)
		return patch_undo_one((const char *)site->entry.address - site->call_size);
	if (!trampolines)
		return patch_undo_one(pair->direct_end - 5);
	/* A tail call goes back to its trampoline, and not to how it was. */
	const struct plan_detour *detour = trampolines_detour(trampolines, pair->return_address);
	struct code_change change =
	        cpu_jump((uint8_t *)pair->direct_end - 5, trampolines->code + detour->target);
	return patch_apply(&change, 1);
}
#else
static bool remove_one(const struct call_pair *pair)
{
	(void)pair;
	return true;
}

void shortcut_add(struct call_pair *pair)
{
	pair->tried_shortcut = pair->site->function->watch->forgoes_mirrors = true;
}

bool shortcut_make_mute(const struct module *module, const struct call_pair *pair,
                        struct code_change *change)
{
	(void)module, (void)pair, (void)change;
	return false;
}
#endif

bool shortcut_is_due(struct call_pair *pair)
{
	if (!pair->tried_shortcut)
		return ++pair->grants > GRANTS_BEFORE_SHORTCUT;
	return !mirror_is_in_use() && !pair->site->function->watch->forgoes_mirrors;
}

bool shortcuts_remove(struct function *function)
{
	struct watch *watch = function->watch;
	for (struct call_pair *pair; (pair = watch->shortcuts);) {
		if (!remove_one(pair))
			return false;
		watch->shortcuts = pair->next_with_shortcut;
		pair->tried_shortcut = false;
		pair->direct_end = NULL;
	}
	watch->chained_shortcuts = 0;
	watch->callers = NULL;
	return true;
}

/* Other code may come to have the return address that a probe's shortcut looks for. */
void shortcuts_forget(struct call_pair *pair)
{
	const struct site *site = pair->site;
	if (pair->tried_shortcut && site_find(site->entry.address, site->entry.key))
		shortcuts_remove(site->function);
}
