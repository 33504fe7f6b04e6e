#include "count/silence.h"

#include "count/watch.h"
#include "patch/patch.h"
#include "process/gate.h"
#include "process/run.h"
#include "system/loaded.h"
#include "system/unwind_table.h"
#include "thread/shelter.h"

enum {
	/* A patch takes as long as some hundreds of idle probes. */
	HOT_HITS = 256,
	HIT_BUCKETS = 1 << 14,
	HOPELESS = 0
};

/* A probe that has been hot. */
struct exit_probe {
	struct table_entry entry;
	uint32_t hits, patience; /* It is tried again after that many, or is HOPELESS. */
	const void *call;        /* While it is patched out. */
	struct exit_probe *next; /* Of its function. */
};

struct request {
	const void *function, *probe;
	bool is_entry;
};

/* Threads race here, and probes share buckets: either only moves the moment of a patch. */
static bool is_hot(const void *probe)
{
	static uint8_t hits[HIT_BUCKETS];
	_Static_assert(HOT_HITS == UINT8_MAX + 1, "a bucket wraps around when it is hot");
	if (patch_is_refused())
		return false;
	struct exit_probe *known = table_find(probe, TABLE_KEY(KEY_IDLE_PROBE));
	if (!known)
		return !++hits[(uintptr_t)probe / 4 % HIT_BUCKETS];
	return known->patience != HOPELESS && ++known->hits >= known->patience;
}

/* With the lock held. It is hopeless unless the caller says otherwise. */
static struct exit_probe *meet(const void *probe)
{
	struct exit_probe *known = table_find(probe, TABLE_KEY(KEY_IDLE_PROBE));
	if (!known && (known = lasting_memory(sizeof(*known)))) {
		known->entry =
		        (struct table_entry){.address = probe, .key = TABLE_KEY(KEY_IDLE_PROBE)};
		table_add(&known->entry);
	}
	return known;
}

static const void *patch_out(const void *probe, uintptr_t start, uintptr_t end)
{
	unsigned size = cpu_call_size(probe, (struct code_span){(void *)start, end - start});
	struct code_change change = cpu_call_silenced(probe, size);
	return size && patch_apply(&change, 1) ? change.address : NULL;
}

/* A tail call's mark is for a patched callee. */
static bool only_serves_exit(const struct plan_detour *detour)
{
	return detour->kind == DETOUR_EXIT ||
	       (detour->kind == DETOUR_JUMP_OUT && !run_may_patch_libraries());
}

/* A detour is best taken out whole. It can never be put back, since a thread may then stand between
 * the instructions that it would cover. */
static const void *patch_out_of(const struct module *module, struct function *function,
                                const void *probe)
{
	const struct trampolines *trampolines = module->trampolines;
	if (!trampolines || !trampolines_at(probe))
		return patch_out(probe, module->start, module->end);
#ifdef CPU_HAS_STUBS
	struct code_change skipped = cpu_call_skipped(probe);
	if (function->is_library)
		return patch_apply(&skipped, 1) ? skipped.address : NULL;
#endif
	const struct plan_detour *detour = trampolines_detour(trampolines, probe);
	const void *original = detour ? (const void *)(trampolines->base + detour->address) : NULL;
	/* A short function's entry and exit share a detour. */
	bool is_needless = detour && !detour->serves_library &&
	                   (function->action == ACTION_SKIP || only_serves_exit(detour));
	if (is_needless && function->action != ACTION_MUTE && patch_undo_one(original)) {
		function->stays_counted = true;
		return original;
	}
	return patch_out(probe, (uintptr_t)trampolines->code,
	                 (uintptr_t)trampolines->code + trampolines->code_bytes);
}

