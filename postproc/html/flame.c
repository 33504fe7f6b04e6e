/* Builds a flame graph's tree, merging frames that have the same parent and name. */
#include "html/flame_tree.h"

struct flame_link {
	uint64_t key; /* The parent, and the number of the name. */
	uint32_t child;
	UT_hash_handle hh;
};

static struct flame_name *intern(struct flame *flame, const char *text)
{
	struct flame_name *name;
	HASH_FIND_STR(flame->names, text, name);
	if (!name) {
		name = xcalloc(1, sizeof(*name));
		name->text = xstrdup(text);
		name->number = HASH_COUNT(flame->names);
		HASH_ADD_KEYPTR(hh, flame->names, name->text, strlen(name->text), name);
	}
	return name;
}

struct flame *flame_create(const char *title, enum flame_unit unit)
{
	struct flame *flame = xcalloc(1, sizeof(*flame));
	flame->title = xstrdup(title);
	flame->unit = unit;
	ARRAY_PUSH(flame->frames)->name = intern(flame, "all");
	return flame;
}

void flame_destroy(struct flame *flame)
{
	if (!flame)
		return;
	struct flame_name *name = flame->names;
	HASH_CLEAR(hh, flame->names);
	for (struct flame_name *next; name; name = next) {
		next = name->hh.next;
		free(name->text);
		free(name->label);
		free(name);
	}
	struct flame_link *link = flame->links;
	HASH_CLEAR(hh, flame->links);
	for (struct flame_link *next; link; link = next) {
		next = link->hh.next;
		free(link);
	}
	for (size_t i = 0; i < flame->notes.count; i++)
		free(flame->notes.items[i]);
	free(flame->notes.items);
	free(flame->frames.items);
	free(flame->title);
	free(flame);
}

void flame_set_unit(struct flame *flame, enum flame_unit unit)
{
	flame->unit = unit;
}

uint32_t flame_child(struct flame *flame, uint32_t parent, const char *name)
{
	const struct flame_name *known = intern(flame, name);
	uint64_t key = (uint64_t)parent << 32 | known->number;
	struct flame_link *link;
	HASH_FIND(hh, flame->links, &key, sizeof(key), link);
	if (!link) {
		link = xcalloc(1, sizeof(*link));
		link->key = key;
		link->child = flame->frames.count;
		HASH_ADD(hh, flame->links, key, sizeof(key), link);
		*ARRAY_PUSH(flame->frames) = (struct flame_frame){known, parent, {0}};
	}
	return link->child;
}

void flame_label(struct flame *flame, const char *name, const char *label)
{
	struct flame_name *known = intern(flame, name);
	if (!known->label)
		known->label = xstrdup(label);
}

void flame_add(struct flame *flame, uint32_t frame, enum flame_side side, uint64_t weight)
{
	flame->frames.items[frame].own[side] += weight;
	flame->differential |= side == FLAME_OLD;
}

void flame_note(struct flame *flame, const char *text)
{
	for (size_t i = 0; i < flame->notes.count; i++)
		if (strcmp(flame->notes.items[i], text) == 0)
			return;
	*ARRAY_PUSH(flame->notes) = xstrdup(text);
}
