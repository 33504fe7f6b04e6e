#include "plan/recipes.h"

#include <fnmatch.h>
#include <string.h>

#include "symbols/demangle.h"
#include "util/cleanup.h"

enum {
	MAX_VALUE_BYTES = 256,
	MAX_ELEMENTS = 16,
	MAX_NESTING = 4,
	MAX_FIELDS = 1 << 14,
	MAX_PARTS = 1024, /* Bases and anonymous structures. Ends the walk of a damaged tree. */
	PAGE_BYTES = 4096,
};

struct recipe_draft {
	struct recipe header;
	struct recipe_part *part; /* That is being written. */
	ARRAY(struct recipe_step) steps;
	ARRAY(struct recipe_field) fields;
	ARRAY(char) names;
};

/* Where a value's bytes are among the words. */
struct spot {
	unsigned at;
	uint8_t guard;
	unsigned depth;
};

static uint32_t add_name(struct recipe_draft *draft, const char *name)
{
	size_t start = draft->names.count;
	draft->names.count += strlen(name) + 1;
	memcpy(ARRAY_RESERVE(draft->names, draft->names.count) + start, name, strlen(name) + 1);
	return start;
}

static size_t add_field(struct recipe_draft *draft, const char *name, const char *type)
{
	struct recipe_field field = {.name = add_name(draft, name), .guard = RECIPE_NO_WORD};
	field.type = add_name(draft, type);
	*ARRAY_PUSH(draft->fields) = field;
	return draft->fields.count - 1;
}

/* Returns its first word. */
static uint8_t add_step(struct recipe_draft *draft, struct recipe_step step, unsigned words)
{
	*ARRAY_PUSH(draft->steps) = step;
	draft->part->step_count++;
	draft->part->word_count += words;
	return draft->part->word_count - words;
}

static bool has_room(const struct recipe_draft *draft, uint64_t bytes)
{
	/* Also for two words of registers, and a guard. */
	return bytes <= MAX_VALUE_BYTES &&
	       draft->part->word_count + words_for(bytes) + 3 <= RECIPE_MAX_WORDS;
}

/* Where a text's address and length are, among the words of it that are copied. */
static const struct text_words {
	uint8_t address, length, count;
} text_words[] = {
        [TEXT_ADDRESS_FIRST] = {0, 1, 2},
        [TEXT_LENGTH_FIRST] = {1, 0, 2},
        [TEXT_INSIDE_IF_SHORT] = {2, 1, 3},
};

static uint64_t bytes_shown(const struct value_type *type)
{
	return type->shape == SHAPE_TEXT ? text_words[type->layout].count * sizeof(uint64_t)
	                                 : type->size;
}

static bool can_follow_to(const struct recipe_draft *draft, const struct value_type *type)
{
	return type && type->shape != SHAPE_INCOMPLETE && type->shape != SHAPE_UNION &&
	       type->size && has_room(draft, bytes_shown(type));
}

static struct spot follow(struct recipe_draft *draft, struct spot pointer,
                          const struct value_type *type)
{
	struct recipe_step step = {STEP_FOLLOW, pointer.at / sizeof(uint64_t), bytes_shown(type),
	                           0};
	uint8_t guard = add_step(draft, step, 1 + words_for(step.size));
	return (struct spot){(guard + 1) * sizeof(uint64_t), guard, pointer.depth};
}

static enum field_kind add_text(struct recipe_draft *draft, const struct value_type *type,
                                struct spot *spot)
{
	const struct text_words *words = &text_words[type->layout];
	unsigned word = spot->at / sizeof(uint64_t);
	if (spot->at % sizeof(uint64_t) || draft->part->text_count == RECIPE_MAX_TEXTS)
		return type->shape == SHAPE_TEXT ? FIELD_UNKNOWN : FIELD_POINTER;
	/* A short string has text in the place of its address, and an even first word. */
	bool may_be_short = type->layout == TEXT_INSIDE_IF_SHORT;
	add_step(draft,
	         (struct recipe_step){STEP_TEXT, word + words->address, may_be_short ? word + 1 : 0,
	                              type->shape == SHAPE_TEXT ? word + words->length
	                                                        : RECIPE_NO_WORD},
	         0);
	if (may_be_short) {
		size_t index = add_field(draft, "", "");
		struct recipe_field *inside = &draft->fields.items[index];
		inside->kind = FIELD_CHARS;
		inside->at = spot->at;
		inside->size = bytes_shown(type);
		inside->guard = spot->guard;
	}
	spot->at = draft->part->text_count++;
	return FIELD_TEXT;
}

static void describe(struct recipe_draft *draft, size_t index, const struct value_type *type,
                     struct spot spot);

