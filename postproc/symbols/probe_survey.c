/* Tallies a binary's probes by source file. */
#include "symbols/probe_survey.h"

#include <errno.h>
#include <string.h>

#include "filter/rules.h"
#include "symbols/probe_calls.h"
#include "util/cleanup.h"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void read_symbol_references(const struct elf_file *file, struct probe_survey *survey)
{
	static const uint32_t tables[] = {SHT_SYMTAB, SHT_DYNSYM};
	for (size_t t = 0; t < COUNT_OF(tables); t++) {
		struct elf_symbols table = elf_file_symbols(file, tables[t]);
		for (size_t i = 0; i < table.count; i++) {
			struct elf_symbol symbol = elf_symbol_at(&table, i);
			enum probe_kind kind = probe_kind_of_symbol(symbol.name);
			if (kind != PROBE_KINDS)
				survey->refers_to[kind] = true;
			/* libc's own hook is a bare return. */
			survey->foreign_hooks |=
			        kind == PROBE_CYG && elf_symbol_is_code(&symbol) && symbol.size > 8;
		}
	}
}

static void read_dynamic_section(const struct elf_file *file, const Elf64_Shdr *section,
                                 struct probe_survey *survey)
{
	const char *entries = elf_file_range(file, section->sh_offset, section->sh_size);
	struct elf_symbols symbols = elf_file_symbols(file, SHT_DYNSYM);
	size_t size = file->wide ? sizeof(Elf64_Dyn) : sizeof(Elf32_Dyn);
	for (size_t i = 0; entries && i < section->sh_size / size; i++) {
		Elf64_Dyn entry;
		Elf32_Dyn narrow;
		memcpy(file->wide ? (void *)&entry : (void *)&narrow, entries + i * size, size);
		if (!file->wide)
			entry = (Elf64_Dyn){narrow.d_tag, {narrow.d_un.d_val}};
		uint64_t value = entry.d_un.d_val;
		if (entry.d_tag == DT_FLAGS_1 && (value & DF_1_PIE))
			survey->shared_object = false;
		if (entry.d_tag != DT_NEEDED)
			continue;
		survey->dynamic = true;
		survey->has_runtime |= value < symbols.names_size &&
		                       starts_with(symbols.names + value, "libinstprof.so");
	}
}

static void read_linkage(const struct binary *binary, struct probe_survey *survey)
{
	const struct elf_file *file = &binary->file;
	survey->relocatable = file->header.e_type == ET_REL;
	survey->shared_object = file->header.e_type == ET_DYN;
	for (size_t i = 0; i < file->segment_count; i++)
		survey->shared_object &= elf_file_segment(file, i).p_type != PT_INTERP;
	for (size_t i = 0; i < file->section_count; i++) {
		Elf64_Shdr section = elf_file_section(file, i);
		if (section.sh_type == SHT_DYNAMIC)
			read_dynamic_section(file, &section, survey);
	}
	/* An embedded runtime announces itself in a note, which survives stripping. */
	struct elf_note_cursor cursor = {0};
	for (struct elf_note note; elf_file_next_note(file, &cursor, &note);)
		survey->has_runtime |=
		        strcmp(note.owner, RULES_NOTE_OWNER) == 0 && note.type != RULES_NOTE_TYPE;
	read_symbol_references(file, survey);
	read_symbol_references(&binary->debug_file, survey);
	survey->foreign_hooks &= !survey->has_runtime;

	survey->by_clang = binary->by_clang;
}

/* The runtime uses the hooks itself, to measure their cost. */
static bool is_calibration(const struct binary_symbol *symbol)
{
	const char *name = symbol->elf.name;
	return starts_with(name, "calibrat") || starts_with(name, "empty_with_") ||
	       starts_with(name, "cpu_empty_with_");
}

/* Code that the compiler or the linker made up is never probed. */
static bool is_generated(const struct binary_symbol *symbol)
{
	static const char *const prefixes[] = {"_GLOBAL__", "__cxx_global_",
	                                       "__clang_call_terminate", "_ZT",
	                                       "_Z41__static_initialization"};
	const char *name = symbol->elf.name;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (starts_with(name, prefixes[i]))
			return true;
	}
	return !symbol->elf.size || strcmp(name, "_start") == 0 ||
	       strstr(name + symbol->stem_length, ".cold");
}

static bool is_header(const char *path)
{
	static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C"};
	const char *ending = strrchr(path, '.');
	for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
		if (strcmp(ending, endings[i]) == 0)
			return false;
	}
	return true;
}

static void add_tally(struct probe_tally *sum, const struct probe_tally *part)
{
	sum->functions += part->functions;
	sum->with_inlined_probes += part->with_inlined_probes;
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++)
		sum->probed[kind] += part->probed[kind];
}

