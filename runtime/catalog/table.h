/* The table of addresses that the runtime has met. Look-ups take no lock and are signal-safe. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "system/compiler.h"

/* Says which type an entry starts. The key of a hook's site is the function that it reports. */
enum table_key {
	KEY_STUB,   /* struct site, for a probe that names no function. */
	KEY_VALUES, /* No entry has it. In a frame it stands for KEY_STUB, with a result to keep. */
	KEY_ZONE,   /* struct site */
	KEY_FUNCTION,   /* struct function */
	KEY_ADDRESS,    /* struct named_address */
	KEY_STEP,       /* struct step */
	KEY_SHORTCUT,   /* The start of generated code. */
	KEY_LANDING,    /* The program's instruction to which that leads. */
	KEY_IDLE_PROBE, /* A probe that has often had nothing to do. */
	KEY_MUTE,       /* A call that has been muted. */
	KEY_PATCH,      /* An instruction that has been changed. */
	TABLE_KEYS
};

#define TABLE_KEY(key) ((void *)(uintptr_t)(key))

/* The first member of whatever the table holds. Never freed. */
struct table_entry {
	const void *address, *key;
	struct table_entry *_Atomic next;
	struct table_entry *older;
};

enum {
	TABLE_BUCKETS = 1 << 16
};

extern struct table_entry *_Atomic table_buckets[TABLE_BUCKETS] HIDDEN;

/* Under the lock. Some entry lies outside every module, where one may yet be loaded. */
extern bool table_has_strays HIDDEN;

/* Neighbouring code gets neighbouring buckets, so a megabyte of it has no collisions. */
static inline struct table_entry *_Atomic *table_bucket(const void *address)
{
	return &table_buckets[((uintptr_t)address >> 4) % TABLE_BUCKETS];
}

static inline void *table_find(const void *address, const void *key)
{
	/* Pairs with the release in table_add(). Without it we could see a half-made entry. */
	struct table_entry *entry =
	        atomic_load_explicit(table_bucket(address), memory_order_acquire);
	while (likely(entry) && unlikely(entry->address != address || entry->key != key))
		entry = atomic_load_explicit(&entry->next, memory_order_acquire);
	return entry;
}

/* In the shelter, with the lock held: */
void table_add(struct table_entry *entry);
/* The newest entry, from which `older` leads to all others. */
struct table_entry *table_newest(void);
/* Forgets the entries of a module that is no longer there. */
void table_forget(uintptr_t start, uintptr_t end);