static void add_enumerators(struct recipe_draft *draft, const struct value_type *type)
{
	for (size_t i = 0; i < type->members.count && draft->fields.count < MAX_FIELDS; i++) {
		size_t index = add_field(draft, type->members.items[i].name, "");
		draft->fields.items[index].constant = type->members.items[i].number;
	}
}

/* A member of a structure, or of one of its bases or anonymous structures. */
struct flat_member {
	struct type_member member; /* With its offset in the whole. */
	const struct value_type *class;
	size_t first, end; /* The members of that class, with those that it inherits. */
	char *name;
};

struct flat_members {
	ARRAY(struct flat_member) list;
	unsigned parts;
};

static void flatten(struct flat_members *all, const struct value_type *type, int64_t offset,
                    bool is_anonymous)
{
	size_t first = all->list.count;
	for (size_t i = 0; i < type->members.count && all->list.count < MAX_FIELDS; i++) {
		struct type_member member = type->members.items[i];
		member.number += offset;
		if (member.type->shape != SHAPE_STRUCT || (member.name && !member.is_base))
			*ARRAY_PUSH(all->list) = (struct flat_member){.member = member};
		else if (all->parts++ < MAX_PARTS)
			flatten(all, member.type, member.number, !member.is_base);
	}
	for (size_t i = first; i < all->list.count && !is_anonymous; i++) {
		struct flat_member *flat = &all->list.items[i];
		if (!flat->class)
			*flat = (struct flat_member){flat->member, type, first, all->list.count,
			                             NULL};
	}
}

/* Without its scope and its template's arguments, which --where could not parse. Free it. */
static char *bare_name(const struct value_type *class)
{
	const char *start = class->name;
	int depth = 0;
	for (const char *at = start; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth && *at == ':')
			start = at + 1;
	}
	return xstrndup(start, strcspn(start, "<"));
}

/* Whether C++ finds it by its name alone: it hides every other of that name. */
static bool is_found_by_name(const struct flat_members *all, const struct flat_member *flat)
{
	for (size_t i = 0; i < all->list.count; i++)
		if ((i < flat->first || i >= flat->end) &&
		    strcmp(all->list.items[i].member.name ?: "", flat->member.name) == 0)
			return false;
	return true;
}

static char *usual_name(const struct flat_members *all, size_t index)
{
	const struct flat_member *flat = &all->list.items[index];
	if (!flat->member.name)
		return xasprintf("%zu", index);
	if (flat->member.is_base)
		return bare_name(flat->member.type);
	if (is_found_by_name(all, flat))
		return xstrdup(flat->member.name);
	CLEANUP(free_cleanup) char *class = bare_name(flat->class);
	return xasprintf("%s::%s", class, flat->member.name);
}

/* Bases that come from one template would give the same name twice. Free it. */
static char *unique_name(const struct flat_members *all, size_t index)
{
	CLEANUP(free_cleanup) char *usual = usual_name(all, index);
	char *name = xstrdup(usual);
	for (size_t i = 0, number = 1; i < index; i++) {
		if (strcmp(all->list.items[i].name, name) == 0) {
			free(name);
			name = xasprintf("%s#%zu", usual, ++number);
		}
	}
	return name;
}

static enum field_kind add_members(struct recipe_draft *draft, const struct value_type *type,
                                   struct spot spot)
{
	struct flat_members all = {0};
	flatten(&all, type, 0, false);
	for (size_t i = 0; i < all.list.count && draft->fields.count < MAX_FIELDS; i++) {
		struct flat_member *flat = &all.list.items[i];
		const struct type_member *member = &flat->member;
		flat->name = unique_name(&all, i);
		size_t index = add_field(draft, flat->name, member->type->name);
		describe(draft, index, member->type,
		         (struct spot){spot.at + member->number / 8, spot.guard, spot.depth + 1});
		struct recipe_field *field = &draft->fields.items[index];
		if (member->bit_count) {
			field->bit_shift = member->number % 8;
			field->bit_count = member->bit_count;
			field->size = (field->bit_shift + field->bit_count + 7) / 8;
		}
	}
	for (size_t i = 0; i < all.list.count; i++)
		free(all.list.items[i].name);
	free(all.list.items);
	return FIELD_STRUCT;
}

static enum field_kind add_elements(struct recipe_draft *draft, const struct value_type *type,
                                    struct spot spot)
{
	const struct value_type *element = type->target;
	if (element->is_char)
		return FIELD_CHARS;
	if (!element->size || type->size / element->size > MAX_ELEMENTS)
		return FIELD_UNKNOWN;
	for (unsigned i = 0; i < type->size / element->size; i++) {
		CLEANUP(free_cleanup) char *number = xasprintf("%u", i);
		describe(draft, add_field(draft, number, element->name), element,
		         (struct spot){spot.at + i * element->size, spot.guard, spot.depth + 1});
	}
	return FIELD_STRUCT;
}

