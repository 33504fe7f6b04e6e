#include "plan/planner.h"

#include <string.h>

#include "format/launch.h"
#include "plan/recipes.h"
#include "symbols/probe_survey.h"
#include "trace/records.h"
#include "util/cleanup.h"

enum {
	/* A jump of 32 bits must reach the trampolines, which lie outside the module. */
	MAX_MODULE_BYTES = 1 << 30
};

static void find_extent(struct module_code *code, uint64_t *size)
{
	const struct elf_file *file = &code->binary->file;
	uint64_t end = 0;
	code->base = UINT64_MAX;
	for (size_t i = 0; i < file->segment_count; i++) {
		Elf64_Phdr segment = elf_file_segment(file, i);
		if (segment.p_type != PT_LOAD)
			continue;
		code->base = segment.p_vaddr < code->base ? segment.p_vaddr : code->base;
		end = segment.p_vaddr + segment.p_memsz > end ? segment.p_vaddr + segment.p_memsz
		                                              : end;
	}
	*size = end - code->base;
}

/* The value of an entry of the dynamic section, or 1 for one that has none; 0 if it is missing. */
static uint64_t dynamic_entry(const struct elf_file *file, int64_t tag)
{
	size_t size = 0;
	const char *entries = section_content(file, ".dynamic", &size);
	Elf64_Dyn entry;
	for (size_t at = 0; entries && at + sizeof(entry) <= size; at += sizeof(entry)) {
		memcpy(&entry, entries + at, sizeof(entry));
		if (entry.d_tag == tag)
			return entry.d_un.d_val ?: 1;
	}
	return 0;
}

static enum plan_refusal find_refusal(const struct module_code *code, uint64_t size,
                                      uint64_t variant)
{
	const struct elf_file *file = &code->binary->file;
	bool is_program =
	        file->header.e_type == ET_EXEC || dynamic_entry(file, DT_FLAGS_1) & DF_1_PIE;
	if (!file->wide || file->header.e_machine != EM_X86_64)
		return REFUSAL_PROCESSOR;
	if (variant == PLAN_FUNCTIONS && binary_has_probes(code->binary))
		return REFUSAL_HAS_PROBES;
	if (section_named(file, ".go.buildinfo").sh_type ||
	    section_named(file, ".note.go.buildid").sh_type)
		return REFUSAL_GO;
	if (is_program && file->section_count && !dynamic_entry(file, DT_NEEDED))
		return REFUSAL_STATIC;
	if (!file->section_count || !code->frames->table)
		return REFUSAL_NO_TABLES;
	if (dynamic_entry(file, DT_TEXTREL) || dynamic_entry(file, DT_FLAGS) & DF_TEXTREL)
		return REFUSAL_TEXT_RELOCATIONS;
	return size > MAX_MODULE_BYTES ? REFUSAL_TOO_LARGE : REFUSAL_NONE;
}

static bool is_function(const struct module_code *code, const struct piece *piece)
{
	return piece->function == piece - code->pieces.items;
}

static void analyse(struct module_code *code)
{
	pieces_find(code);
	decode_pieces(code);
	landing_pads_pin(code);
	indirect_find_pointers(code);
	flow_find_functions(code);
	FOR_EACH_PIECE(piece, code)
		if (is_function(code, piece)) {
			indirect_follow(code, piece);
			flow_find_exits(code, piece);
		} else if (piece->function == NO_PIECE) {
			flow_pin_targets(code, piece);
		}
	decode_find_spare_bytes(code);
}

/* gcc's optimized probes see the registers as a detour would. */
static bool starts_with_probe(const struct module_code *code, const struct piece *function)
{
	const struct instruction *first = code->instructions.items + function->first;
	first += function->count > 1 && first->kind == LANDING_PAD;
	return function->count && (first->kind == CALL || first->kind == INDIRECT_CALL);
}

/* Returns whether the function gets probes. Hooks are replaced only by probes that can time it. */
static bool choose_probes(struct module_code *code, struct piece *function,
                          struct plan_header *header, struct recipe_writer *recipes,
                          struct windows *windows)
{
	bool has_values = recipes_add_function(recipes, code, function->start);
	/* A clearing costs two jumps for good, so only values are worth one. */
	function->may_have_clearings = has_values && code->allows_clearings;
	if (header->has_probes)
		return has_values && !starts_with_probe(code, function) &&
		       windows_choose(code, function, true, windows);
	bool is_patched = windows_choose(code, function, false, windows);
	header->function_count++;
	header->unpatched_functions += !is_patched;
	if (function->shortfall)
		*ARRAY_PUSH(recipes->draft->shortfalls) =
		        (struct plan_shortfall){function->start, function->shortfall};
	return is_patched;
}

static void draw_up(struct module_code *code, struct plan_header *header,
                    struct recipe_writer *recipes)
{
	struct plan_draft *draft = recipes->draft;
	struct windows windows = {0};
	trampolines_begin(draft);
	recipes_add_imports(recipes, code);
	FOR_EACH_PIECE(function, code) {
		if (!is_function(code, function))
			continue;
		if (choose_probes(code, function, header, recipes, &windows))
			FOR_EACH_PART(piece, code, function)
				*ARRAY_PUSH(draft->parts) = (struct plan_part){
				        piece->start, piece->end - piece->start, function->start};
		else
			windows_choose_for_calls(code, function, &windows);
		trampolines_write(code, &windows, draft);
	}
	free(windows.list.items);
}

/* Every kind of item starts with the number by which it is sorted. */
static int compare_keys(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return (a > b) - (a < b);
}

