/* The table of addresses that the runtime has met. Look-ups take no lock and are signal-safe. */
#pragma once
#include "services.h"
#include "state.h"

/* Neighbouring code gets neighbouring buckets, so a megabyte of it has no collisions. */
static inline struct site *_Atomic *site_bucket(const void *address)
{
	return &site_buckets[((uintptr_t)address >> 4) % SITE_BUCKETS];
}

static inline struct site *site_find(const void *address, const void *key)
{
	/* Pairs with the release in site_publish(). Without it we could see a half-made site. */
	struct site *site = atomic_load_explicit(site_bucket(address), memory_order_acquire);
	while (likely(site) && unlikely(site->address != address || site->key != key))
		site = atomic_load_explicit(&site->next, memory_order_acquire);
	return site;
}

static inline struct function *function_find(const void *address)
{
	const struct site *site = site_find(address, SITE_KEY(KEY_FUNCTION));
	return site ? site->function : NULL;
}

/* Finds a site, or makes it and what it names. NULL only when memory has run out. */
struct site *site_get(const void *address, const void *key);

/* In the shelter, with the lock held: */
void site_publish(struct site *site);
/* Forgets the sites of a module that is no longer there. */
void sites_forget(uintptr_t start, uintptr_t end);
/* The probed function whose machine code holds an address, if the module's unwind table tells. */
struct function *function_holding(const struct module *module, const void *address);
