#include "catalog/sites.h"

#include "catalog/records.h"
#include "catalog/trampolines.h"
#include "cpu.h"
#include "filter/rules.h"
#include "process/gate.h"
#include "process/run.h"
#include "system/unwind_table.h"

struct site_census site_census;
PER_RECORDING(site_census);

static void set_action(struct site *site, enum site_action action)
{
	if (site->has_own_action)
		return;
	site->action = action;
	if (action == ACTION_COUNT && site->host && site_is_inlined(site))
		site->host->hides_calls = true;
}

void function_set_action(struct function *function, enum site_action action)
{
	if (action != ACTION_TIME)
		site_census.has_frameless_calls = function->ever_frameless = true;
	if (action == ACTION_COUNT)
		site_census.has_counted_calls = true;
	function->stand_in.action = function->action = action;
	for (struct site *site = function->sites; site; site = site->sibling)
		set_action(site, action);
}

static const void *code_holding(const struct module *module, const void *address)
{
	return module ? unwind_table_function(module->unwind_table, address) : NULL;
}

/* gcc moves a function's unlikely code elsewhere, and describes it right after the function. */
static struct function *function_split_from(const void *table, struct unwind_entry part)
{
	struct unwind_entry whole = unwind_table_previous(table, part);
	struct function *function = whole.start ? function_find(whole.start) : NULL;
	return function && cpu_may_jump_into((struct code_span){whole.start, whole.size},
	                                     (struct code_span){part.start, part.size}, false)
	               ? function
	               : NULL;
}

struct function *function_holding(const struct module *module, const void *return_address)
{
	if (!module || !module->is_kept)
		return NULL;
	if (module_is_patched(module)) {
		const void *start =
		        patched_function_at(module->trampolines, (const char *)return_address - 1);
		return start ? function_find(start) : NULL;
	}
	struct unwind_entry code = unwind_table_find(
	        module->unwind_table, original_address((const char *)return_address - 1));
	return code.start ? function_find(code.start)
	                            ?: function_split_from(module->unwind_table, code)
	                  : NULL;
}

static const struct recipe *find_recipe(const struct module *module, const void *function)
{
	const struct trampolines *trampolines = module ? module->trampolines : NULL;
	return trampolines
	               ? plan_recipe_of(&trampolines->plan, (uintptr_t)function - trampolines->base)
	               : NULL;
}

static bool must_stay_timed(struct judgement judgement, const struct recipe *recipe)
{
	return judgement.may_be_root || judgement.may_be_timed || recipe;
}

/* Whether tail calls lead to the function from one that must stay timed, whose calls then end with
 * its own. That one may first run when this has long been counted. */
static bool ends_timed_calls(const struct module *module, const void *function)
{
	enum {
		MAX_FOLLOWED = 64
	};
	if (!module || !module_is_patched(module) || !*run.launch.rules)
		return false;
	const struct plan *plan = &module->trampolines->plan;
	uint32_t found[MAX_FOLLOWED] = {(uintptr_t)function - module->trampolines->base}, count = 1;
	for (uint32_t next = 0; next < count; next++) {
		uint32_t jump_count;
		const struct plan_tail_call *jumps =
		        plan_tail_calls_to(plan, found[next], &jump_count);
		for (uint32_t i = 0; i < jump_count; i++) {
			uint32_t caller = jumps[i].caller, at = 0;
			while (at < count && found[at] != caller)
				at++;
			if (at < count)
				continue;
			if (must_stay_timed(
			            judge_function(&module->judge, plan->header->base + caller),
			            plan_recipe_of(plan, caller)))
				return true;
			if (count < MAX_FOLLOWED)
				found[count++] = caller;
		}
	}
	return false;
}

