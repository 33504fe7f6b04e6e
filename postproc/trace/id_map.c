#include "trace/id_map.h"

#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

static void grow(struct id_map *map)
{
	struct id_map old = *map;
	size_t size = old.slots ? (old.mask + 1) * 2 : 16;
	map->slots = xreallocarray(NULL, size, sizeof(*map->slots));
	memset(map->slots, 0xff, size * sizeof(*map->slots));
	map->mask = size - 1;
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].id != ID_NONE)
			*id_map_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

uint32_t id_map_intern(struct id_map *map, uint64_t key, uint32_t fresh)
{
	/* Small maps stay sparse, since every collision is a mispredicted branch. */
	size_t slots_each = map->count < 1 << 14 ? 4 : 2;
	if (!map->slots || map->count * slots_each > map->mask)
		grow(map);
	struct id_slot *slot = id_map_slot(map, key);
	if (slot->id == ID_NONE) {
		*slot = (struct id_slot){.key = key, .id = fresh};
		map->count++;
	}
	return slot->id;
}

void id_map_copy(struct id_map *copy, const struct id_map *map)
{
	for (size_t i = 0; map->slots && i <= map->mask; i++)
		if (map->slots[i].id != ID_NONE)
			id_map_intern(copy, map->slots[i].key, map->slots[i].id);
}

void id_map_clear(struct id_map *map)
{
	free(map->slots);
	*map = (struct id_map){0};
}
