/* Looks for branches whose target is a hook or its PLT entry, and for uses of its GOT slot. x86-64
 * code is tried at every byte instead of being decoded: a 32-bit offset that hits a hook by chance
 * is too rare to matter. */
#include "symbols/probe_calls.h"

#include <stdlib.h>
#include <string.h>

/* The longest PLT entry, up to its jump. */
enum {
	PLT_ENTRY_BYTES = 16
};

enum probe_kind probe_kind_of_symbol(const char *name)
{
	static const struct {
		const char *name;
		enum probe_kind kind;
	} hooks[] = {
	        {"__cyg_profile_func_enter", PROBE_CYG},
	        {"__fentry__", PROBE_FENTRY},
	        {"mcount", PROBE_MCOUNT},
	        {"_mcount", PROBE_MCOUNT},
	};
	size_t length = strcspn(name, "@");
	for (size_t i = 0; i < COUNT_OF(hooks); i++) {
		if (strncmp(name, hooks[i].name, length) == 0 && !hooks[i].name[length])
			return hooks[i].kind;
	}
	return PROBE_KINDS;
}

static bool is_object_file(const struct binary *binary)
{
	return binary->file.header.e_type == ET_REL;
}

static void read_relocations(struct probe_calls *calls, const Elf64_Shdr *section)
{
	const struct elf_file *file = &calls->binary->file;
	const char *entries = elf_file_range(file, section->sh_offset, section->sh_size);
	struct elf_symbols table =
	        elf_file_symbols(file, elf_file_section(file, section->sh_link).sh_type);
	Elf64_Rela entry;
	for (size_t i = 0; entries && i < section->sh_size / sizeof(entry); i++) {
		memcpy(&entry, entries + i * sizeof(entry), sizeof(entry));
		enum probe_kind kind =
		        probe_kind_of_symbol(elf_symbol_at(&table, ELF64_R_SYM(entry.r_info)).name);
		if (kind != PROBE_KINDS)
			*ARRAY_PUSH(calls->relocations) =
			        (struct hook_use){entry.r_offset, section->sh_info, kind};
	}
}

static bool is_readable(const struct elf_file *file)
{
	return file->wide &&
	       (file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_AARCH64);
}

bool probe_calls_open(struct probe_calls *calls, const struct binary *binary)
{
	*calls = (struct probe_calls){.binary = binary};
	if (!is_readable(&binary->file))
		return false;
	for (size_t i = 0; i < binary->code.count; i++) {
		const struct elf_symbol *symbol = &binary->code.items[i].elf;
		enum probe_kind kind = probe_kind_of_symbol(symbol->name);
		if (kind != PROBE_KINDS)
			*ARRAY_PUSH(calls->definitions) =
			        (struct hook_use){symbol->address, 0, kind};
	}
	for (size_t i = 0; i < binary->file.section_count; i++) {
		Elf64_Shdr section = elf_file_section(&binary->file, i);
		if (section.sh_type == SHT_RELA)
			read_relocations(calls, &section);
	}
	return true;
}

void probe_calls_close(struct probe_calls *calls)
{
	free(calls->definitions.items);
	free(calls->relocations.items);
}

static enum probe_kind kind_at(const hook_uses *uses, uint64_t address)
{
	for (size_t i = 0; i < uses->count; i++) {
		if (uses->items[i].address == address)
			return uses->items[i].kind;
	}
	return PROBE_KINDS;
}

static const unsigned char *code_at(const struct elf_file *file, uint64_t address, uint64_t size)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		Elf64_Phdr segment = elf_file_segment(file, i);
		uint64_t offset = address - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    offset < segment.p_filesz)
			return (const void *)elf_file_range(file, segment.p_offset + offset, size);
	}
	return NULL;
}

static int32_t word_at(const unsigned char *code)
{
	int32_t word;
	memcpy(&word, code, sizeof(word));
	return word;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* These two give the GOT slot that a PLT entry jumps through, or 0. */
static uint64_t x86_plt_slot(const unsigned char *entry, uint64_t address)
{
	/* `jmp *slot(%rip)`, perhaps after a landing pad, a prefix or the entry's number. */
	for (size_t i = 0; i + 6 <= PLT_ENTRY_BYTES; i++) {
		if (entry[i] == 0xff && entry[i + 1] == 0x25)
			return address + i + 6 + (uint64_t)(int64_t)word_at(entry + i + 2);
	}
	return 0;
}

static uint64_t aarch64_plt_slot(const unsigned char *entry, uint64_t address)
{
	/* `adrp x16, page` and `ldr x17, [x16, offset]`, perhaps after a landing pad. */
	for (size_t i = 0; i <= 4; i += 4) {
		uint32_t adrp = (uint32_t)word_at(entry + i);
		uint32_t load = (uint32_t)word_at(entry + i + 4);
		if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
		return (((address + i) >> 12) + pages) * 4096 + (load >> 10 & 0xfff) * 8;
	}
	return 0;
}

static enum probe_kind kind_of_target(const struct probe_calls *calls, uint64_t target)
{
	const struct elf_file *file = &calls->binary->file;
	enum probe_kind kind = kind_at(&calls->definitions, target);
	if (kind != PROBE_KINDS || !calls->relocations.count)
		return kind;
	const unsigned char *entry = code_at(file, target, PLT_ENTRY_BYTES);
	if (!entry)
		return PROBE_KINDS;
	return kind_at(&calls->relocations, file->header.e_machine == EM_X86_64
	                                            ? x86_plt_slot(entry, target)
	                                            : aarch64_plt_slot(entry, target));
}

/* These two judge the 32 bits at offset `at` of a function. */
static enum probe_kind x86_use(const struct probe_calls *calls, const unsigned char *code,
                               uint64_t start, size_t at)
{
	if (at < 1)
		return PROBE_KINDS;
	uint64_t target = start + at + 4 + (uint64_t)(int64_t)word_at(code + at);
	if (code[at - 1] == 0xe8)
		return kind_of_target(calls, target);
	if ((code[at - 1] & 0xc7) != 0x05)
		return PROBE_KINDS;
	/* An operand relative to %rip: the slot, or the hook's address once the linker knows it. */
	enum probe_kind kind = kind_at(&calls->relocations, target);
	return kind != PROBE_KINDS ? kind : kind_at(&calls->definitions, target);
}

static enum probe_kind aarch64_use(const struct probe_calls *calls, const unsigned char *code,
                                   uint64_t start, size_t at)
{
	uint32_t instruction = (uint32_t)word_at(code + at);
	bool branch_with_link = at % 4 == 0 && instruction >> 26 == 0x25;
	return branch_with_link
	               ? kind_of_target(calls, start + at + 4 * sign_extend(instruction, 26))
	               : PROBE_KINDS;
}

void probe_calls_count(const struct probe_calls *calls, const struct elf_symbol *function,
                       size_t counts[PROBE_KINDS])
{
	const struct elf_file *file = &calls->binary->file;
	if (is_object_file(calls->binary)) {
		for (size_t i = 0; i < calls->relocations.count; i++) {
			const struct hook_use *use = &calls->relocations.items[i];
			counts[use->kind] += use->section == function->section &&
			                     use->address - function->address < function->size;
		}
		return;
	}
	const unsigned char *code =
	        is_readable(file) ? code_at(file, function->address, function->size) : NULL;
	for (size_t at = 0; code && at + 4 <= function->size; at++) {
		enum probe_kind kind = file->header.e_machine == EM_X86_64
		                               ? x86_use(calls, code, function->address, at)
		                               : aarch64_use(calls, code, function->address, at);
		if (kind != PROBE_KINDS)
			counts[kind]++;
	}
}