static struct function *function_add(const void *address, const struct module *module, uint32_t id,
                                     struct judgement judgement)
{
	struct function *function = lasting_memory(sizeof(*function));
	if (!function)
		return NULL;
	const struct recipe *recipe =
	        id && !judgement.excluded ? find_recipe(module, address) : NULL;
	*function = (struct function){
	        .entry = {.address = address, .key = TABLE_KEY(KEY_FUNCTION)},
	        .id = id,
	        .may_be_root = judgement.may_be_root,
	        .stays_timed =
	                must_stay_timed(judgement, recipe) || ends_timed_calls(module, address),
	        .recipe = recipe && catalog_add_recipe(id, recipe) ? recipe : NULL,
	        .stand_in = {.id = id,
	                     .kind = SITE_STAND_IN,
	                     .function = function,
	                     .host = function},
	};
	function->tail_stand_in = function->stand_in;
	function->tail_stand_in.action = ACTION_COUNT;
	function->waiting = function->tail_stand_in;
	function->waiting.kind = SITE_WAITING;
	function->waiting.keeps_values = function->recipe;
	function_set_action(function, judgement.excluded ? ACTION_SKIP
	                              : id               ? ACTION_TIME
	                                                 : ACTION_LOSE);
	if (!on_function_met(function))
		return NULL;
	table_add(&function->entry);
	return function;
}

static struct function *function_get(const void *address, const struct module *module,
                                     const struct module *probe_module)
{
	struct function *function = function_find(address);
	if (function)
		return function;
	struct judgement judgement = {.may_be_root = run.has_roots};
	if (module)
		judgement = judge_function(&module->judge, (uintptr_t)address - module->bias);
	uint32_t id = catalog_add_address(RECORD_FUNCTION, address, module, probe_module,
	                                  judgement.excluded ? ADDRESS_EXCLUDED : 0);
	return function_add(address, module, id, judgement);
}

/* One that has probes of its own counts its calls itself. */
static struct function *library_function_get(const void *slot, const struct module *caller,
                                             struct import import)
{
	struct function *function = function_find(slot);
	if (function)
		return function;
	const char *rules = run.launch.rules;
	bool is_probed = import.home && (import.home->has_probes || module_is_patched(import.home));
	struct judgement judgement = {.may_be_root = rules_name(rules, RULE_ONLY, import.name),
	                              .may_be_timed = rules_name(rules, RULE_TIMED, import.name),
	                              .excluded = is_probed};
	uint32_t id = is_probed ? 0 : catalog_add_library_function(import, caller, slot);
	if ((function = function_add(slot, caller, id, judgement)))
		function->is_library = true;
	return function;
}

/* A stub's probe is its function's first instruction, or nearly. */
static const void *stub_function(const struct site *site)
{
	enum {
		MAX_PREAMBLE_BYTES = 32
	};
	const char *probe = site->entry.address, *start = site->code;
	return start && probe - start <= MAX_PREAMBLE_BYTES ? start : probe - 1;
}

bool site_is_late(const struct site *site)
{
	return site->kind == SITE_DETOUR && trampoline_entry(site->entry.address)->frame_bytes;
}

static void join_function(struct site *site, struct function *function)
{
	set_action(site, function->action);
	site->keeps_values = function->recipe && site_is_stub(site);
	site->misses_values = function->recipe &&
	                      (!site->keeps_values ||
	                       (site_is_late(site) && function->recipe->arguments.step_count));
	site->sibling = function->sites;
	function->sites = site;
}

static bool describe_probe(struct site *site, const struct module *module,
                           const struct module *function_module)
{
	const void *address = site->entry.key;
	site->code = code_holding(module, site->entry.address);
	if (site->kind == SITE_STUB) {
		address = stub_function(site);
		function_module = module;
		site_census.has_stubs = site->measured = true;
	}
	struct function *function = site->function = function_get(address, function_module, module);
	if (!function)
		return false;
	site->id = function->id;
	site->in_other_code = site->code && site->code != address;
	site->surely_inlined = site->in_other_code && function_module == module;
	site->host = function_holding(module, site->entry.address);
	/* A function's own probe fires before any copy's. */
	for (const struct site *other = function->sites; other; other = other->sibling)
		site->is_copy |=
		        site->code && other->code == site->code && other->kind != SITE_DETOUR;
	if (site->host && site_is_inlined(site))
		site->host->hosts_inlined = true;
	/* A detour, which sees the values, stands for this hook. */
	if (module && module->trampolines && !site_is_inlined(site) &&
	    trampolines_entry_probe(module->trampolines, address)) {
		site->action = ACTION_SKIP;
		site->has_own_action = true;
		site_census.has_frameless_calls = true;
		function->ever_frameless = true;
	}
	if (module) {
		((struct module *)module)->has_stray_probes |= !site->host;
		site->call_size = cpu_call_size(
		        site->entry.address,
		        (struct code_span){(void *)module->start, module->end - module->start});
	}
	join_function(site, function);
	return true;
}

