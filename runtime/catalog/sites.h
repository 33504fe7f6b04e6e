/* Functions, and the sites at which their frames open. Look-ups are signal-safe; the rest is for
 * the shelter. */
#pragma once
#include "abi/services.h"
#include "catalog/modules.h"
#include "catalog/table.h"

enum site_kind {
	/* A probe that is passed its function and return address. It may stand in inlined code, and
	 * its exit is matched by function. */
	SITE_HOOK,
	/* A probe at a function's first instruction that is passed nothing. Its exit is matched by
	 * stack pointer. */
	SITE_STUB,
	SITE_DETOUR,   /* The same in a trampoline, to which a patched function's entry leads. */
	SITE_ZONE,     /* Of instprof.h. */
	SITE_STAND_IN, /* For the frame of a function whose probe opened none. */
	SITE_WAITING,  /* For the frame of a timed call whose tail callee runs. */
};

enum site_action {
	ACTION_TIME,
	ACTION_COUNT,
	ACTION_MUTE, /* For the length of a pause. */
	ACTION_SKIP, /* A filter leaves the call out. */
	ACTION_LOSE, /* The catalog had no room for its name. */
};

/* Whether the function's exit probes may be patched out for now. */
static inline bool action_is_loose(enum site_action action)
{
	return action == ACTION_COUNT || action == ACTION_MUTE;
}

/* A `reach` that sends every entry to the general path. */
#define REACH_NEVER ((uintptr_t)1 << 62)

struct site {
	struct table_entry entry;
	/* From the stack pointer at the probe up to the return address; -1 in an inlined copy. */
	uintptr_t reach;
	uint32_t id;
	enum site_kind kind : 8;
	_Atomic uint8_t action; /* enum site_action */
	bool measured, inlined; /* What its calls have shown. */
	uintptr_t measured_reach;
	struct function *function; /* NULL for a zone. */

	const void *code;      /* The start of the machine code that it stands in, if known. */
	struct function *host; /* Whose code that is, if it has probes. */
	bool in_other_code;    /* The probe stands outside its function's own machine code. */
	bool surely_inlined; /* The same, and no other module has taken over its function's name. */
	bool is_copy;        /* It stands in its own function, which was inlined in itself. */
	bool has_own_action; /* It does not follow its function's. */
	/* Of a function that has a recipe. A late entry keeps only the result, and has both. */
	bool keeps_values, misses_values;
	uint8_t call_size;    /* Of the probe's instruction, if that can be patched; else 0. */
	struct site *sibling; /* The function's next. */
};

struct function {
	struct table_entry entry;
	uint32_t id; /* 0 when the catalog had no room. */
	enum site_action action;
	bool may_be_root;
	bool stays_counted;  /* Some way out of it has no probe. */
	bool stays_timed;    /* Whatever its calls are like. */
	bool ever_frameless; /* Some call of it has opened no frame, or may not. */
	bool hosts_inlined;  /* Another function's probes, or a zone, stand in its code. */
	bool hides_calls;    /* Some of those are only counted. */
	/* Its address is then a slot in the GOT of a module that calls it, and each call is a site.
	 */
	bool is_library;
	uint8_t cuts;                /* The cut_causes that the catalog has of it. */
	const struct recipe *recipe; /* NULL unless its values are kept. */
	struct watch *watch;         /* count/'s. */
	struct site *sites;
	struct site stand_in;
	/* For a call of it that has ended in a tail call, and so has no exit to come. */
	struct site tail_stand_in;
	struct site waiting; /* For one whose tail callee's exit will close it. */
};

/* A call site or a variable that notes refer to. */
struct named_address {
	struct table_entry entry;
	uint32_t id; /* 0 outside every module. */
};

/* What holds for some site of the process. */
extern struct site_census {
	_Atomic bool has_stubs;
	_Atomic bool has_frameless_calls;
	_Atomic bool has_counted_calls;
} site_census HIDDEN;

/* Whether its frames are known by their stack, and not by their function. */
static inline bool site_is_stub(const struct site *site)
{
	return site->kind == SITE_STUB || site->kind == SITE_DETOUR;
}

/* Whether its function has begun to use its registers by then. */
bool site_is_late(const struct site *site);

static inline bool site_is_inlined(const struct site *site)
{
	return site->in_other_code || site->is_copy;
}

/* `key` is the function that a hook reports, KEY_STUB or KEY_ZONE. */
static inline struct site *site_find(const void *address, const void *key)
{
	return table_find(address, key);
}

static inline struct function *function_find(const void *address)
{
	return table_find(address, TABLE_KEY(KEY_FUNCTION));
}

/* Without the lock. These find it, or make it and what it names. NULL when memory has run out. */
struct site *site_make(const void *address, const void *key);
struct function *function_make(const void *address);
struct named_address *named_address_make(const void *address);

/* With the lock held. */
void function_set_action(struct function *function, enum site_action action);

/* The probed function whose machine code made a call, if the module's unwind table tells. */
struct function *function_holding(const struct module *module, const void *return_address);

/* An upcall, which start/ defines. With the lock held, before any site leads to the function. False
 * when memory has run out. */
bool on_function_met(struct function *function);
