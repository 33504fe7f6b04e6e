/* The table of pairs: an entry probe, and where its function was called from. Look-ups take no
 * lock. Signal-safe. */
#pragma once
#include "thread/state.h"

enum {
	PAIR_BUCKET_BITS = 14
};

/* Never freed. */
struct call_pair {
	struct site *site;
	/* NULL for an inlined function, where it is the host's. For a tail call, its mark's. */
	const void *return_address;
	struct call_pair *_Atomic next;
	/* Of its counter, in every thread's table; 0 until it has one. */
	_Atomic uint32_t counter_offset;
	uint32_t caller;       /* Its id, if that is proved; else 0. */
	uint32_t paused_calls; /* Threads update these without a lock. */
	uint32_t grants;
	bool tried_shortcut, refuses_mute;
	/* The end of the program's own call or jump that leads to its shortcut, if one does. */
	const uint8_t *direct_end;
	struct call_pair *next_with_shortcut; /* Of its function. */
};

extern struct call_pair *_Atomic pair_buckets[1 << PAIR_BUCKET_BITS] HIDDEN;

static inline struct call_pair *_Atomic *pair_bucket(const struct site *site,
                                                     const void *return_address)
{
	uint32_t hash = (uint32_t)((uintptr_t)site + (uintptr_t)return_address) * 0x9e3779b1U;
	return &pair_buckets[hash >> (32 - PAIR_BUCKET_BITS)];
}

static inline struct call_pair *pair_find(const struct site *site, const void *return_address)
{
	return_address = site_is_inlined(site) ? NULL : return_address;
	/* Pairs with the release in pair_publish(). Without it we could see a half-made pair. */
	struct call_pair *pair =
	        atomic_load_explicit(pair_bucket(site, return_address), memory_order_acquire);
	while (pair && (pair->site != site || pair->return_address != return_address))
		pair = atomic_load_explicit(&pair->next, memory_order_acquire);
	return pair;
}

/* Finds or adds the pair of a call; NULL when memory has run out. */
struct call_pair *pair_get(struct site *site, const void *return_address);

/* In the shelter, with the lock held: */
void pair_publish(struct call_pair *pair);
/* Forgets the pairs of a module that is no longer there, and passes each to `forgotten`. */
void pairs_forget(uintptr_t start, uintptr_t end, void (*forgotten)(struct call_pair *pair));