/* Its calls are timed from the sites that have room for a probe after them. */
static void choose_library_action(struct site *site, struct function *function, bool has_exit)
{
	bool had_timed_site = false;
	for (const struct site *other = function->sites; other; other = other->sibling)
		had_timed_site |= !other->has_own_action;
	if (function->action != ACTION_TIME && function->action != ACTION_COUNT)
		return;
	if (!had_timed_site && has_exit == !!function->sites)
		catalog_add_timing(function->id, has_exit);
	if (!has_exit) {
		site->action = ACTION_COUNT;
		site->has_own_action = true;
		site_census.has_counted_calls = true;
	}
}

static bool describe_detour(struct site *site, const struct module *module, struct import import)
{
	const struct plan_entry *entry = trampoline_entry(site->entry.address);
	site->code = (const void *)(trampolines_at(site->entry.address)->base + entry->function);
	struct function *function = import.name ? library_function_get(site->code, module, import)
	                                        : function_get(site->code, module, module);
	if (!function)
		return false;
	site->function = site->host = function;
	site->id = function->id;
	site_census.has_stubs = site->measured = true;
	site->call_size = DETOUR_BYTES;
	if (import.name) {
		choose_library_action(site, function, entry->flags & ENTRY_HAS_EXITS);
	} else if (!(entry->flags & ENTRY_HAS_EXITS) && function->action == ACTION_TIME) {
		function->stays_counted = true;
		function_set_action(function, catalog_add_timing(function->id, false)
		                                      ? ACTION_COUNT
		                                      : ACTION_LOSE);
	}
	join_function(site, function);
	return true;
}

static bool describe_zone(struct site *site, const struct module *module)
{
	site->id = catalog_add_zone(site->entry.address, module);
	site->action = site->id ? ACTION_TIME : ACTION_LOSE;
	return true;
}

static enum site_kind kind_of(const void *address, const void *key)
{
	if (key == TABLE_KEY(KEY_ZONE))
		return SITE_ZONE;
	if (key != TABLE_KEY(KEY_STUB))
		return SITE_HOOK;
	return trampolines_at(address) ? SITE_DETOUR : SITE_STUB;
}

struct site *site_make(const void *address, const void *key)
{
	enum site_kind kind = kind_of(address, key);
	const struct module *module = module_holding(address);
	const struct module *function_module = kind == SITE_HOOK ? module_holding(key) : NULL;
	struct import import = {0};
	if (kind == SITE_DETOUR && trampoline_entry(address)->flags & ENTRY_IS_LIBRARY)
		import = import_find(
		        module, ((const struct plan_import *)trampoline_entry(address))[-1].symbol);
	process_lock();
	struct site *site = site_find(address, key);
	if (!site && (site = lasting_memory(sizeof(*site)))) {
		*site = (struct site){.entry = {.address = address, .key = key},
		                      .reach = REACH_NEVER,
		                      .kind = kind};
		if (kind == SITE_ZONE     ? describe_zone(site, module)
		    : kind == SITE_DETOUR ? describe_detour(site, module, import)
		                          : describe_probe(site, module, function_module))
			table_add(&site->entry);
		else
			site = NULL;
	}
	process_unlock();
	return site;
}

struct function *function_make(const void *address)
{
	const struct module *module = module_holding(address);
	process_lock();
	struct function *function = function_get(address, module, module);
	process_unlock();
	return function;
}

struct named_address *named_address_make(const void *address)
{
	const struct module *module = module_holding(address);
	process_lock();
	struct named_address *named = table_find(address, TABLE_KEY(KEY_ADDRESS));
	if (!named && (named = lasting_memory(sizeof(*named)))) {
		named->entry =
		        (struct table_entry){.address = address, .key = TABLE_KEY(KEY_ADDRESS)};
		/* A tail call is known by an address in a trampoline. */
		const char *last = original_address((const char *)address - 1);
		if (module)
			named->id = catalog_add_address(RECORD_ADDRESS, last + 1, module, NULL, 0);
		table_add(&named->entry);
	}
	process_unlock();
	return named;
}