static enum field_kind scalar_kind(const struct value_type *type)
{
	static const enum field_kind kinds[SHAPE_ARRAY + 1] = {
	        [SHAPE_SIGNED] = FIELD_SIGNED,   [SHAPE_UNSIGNED] = FIELD_UNSIGNED,
	        [SHAPE_BOOL] = FIELD_BOOL,       [SHAPE_FLOAT] = FIELD_FLOAT,
	        [SHAPE_POINTER] = FIELD_POINTER, [SHAPE_REFERENCE] = FIELD_POINTER};
	return type->size <= sizeof(uint64_t) ? kinds[type->shape] : FIELD_UNKNOWN;
}

/* Fills in a field, and adds its descendants. */
static void describe(struct recipe_draft *draft, size_t index, const struct value_type *type,
                     struct spot spot)
{
	if (type->shape == SHAPE_REFERENCE && !spot.depth && can_follow_to(draft, type->target)) {
		spot = follow(draft, spot, type->target);
		type = type->target;
	}
	enum field_kind kind = scalar_kind(type);
	if (type->shape == SHAPE_C_STRING || type->shape == SHAPE_TEXT)
		kind = add_text(draft, type, &spot);
	else if (type->shape == SHAPE_ARRAY && spot.depth < MAX_NESTING)
		kind = add_elements(draft, type, spot);
	else if (type->shape == SHAPE_STRUCT && spot.depth < MAX_NESTING)
		kind = add_members(draft, type, spot);
	else if (kind == FIELD_SIGNED || kind == FIELD_UNSIGNED || kind == FIELD_BOOL)
		add_enumerators(draft, type);
	struct recipe_field *field = &draft->fields.items[index];
	field->kind = kind;
	field->at = spot.at;
	field->size = type->size;
	field->guard = spot.guard;
	field->descendants = draft->fields.count - index - 1;
}

static void add_value(struct recipe_draft *draft, const char *name, const struct parameter *value)
{
	const struct value_type *type = value->type;
	const struct value_place *place = &value->place;
	size_t index = add_field(draft, name, type->name);
	struct spot spot = {draft->part->word_count * sizeof(uint64_t), RECIPE_NO_WORD, 0};
	uint64_t bytes = place->holds_address ? sizeof(uint64_t) : type->size;
	if (place->kind == IS_CONSTANT && scalar_kind(type) != FIELD_UNKNOWN &&
	    type->shape != SHAPE_REFERENCE) {
		describe(draft, index, type, spot);
		draft->fields.items[index].is_constant = true;
		draft->fields.items[index].constant = place->number;
	}
	if ((place->kind != IN_REGISTERS && place->kind != ON_STACK) || !has_room(draft, bytes) ||
	    (place->holds_address && !can_follow_to(draft, type)))
		return;
	if (place->kind == ON_STACK)
		add_step(draft, (struct recipe_step){STEP_STACK, 0, bytes, place->number},
		         words_for(bytes));
	/* Any register will do for padding. */
	for (unsigned i = 0;
	     place->kind == IN_REGISTERS && i < words_for(bytes) && i < COUNT_OF(place->registers);
	     i++)
		add_step(draft,
		         (struct recipe_step){
		                 STEP_REGISTER,
		                 place->registers[i] == RECIPE_NO_WORD ? 0 : place->registers[i], 0,
		                 0},
		         1);
	describe(draft, index, type, place->holds_address ? follow(draft, spot, type) : spot);
}

static void append(struct plan_draft *plan, size_t *bytes, const void *more, size_t size)
{
	plan->recipe_words.count = words_for(*bytes + size);
	if (size)
		memcpy((char *)ARRAY_RESERVE(plan->recipe_words, plan->recipe_words.count) + *bytes,
		       more, size);
	*bytes += size;
}

/* One that no other value of the function has. Free it. */
static char *parameter_name(const struct signature *signature, size_t index)
{
	const struct parameter *all = signature->parameters.items;
	const char *name = all[index].name;
	for (size_t i = 0; name && i < index; i++)
		if (all[i].name && strcmp(all[i].name, name) == 0)
			name = NULL;
	if (!name)
		return xasprintf("arg%zu", index + 1);
	return xasprintf("%s%s", name, strcmp(name, "result") == 0 ? "_" : "");
}

