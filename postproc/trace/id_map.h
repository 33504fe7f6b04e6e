/* Maps 64-bit keys to 32-bit ids by open addressing. Unlike uthash it allocates nothing for each
 * entry and a hit costs one load, which the replay's inner loop needs. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define ID_NONE UINT32_MAX

struct id_slot {
	uint64_t key;
	uint32_t id; /* ID_NONE when the slot is free. */
};

/* Zero is empty. */
struct id_map {
	struct id_slot *slots;
	size_t count, mask;
};

static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The key's slot, or the free one where it belongs. The map must have slots. */
static inline struct id_slot *id_map_slot(const struct id_map *map, uint64_t key)
{
	for (size_t at = (key * 0x9e3779b97f4a7c15U) >> 36;; at++) {
		struct id_slot *slot = &map->slots[at & map->mask];
		if (__builtin_expect(slot->key == key, 1) || slot->id == ID_NONE)
			return slot;
	}
}

static inline uint32_t id_map_find(const struct id_map *map, uint64_t key)
{
	return map->slots ? id_map_slot(map, key)->id : ID_NONE;
}

/* Returns the key's id; a new key gets `fresh`. */
uint32_t id_map_intern(struct id_map *map, uint64_t key, uint32_t fresh);
/* Fills an empty map. */
void id_map_copy(struct id_map *copy, const struct id_map *map);
void id_map_clear(struct id_map *map);