static void append(struct made_plan *out, const void *bytes, size_t size)
{
	size_t start = (out->size + 7) / 8 * 8;
	out->bytes = xreallocarray(out->bytes, start + size, 1);
	memset(out->bytes + out->size, 0, start - out->size);
	if (size)
		memcpy(out->bytes + start, bytes, size);
	out->size = start + size;
}

#define SORT(array)                                                                                \
	((array).count ? qsort((array).items, (array).count, sizeof(*(array).items), compare_keys) \
	               : (void)0)
#define MOVE_OUT(out, array)                                                                       \
	(append(out, (array).items, (array).count * sizeof(*(array).items)), free((array).items),  \
	 (array).count)

static void finish(struct plan_header header, struct plan_draft *draft, struct made_plan *out)
{
	SORT(draft->parts);
	SORT(draft->detours);
	SORT(draft->tail_calls);
	SORT(draft->recipes);
	append(out, &header, sizeof(header));
	header.part_count = MOVE_OUT(out, draft->parts);
	header.detour_count = MOVE_OUT(out, draft->detours);
	header.spot_count = MOVE_OUT(out, draft->spots);
	header.fixup_count = MOVE_OUT(out, draft->fixups);
	header.shortfall_count = MOVE_OUT(out, draft->shortfalls);
	header.tail_call_count = MOVE_OUT(out, draft->tail_calls);
	header.recipe_count = MOVE_OUT(out, draft->recipes);
	header.recipe_words = MOVE_OUT(out, draft->recipe_words);
	header.code_bytes = MOVE_OUT(out, draft->code);
	header.checksum = checksum_of(out->bytes + sizeof(header), out->size - sizeof(header), 0);
	memcpy(out->bytes, &header, sizeof(header));
}

static bool make(const char *path, struct plan_wish wish, bool only_header, struct made_plan *out,
                 struct error *err)
{
	*out = (struct made_plan){0};
	CLEANUP(binary_cleanup) struct binary *binary = binary_open(path);
	if (!binary)
		return fail_errno(err, "cannot read %s", path);
	CLEANUP(free_cleanup) char *real_path = realpath(path, NULL);
	CLEANUP(filter_cleanup)
	struct filter *rules = wish.variant & PLAN_VALUES ? filter_create() : NULL;
	if (rules && !filter_add_text(rules, wish.rules, strlen(wish.rules), "the rules", err))
		return false;
	if (!only_header)
		(rules ? binary_load : binary_load_symbols)(binary, real_path ?: path);
	struct code_file *frames = xcalloc(1, sizeof(*frames));
	code_file_load(frames, path);
	memcpy(out->key, frames->key, sizeof(out->key));

	struct module_code code = {.binary = binary,
	                           .frames = frames,
	                           .allows_clearings = wish.variant & PLAN_CLEARINGS,
	                           .is_fixed = binary->file.header.e_type == ET_EXEC};
	uint64_t size;
	find_extent(&code, &size);
	struct plan_header header = {.magic = PLAN_MAGIC,
	                             .base = code.base,
	                             .refusal = find_refusal(&code, size, wish.variant)};
	header.has_probes = !(wish.variant & PLAN_FUNCTIONS) || binary_has_probes(binary);
	struct plan_draft draft = {0};
	if (!header.refusal && !only_header) {
		code.flags = xcalloc(code.size = size, 1);
		analyse(&code);
		imports_find(&code);
		if (wish.variant & PLAN_LIBRARY_CALLS)
			code.imports = code.foreign_slots;
		struct recipe_writer recipes = {.binary = binary, .rules = rules, .draft = &draft};
		draw_up(&code, &header, &recipes);
		type_store_clear(&recipes.types);
		id_map_clear(&code.foreign_slots);
	}
	finish(header, &draft, out);
	free(code.sections.items);
	free(code.flags);
	free(code.pieces.items);
	free(code.instructions.items);
	code_files_free(frames);
	return true;
}

bool plan_make(const char *path, struct plan_wish wish, struct made_plan *out, struct error *err)
{
	return make(path, wish, false, out, err);
}

enum plan_refusal plan_refusal_of(const char *path)
{
	struct made_plan made;
	bool is_made = make(path, PLAIN_PLAN, true, &made, &(struct error){0});
	CLEANUP(free_cleanup) struct plan_header *header = (void *)made.bytes;
	return is_made && header ? header->refusal : REFUSAL_NONE;
}

char *plan_load(const char *profile, const char *key, uint64_t variant, size_t *size)
{
	struct path store, path;
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	path_set(&path, profile_store(profile, &store), "/", key, NULL);
	plan_add_suffix(&path, variant);
	if (strchr(key, '/') || !trace_file_open(&file, path.text))
		return NULL;
	CLEANUP(free_cleanup) char *bytes = xcalloc(*size = file.size, 1);
	return trace_file_read(&file, 0, bytes, file.size) ? TAKE(bytes) : NULL;
}

uint64_t plan_find_variant(const char *profile, const char *key)
{
	struct path store;
	CLEANUP(dir_cleanup) DIR *folder = opendir(profile_store(profile, &store));
	size_t length = strlen(key);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		uint64_t variant =
		        strncmp(entry->d_name, key, length) == 0 && entry->d_name[length] == '.'
		                ? strtoull(entry->d_name + length + 1, NULL, 16)
		                : 0;
		if (variant & PLAN_FUNCTIONS)
			return variant;
	}
	return PLAN_FUNCTIONS;
}
