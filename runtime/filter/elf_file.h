/* Reads the headers, notes and symbol tables of an ELF file of this machine's byte order, with
 * every offset checked. The runtime cannot use a library for this, and libbfd does not tell a
 * symbol's size. Signal-safe; allocates nothing. */
#pragma once
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero is closed. 32-bit headers are widened as they are read. */
struct elf_file {
	const char *bytes;
	size_t size;
	int64_t modified;
	bool wide;
	Elf64_Ehdr header;
	size_t section_count, segment_count;
};

/* Keeps no descriptor. On failure errno is set, to ENOEXEC if the file is of another kind. */
bool elf_file_map(struct elf_file *file, const char *path);
void elf_file_unmap(struct elf_file *file);

/* NULL unless the whole range is in the file. */
const char *elf_file_range(const struct elf_file *file, uint64_t offset, uint64_t size);
/* All zeros past the last. */
Elf64_Shdr elf_file_section(const struct elf_file *file, size_t index);
Elf64_Phdr elf_file_segment(const struct elf_file *file, size_t index);

struct elf_note {
	const char *owner; /* Empty unless it ends in a null byte. */
	uint32_t type;
	const char *content;
	size_t size;
};

/* Reads the note at `at`, and moves past it. */
bool elf_note_next(const char **at, const char *end, struct elf_note *note);

/* Start at zero. */
struct elf_note_cursor {
	size_t area;
	const char *at, *end;
};
bool elf_file_next_note(const struct elf_file *file, struct elf_note_cursor *cursor,
                        struct elf_note *note);

struct elf_symbols {
	const char *entries, *names;
	size_t count, names_size;
	bool wide;
};

struct elf_symbol {
	const char *name; /* Never NULL. */
	uint64_t address, size;
	unsigned char type, binding;
	uint16_t section;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. A missing or damaged table is empty. */
struct elf_symbols elf_file_symbols(const struct elf_file *file, uint32_t type);
/* Nameless and undefined past the last. */
struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index);

static inline bool elf_symbol_is_code(const struct elf_symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
	       symbol->section != SHN_UNDEF && *symbol->name;
}