/* The first segments, as far as they are read-only and leave no page between them. */
static void find_constants(const struct elf_file *file, uint64_t function, struct recipe *recipe)
{
	uint64_t start = 0, end = 0;
	for (size_t i = 0; i < file->segment_count; i++) {
		Elf64_Phdr segment = elf_file_segment(file, i);
		if (segment.p_type != PT_LOAD)
			continue;
		if ((segment.p_flags & (PF_R | PF_W)) != PF_R ||
		    (end && segment.p_vaddr / PAGE_BYTES > (end - 1) / PAGE_BYTES + 1))
			break;
		start = end ? start : segment.p_vaddr;
		end = segment.p_vaddr + segment.p_filesz;
	}
	if (function - start <= INT32_MAX && end - start <= UINT32_MAX) {
		recipe->constants_offset = -(int32_t)(function - start);
		recipe->constants_size = end - start;
	}
}

static void write_recipe(struct plan_draft *plan, const struct module_code *code, uint32_t function,
                         const struct signature *signature, uint32_t flags)
{
	struct recipe_draft draft = {.header.flags = flags, .part = &draft.header.arguments};
	if (!code->calls_mprotect)
		find_constants(&code->binary->file, code->base + function, &draft.header);
	for (size_t i = 0; i < signature->parameters.count; i++) {
		CLEANUP(free_cleanup) char *name = parameter_name(signature, i);
		add_value(&draft, name, &signature->parameters.items[i]);
	}
	draft.part = &draft.header.result;
	if (signature->result.type) {
		draft.header.flags |= RECIPE_HAS_RESULT;
		add_value(&draft, "result", &signature->result);
	}
	add_name(&draft, "");
	size_t steps = draft.steps.count * sizeof(*draft.steps.items);
	size_t fields = draft.fields.count * sizeof(*draft.fields.items);
	size_t bytes = plan->recipe_words.count * sizeof(uint64_t);
	draft.header.field_count = draft.fields.count;
	draft.header.size = sizeof(draft.header) + steps + fields +
	                    words_for(draft.names.count) * sizeof(uint64_t);
	*ARRAY_PUSH(plan->recipes) = (struct plan_recipe){function, plan->recipe_words.count};
	append(plan, &bytes, &draft.header, sizeof(draft.header));
	append(plan, &bytes, draft.steps.items, steps);
	append(plan, &bytes, draft.fields.items, fields);
	append(plan, &bytes, draft.names.items, draft.names.count);
	free(draft.steps.items);
	free(draft.fields.items);
	free(draft.names.items);
}

static bool is_named(struct recipe_writer *writer, const char *symbol, bool is_import)
{
	CLEANUP(spelling_free) struct spelling spelling = demangle(symbol);
	return filter_names(writer->rules, RULE_ARGS,
	                    &(struct filter_subject){.name = spelling.name,
	                                             .signature = spelling.signature,
	                                             .symbol = spelling.symbol,
	                                             .is_import = is_import});
}

/* It has no parameters of its own, and leads to the method, which has. */
static bool is_thunk(const char *symbol)
{
	return fnmatch("_ZT[hvc]*", symbol, 0) == 0;
}

bool recipes_add_function(struct recipe_writer *writer, const struct module_code *code,
                          uint32_t function)
{
	const struct binary_symbol *symbol =
	        writer->rules ? binary_symbol_at(&writer->binary->code, code->base + function)
	                      : NULL;
	if (!symbol || symbol->elf.address != code->base + function || is_thunk(symbol->elf.name) ||
	    !is_named(writer, symbol->elf.name, false))
		return false;
	struct signature signature = {0};
	bool is_described =
	        signature_from_dwarf(&writer->types, writer->binary, symbol, &signature);
	write_recipe(writer->draft, code, function, &signature,
	             is_described ? 0 : RECIPE_IS_UNDESCRIBED);
	free(signature.parameters.items);
	return is_described;
}

void recipes_add_imports(struct recipe_writer *writer, const struct module_code *code)
{
	struct elf_symbols symbols = elf_file_symbols(&writer->binary->file, SHT_DYNSYM);
	for (size_t i = 0; writer->rules && code->imports.count && i <= code->imports.mask; i++) {
		struct id_slot import = code->imports.slots[i];
		const char *name =
		        import.id == ID_NONE ? "" : elf_symbol_at(&symbols, import.id).name;
		if (!*name || !is_named(writer, name, true))
			continue;
		struct signature signature = {0};
		bool is_known = signature_from_libc(&writer->types, name, &signature);
		write_recipe(writer->draft, code, import.key, &signature,
		             is_known ? 0 : RECIPE_IS_UNDESCRIBED | RECIPE_IS_UNLISTED);
		free(signature.parameters.items);
	}
}