/* A compiler may let the hooks of several inlined functions share one call. */
static bool serves_only(const struct module *module, const void *probe, const void *function)
{
	struct unwind_entry host = unwind_table_find(module->unwind_table, (const char *)probe - 1);
	struct code_span code = {host.start, host.size};
	const uint8_t *loaded = host.start ? cpu_argument_load(probe, function, code) : NULL;
	return loaded &&
	       !cpu_may_jump_into(code, (struct code_span){loaded, (const uint8_t *)probe - loaded},
	                          true);
}

/* The one function that a probe reports, or NULL. */
static struct function *owner_of(const struct module *module, const struct request *request)
{
	const struct site *site =
	        request->is_entry ? site_find(request->probe, request->function) : NULL;
	if (site && site->function->is_library)
		return site->function;
#ifdef CPU_HAS_STUBS
	const struct trampolines *trampolines = trampolines_at(request->probe);
	if (trampolines && cpu_returning_slot(request->probe))
		return function_find(
		        (const void *)(trampolines->base + cpu_returning_slot(request->probe)));
#endif
	struct function *host = function_holding(module, request->probe);
	if (request->function == TABLE_KEY(KEY_STUB) ||
	    (host && !host->hosts_inlined && host->entry.address == request->function))
		return host;
	return serves_only(module, request->probe, request->function)
	               ? function_find(request->function)
	               : NULL;
}

/* Such a frame would stay open past its call's end. Deeper ones close as they become innermost. */
static bool is_innermost_elsewhere(const struct function *function)
{
	for (const struct recorder *other = recorders_first(); other; other = other->next) {
		const struct lane *lane = other->writer.lane;
		uint32_t depth = lane && other != self.recorder ? cursor_depth(lane->cursor) : 0;
		const struct site *site = depth && depth < other->frames.capacity
		                                  ? other->frames.frames[depth].site
		                                  : NULL;
		if (site && site->function == function)
			return true;
	}
	return false;
}

static void silence_for_function(void *argument)
{
	const struct request *request = argument;
	const struct module *module = module_holding(request->probe);
	process_lock();
	struct exit_probe *known = meet(request->probe);
	struct function *function =
	        module && known && !known->call ? owner_of(module, request) : NULL;
	uint32_t patience = HOPELESS;
	if (function && function->action == ACTION_SKIP) {
		known->call = patch_out_of(module, function, request->probe);
	} else if (function && !request->is_entry) {
		if (!action_is_loose(function->action) || is_innermost_elsewhere(function)) {
			patience = 2 * (known->patience ?: HOT_HITS);
		} else if ((known->call = patch_out_of(module, function, request->probe))) {
			known->next = function->watch->exits;
			function->watch->exits = known;
		}
	}
	if (known) {
		known->hits = 0;
		known->patience = patience;
	}
	process_unlock();
}

void silence_exit(const void *function, const void *return_address, const void *probe)
{
	/* A hook that was reached by a jump has no call instruction of its own. */
	if (probe != return_address && is_hot(probe))
		sheltered(silence_for_function, &(struct request){function, probe, false});
}

void silence_entry(const struct site *site)
{
	if (is_hot(site->entry.address))
		sheltered(silence_for_function,
		          &(struct request){site->entry.key, site->entry.address, true});
}

static void silence_anywhere(void *probe)
{
	struct loaded_object object;
	uintptr_t start = 0, end = 0;
	if (loaded_find(probe, &object))
		loaded_range(&object, &start, &end);
	process_lock();
	/* Only failures are noted, since another library may come to lie at the address. */
	if (!start || !patch_out(probe, start, end))
		meet(probe);
	process_unlock();
}

void silence_any(const void *return_address, const void *probe)
{
	if (probe != return_address && is_hot(probe))
		sheltered(silence_anywhere, (void *)probe);
}

bool exits_restore(struct function *function)
{
	if (function->stays_counted)
		return false;
	for (struct exit_probe *exit; (exit = function->watch->exits);) {
		if (!patch_undo_one(exit->call))
			return false;
		function->watch->exits = exit->next;
		exit->call = NULL;
		exit->patience = HOT_HITS;
	}
	return true;
}
