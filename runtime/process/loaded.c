#include "process/loaded.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

void loaded_range(const struct loaded_object *object, uintptr_t *start, uintptr_t *end)
{
	*start = UINTPTR_MAX;
	*end = 0;
	for (size_t i = 0; i < object->header_count; i++) {
		const ElfW(Phdr) *header = &object->headers[i];
		uintptr_t first = object->bias + header->p_vaddr;
		if (header->p_type != PT_LOAD)
			continue;
		*start = first < *start ? first : *start;
		*end = first + header->p_memsz > *end ? first + header->p_memsz : *end;
	}
}

struct search {
	uintptr_t address;
	struct loaded_object *object;
};

static int try_object(struct dl_phdr_info *info, size_t size, void *argument)
{
	(void)size;
	const struct search *search = argument;
	*search->object =
	        (struct loaded_object){info->dlpi_name ? info->dlpi_name : "", info->dlpi_addr,
	                               info->dlpi_phdr, info->dlpi_phnum};
	uintptr_t start, end;
	loaded_range(search->object, &start, &end);
	return search->address >= start && search->address < end;
}

#if __GLIBC_PREREQ(2, 35)
static bool find_without_lock(const void *address, struct loaded_object *object)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) != 0)
		return false;
	const struct link_map *map = found.dlfo_link_map;
	*object = (struct loaded_object){map->l_name ? map->l_name : "", map->l_addr, NULL, 0};
	if (!object->name[0]) {
		object->headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
		object->header_count = getauxval(AT_PHNUM);
		return true;
	}
	const ElfW(Ehdr) *elf = found.dlfo_map_start;
	if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
	    elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr)) > getauxval(AT_PAGESZ))
		return false;
	object->headers = (const ElfW(Phdr) *)((const char *)elf + elf->e_phoff);
	object->header_count = elf->e_phnum;
	return true;
}

bool loaded_may_hold(const void *address)
{
	/* In a static program the loader's quick table has only one segment. */
	struct dl_find_object found;
	struct loaded_object object;
	if (_dl_find_object((void *)address, &found) == 0)
		return true;
	return !getauxval(AT_BASE) && loaded_find(address, &object);
}
#else
static bool find_without_lock(const void *address, struct loaded_object *object)
{
	(void)address;
	(void)object;
	return false;
}

bool loaded_may_hold(const void *address)
{
	struct loaded_object object;
	return loaded_find(address, &object);
}
#endif

bool loaded_find(const void *address, struct loaded_object *object)
{
	return find_without_lock(address, object) ||
	       dl_iterate_phdr(try_object, &(struct search){(uintptr_t)address, object});
}

const void *loaded_segment(const struct loaded_object *object, uint32_t type)
{
	for (size_t i = 0; i < object->header_count; i++)
		if (object->headers[i].p_type == type)
			return (const void *)(object->bias + object->headers[i].p_vaddr);
	return NULL;
}

const void *loaded_note(const struct loaded_object *object, const char *owner, uint32_t type,
                        size_t *size)
{
	for (size_t i = 0; i < object->header_count; i++) {
		const ElfW(Phdr) *header = &object->headers[i];
		if (header->p_type != PT_NOTE)
			continue;
		const char *notes = (const char *)(object->bias + header->p_vaddr);
		size_t mask = header->p_align == 8 ? 7 : 3;
		for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
			const ElfW(Nhdr) *note = (const void *)(notes + at);
			size_t content = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;
			at = (content + note->n_descsz + mask) & ~mask;
			if (content + note->n_descsz <= header->p_memsz && note->n_type == type &&
			    note->n_namesz == strlen(owner) + 1 &&
			    memcmp(note + 1, owner, note->n_namesz) == 0) {
				*size = note->n_descsz;
				return notes + content;
			}
		}
	}
	return NULL;
}