static int compare_sources(const void *left, const void *right)
{
	return strcmp(((const struct probe_source *)left)->path,
	              ((const struct probe_source *)right)->path);
}

static void merge_sources(struct probe_survey *survey)
{
	struct probe_source *sources = survey->sources;
	qsort(sources, survey->source_count, sizeof(*sources), compare_sources);
	size_t kept = 0;
	for (size_t i = 0; i < survey->source_count; i++) {
		if (kept && compare_sources(&sources[kept - 1], &sources[i]) == 0) {
			add_tally(&sources[kept - 1].tally, &sources[i].tally);
			free(sources[i].path);
		} else {
			sources[kept++] = sources[i];
		}
	}
	survey->source_count = kept;
}

/* The wrappers' mark is a local symbol, and so follows the one that names its source file. */
static void read_unprobed_marks(const struct elf_file *file, struct probe_survey *survey)
{
	struct elf_symbols table = elf_file_symbols(file, SHT_SYMTAB);
	const char *source = "";
	for (size_t i = 0; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&table, i);
		if (symbol.type == STT_FILE)
			source = basename(symbol.name);
		if (strcmp(symbol.name, "instprof_unprobed") != 0)
			continue;
		survey->unprobed_by_choice = true;
		for (size_t s = 0; s < survey->source_count; s++)
			survey->sources[s].unprobed_by_choice |=
			        strcmp(basename(survey->sources[s].path), source) == 0;
	}
}

static bool is_alias(const struct binary *binary, size_t index)
{
	const struct binary_symbol *code = binary->code.items;
	for (size_t i = index; i && code[i - 1].elf.address == code[index].elf.address; i--) {
		if (code[i - 1].elf.section == code[index].elf.section)
			return true;
	}
	return false;
}

static void tally_functions(struct binary *binary, struct probe_survey *survey)
{
	CLEANUP(probe_calls_close) struct probe_calls calls;
	survey->code_read = probe_calls_open(&calls, binary);
	survey->sources = xcalloc(binary->code.count, sizeof(*survey->sources));
	size_t placeless = 0;
	for (size_t i = 0; i < binary->code.count; i++) {
		const struct binary_symbol *symbol = &binary->code.items[i];
		if (is_alias(binary, i) || is_generated(symbol))
			continue;
		CLEANUP(free_cleanup) char *file = binary_location(binary, symbol).file;
		if (!file && survey->has_runtime && is_calibration(symbol))
			continue;

		size_t counts[PROBE_KINDS] = {0};
		probe_calls_count(&calls, &symbol->elf, counts);
		struct probe_tally tally = {.functions = 1,
		                            .with_inlined_probes = counts[PROBE_CYG] > 1};
		bool probed = false;
		for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++)
			probed |= tally.probed[kind] = counts[kind] != 0;
		survey->has_lines |= file != NULL;
		if (file || probed)
			add_tally(&survey->tally, &tally);
		else
			placeless++;
		if (file && !is_header(file))
			survey->sources[survey->source_count++] =
			        (struct probe_source){.path = TAKE(file), .tally = tally};
	}
	/* Beside code that has lines, that without comes from the runtime or the system. */
	if (!survey->has_lines && !survey->has_runtime)
		survey->tally.functions += placeless;
	merge_sources(survey);
}

bool probe_survey_read(const char *path, struct probe_survey *out, struct error *err)
{
	CLEANUP(binary_cleanup) struct binary *binary = binary_open(path);
	if (!binary && errno == ENOEXEC)
		return fail(err, "%s: not an ELF executable, shared library or object file", path);
	if (!binary)
		return fail_errno(err, "%s: cannot open", path);
	binary_load(binary, path);
	*out = (struct probe_survey){.has_symbols = !binary->stripped,
	                             .rules = binary_rules(binary)};
	read_linkage(binary, out);
	tally_functions(binary, out);
	read_unprobed_marks(binary->debug_path ? &binary->debug_file : &binary->file, out);
	return true;
}

size_t probed_functions(const struct probe_tally *tally)
{
	size_t count = 0;
	for (int kind = 0; kind < RECORDED_PROBE_KINDS; kind++)
		count += tally->probed[kind];
	return count;
}

bool survey_refers_to_probes(const struct probe_survey *survey)
{
	return memchr(survey->refers_to, true, RECORDED_PROBE_KINDS);
}

bool binary_has_probes(const struct binary *binary)
{
	struct probe_survey survey = {0};
	read_linkage(binary, &survey);
	return survey.has_runtime || survey_refers_to_probes(&survey);
}

void probe_survey_free(struct probe_survey *survey)
{
	for (size_t i = 0; i < survey->source_count; i++)
		free(survey->sources[i].path);
	free(survey->sources);
	free(survey->rules);
	*survey = (struct probe_survey){0};
}
