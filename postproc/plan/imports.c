/* Finds the calls that go to other modules, through the PLT or straight through the GOT. */
#include <fnmatch.h>
#include <string.h>

#include "format/probe_symbols.h"
#include "plan/module_code.h"
#include "symbols/plt.h"

/* Beside probes: what the compiler and the start-up code call by themselves. */
#define NO_CALLS_OF_THE_PROGRAM                                                                    \
	"@(instprof_*|mcount|__tls_get_addr|__cxa_finalize|__libc_start_main|__gmon_start__)"

static void add_relocations(struct module_code *code, const struct elf_symbols *symbols,
                            const Elf64_Shdr *section)
{
	const char *entries =
	        elf_file_range(&code->binary->file, section->sh_offset, section->sh_size);
	Elf64_Rela entry;
	for (size_t i = 0; entries && i < section->sh_size / sizeof(entry); i++) {
		memcpy(&entry, entries + i * sizeof(entry), sizeof(entry));
		uint32_t type = ELF64_R_TYPE(entry.r_info), index = ELF64_R_SYM(entry.r_info);
		if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
			continue;
		struct elf_symbol symbol = elf_symbol_at(symbols, index);
		code->calls_mprotect |= fnmatch("*mprotect", symbol.name, 0) == 0;
		if (symbol.section == SHN_UNDEF && *symbol.name && symbol.type != STT_OBJECT &&
		    entry.r_offset - code->base < code->size && !is_probe_symbol(symbol.name) &&
		    fnmatch(NO_CALLS_OF_THE_PROGRAM, symbol.name, FNM_EXTMATCH) != 0)
			id_map_intern(&code->foreign_slots, entry.r_offset - code->base, index);
	}
}

void imports_find(struct module_code *code)
{
	const struct elf_file *file = &code->binary->file;
	struct elf_symbols symbols = elf_file_symbols(file, SHT_DYNSYM);
	for (size_t i = 0; i < file->section_count; i++) {
		Elf64_Shdr section = elf_file_section(file, i);
		if (section.sh_type == SHT_RELA && section.sh_flags & SHF_ALLOC)
			add_relocations(code, &symbols, &section);
	}
}

uint32_t import_slot(const struct module_code *code, const struct instruction *instruction)
{
	uint64_t slot = 0;
	if (!code->imports.count || !instruction->target)
		return 0;
	if (instruction->kind == INDIRECT_CALL || instruction->kind == INDIRECT_JUMP)
		slot = instruction->relative_at && instruction->length == DETOUR_MAX_BYTES
		               ? instruction->target
		               : 0;
	else if ((is_direct_branch(instruction) || is_plain_call(instruction)) &&
	         !bytes_at(code, instruction->target, &(size_t){0}))
		slot = plt_slot(&code->binary->file, code->base + instruction->target) - code->base;
	return id_map_find(&code->imports, slot) == ID_NONE ? 0 : slot;
}
