/* Looks for branches whose target is a hook or its PLT entry, and for uses of its GOT slot. x86-64
 * code is tried at every byte instead of being decoded: a 32-bit offset that hits a hook by chance
 * is too rare to matter. */
#include "symbols/probe_calls.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/plt.h"

/* With any version. */
static bool is_named(const char *symbol, const char *name)
{
	size_t length = strlen(name);
	return strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '@');
}

enum probe_kind probe_kind_of_symbol(const char *name)
{
	for (int kind = 0; kind < RECORDED_PROBE_KINDS; kind++)
		if (is_named(name, probe_symbols[kind].entry))
			return kind;
	return is_named(name, "mcount") || is_named(name, "_mcount") ? PROBE_MCOUNT : PROBE_KINDS;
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

bool probe_calls_open(struct probe_calls *calls, const struct binary *binary)
{
	*calls = (struct probe_calls){.binary = binary};
	if (!code_is_readable(&binary->file))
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

static enum probe_kind kind_of_target(const struct probe_calls *calls, uint64_t target)
{
	const struct elf_file *file = &calls->binary->file;
	enum probe_kind kind = kind_at(&calls->definitions, target);
	if (kind != PROBE_KINDS || !calls->relocations.count)
		return kind;
	return kind_at(&calls->relocations, plt_slot(file, target));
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
	        code_is_readable(file) ? code_at(file, function->address, function->size) : NULL;
	for (size_t at = 0; code && at + 4 <= function->size; at++) {
		enum probe_kind kind = file->header.e_machine == EM_X86_64
		                               ? x86_use(calls, code, function->address, at)
		                               : aarch64_use(calls, code, function->address, at);
		if (kind != PROBE_KINDS)
			counts[kind]++;
	}
}
