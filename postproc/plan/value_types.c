/* Reads types from the debug information, as far as passing and showing a value needs. */
#include <dwarf.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "plan/signatures.h"
#include "util/cleanup.h"

enum {
	MAX_NESTING = 32, /* Ends the walk of a damaged tree. */
	MAX_ENUMERATORS = 4096,
};

struct value_type *type_add(struct type_store *store, enum type_shape shape, uint64_t size,
                            char *name)
{
	struct value_type *type = *ARRAY_PUSH(store->types) = xcalloc(1, sizeof(*type));
	*type = (struct value_type){
	        .shape = shape, .name = name, .size = size, .alignment = size ?: 1};
	return type;
}

void type_store_clear(struct type_store *store)
{
	for (size_t i = 0; i < store->types.count; i++) {
		free(store->types.items[i]->name);
		free(store->types.items[i]->members.items);
		free(store->types.items[i]);
	}
	for (size_t i = 0; i < store->prefixes.count; i++)
		free(store->prefixes.items[i]);
	free(store->types.items);
	free(store->prefixes.items);
	id_map_clear(&store->ids);
	id_map_clear(&store->prefix_ids);
	id_map_clear(&store->indexed_units);
}

static int64_t number_in(Dwarf_Die *die, unsigned name, int64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0
	               ? (int64_t)number
	               : fallback;
}

/* NULL for void. A type unit has the definition of a type that another unit only names. */
static Dwarf_Die *type_entry(Dwarf_Die *owner, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), entry))
		return NULL;
	return dwarf_formref_die(dwarf_attr(entry, DW_AT_signature, &attribute), entry) ?: entry;
}

static bool is_class(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Entries do not lead to their parents, so each unit is walked once. */
static void index_scope(struct type_store *store, Dwarf_Die *scope, char *prefix, unsigned depth)
{
	uint32_t id = store->prefixes.count;
	*ARRAY_PUSH(store->prefixes) = prefix;
	Dwarf_Die child;
	FOR_EACH_CHILD(&child, scope) {
		int tag = dwarf_tag(&child);
		const char *name = dwarf_diename(&child);
		if (*prefix &&
		    (is_class(tag) || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type))
			id_map_intern(&store->prefix_ids, (uintptr_t)child.addr, id);
		if (depth < MAX_NESTING && (tag == DW_TAG_namespace || is_class(tag)) &&
		    dwarf_haschildren(&child) > 0)
			index_scope(store, &child,
			            name ? xasprintf("%s%s::", prefix, name) : xstrdup(prefix),
			            depth + 1);
	}
}

bool is_in_c(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* With the namespace that marks the ABI of libstdc++. */
static char *full_name(struct type_store *store, Dwarf_Die *die)
{
	Dwarf_Die unit, declaration;
	Dwarf_Attribute attribute;
	/* In gcc's type units only the declaration stands in the namespace. */
	die = dwarf_formref_die(dwarf_attr(die, DW_AT_specification, &attribute), &declaration)
	              ?: die;
	int tag = dwarf_tag(die);
	const char *name = dwarf_diename(die) ?: "(unnamed)";
	if (!dwarf_diecu(die, &unit, NULL, NULL) || is_in_c(die))
		return xasprintf("%s%s",
		                 tag == DW_TAG_structure_type     ? "struct "
		                 : tag == DW_TAG_union_type       ? "union "
		                 : tag == DW_TAG_enumeration_type ? "enum "
		                                                  : "",
		                 name);
	size_t known = store->indexed_units.count;
	if (id_map_intern(&store->indexed_units, (uintptr_t)unit.addr, known) == known)
		index_scope(store, &unit, xstrdup(""), 0);
	uint32_t id = id_map_find(&store->prefix_ids, (uintptr_t)die->addr);
	return xasprintf("%s%s", id == ID_NONE ? "" : store->prefixes.items[id], name);
}

static char *own_name(struct type_store *store, Dwarf_Die *die)
{
	static const char abi[] = "__cxx11::";
	char *name = full_name(store, die);
	for (char *found; (found = strstr(name, abi));)
		memmove(found, found + strlen(abi), strlen(found + strlen(abi)) + 1);
	return name;
}

static char *name_of(struct type_store *store, Dwarf_Die *die, unsigned depth)
{
	static const char *const suffixes[] = {[DW_TAG_pointer_type] = "*",
	                                       [DW_TAG_reference_type] = "&",
	                                       [DW_TAG_rvalue_reference_type] = "&&",
	                                       [DW_TAG_array_type] = "[]",
	                                       [DW_TAG_subroutine_type] = "()",
	                                       [DW_TAG_ptr_to_member_type] = "::*",
	                                       [DW_TAG_const_type] = "",
	                                       [DW_TAG_volatile_type] = "",
	                                       [DW_TAG_restrict_type] = "",
	                                       [DW_TAG_atomic_type] = ""};
	if (!die || depth == MAX_NESTING)
		return xstrdup("void");
	size_t tag = dwarf_tag(die);
	if (tag >= COUNT_OF(suffixes) || !suffixes[tag])
		return own_name(store, die);
	Dwarf_Die entry;
	CLEANUP(free_cleanup) char *inner = name_of(store, type_entry(die, &entry), depth + 1);
	bool is_pointer = *inner && inner[strlen(inner) - 1] == '*';
	if (*suffixes[tag])
		return xasprintf("%s%s%s", inner, is_pointer ? "" : " ", suffixes[tag]);
	return tag == DW_TAG_const_type && !is_pointer ? xasprintf("const %s", inner) : TAKE(inner);
}

static const struct value_type *read_type(struct type_store *store, Dwarf_Die *owner,
                                          unsigned depth);

static void read_base_type(struct type_store *store, struct value_type *type, Dwarf_Die *die)
{
	int64_t encoding = number_in(die, DW_AT_encoding, 0);
	const char *name = dwarf_diename(die) ?: "";
	type->is_char = strcmp(name, "char") == 0;
	if (encoding == DW_ATE_complex_float) {
		/* The larger ones are passed in ways of their own. */
		type->shape = type->size <= 2 * sizeof(double) ? SHAPE_ARRAY : SHAPE_INCOMPLETE;
		type->target = type_add(store, SHAPE_FLOAT, type->size / 2, xstrdup("float"));
		type->alignment = type->target->alignment;
	} else if (encoding == DW_ATE_float || encoding == DW_ATE_decimal_float) {
		bool is_usual = encoding == DW_ATE_float &&
		                (type->size == sizeof(float) || type->size == sizeof(double));
		type->shape = is_usual                                 ? SHAPE_FLOAT
		              : strstr(name, "128") || type->size < 16 ? SHAPE_VECTOR
		                                                       : SHAPE_X87;
	} else if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) {
		type->shape = SHAPE_SIGNED;
	} else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
	           encoding == DW_ATE_UTF) {
		type->shape = SHAPE_UNSIGNED;
	} else if (encoding == DW_ATE_boolean) {
		type->shape = SHAPE_BOOL;
	}
}

static void read_enumeration(struct type_store *store, struct value_type *type, Dwarf_Die *die,
                             unsigned depth)
{
	const struct value_type *underlying = read_type(store, die, depth);
	type->shape = underlying ? underlying->shape : type->size ? SHAPE_SIGNED : SHAPE_INCOMPLETE;
	type->alignment = type->size = underlying ? underlying->size : type->size;
	Dwarf_Die child;
	FOR_EACH_CHILD(&child, die)
		if (dwarf_diename(&child) && type->members.count < MAX_ENUMERATORS)
			*ARRAY_PUSH(type->members) = (struct type_member){
			        .name = dwarf_diename(&child),
			        .number = number_in(&child, DW_AT_const_value, 0)};
}

/* How many parameters a method has whose first is such a reference to its class; else 0. */
static unsigned parameters_with_own(Dwarf_Die *method, Dwarf_Die *class, int reference_tag)
{
	Dwarf_Die child, type;
	unsigned count = 0;
	bool takes_own = false;
	FOR_EACH_CHILD(&child, method) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    dwarf_hasattr(&child, DW_AT_artificial) || count++)
			continue;
		takes_own = type_entry(&child, &type) && dwarf_tag(&type) == reference_tag &&
		            type_entry(&type, &type) && dwarf_peel_type(&type, &type) == 0 &&
		            type.addr == class->addr;
	}
	return takes_own ? count : 0;
}

/* The same, of a constructor with either kind of reference. */
static unsigned copying_parameters(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method), *class_name = dwarf_diename(class);
	if (!name || !class_name || strlen(name) != strcspn(class_name, "<") ||
	    strncmp(name, class_name, strlen(name)) != 0)
		return 0;
	return parameters_with_own(method, class, DW_TAG_reference_type)
	               ?: parameters_with_own(method, class, DW_TAG_rvalue_reference_type);
}

/* Declaring one deletes the implicit copy constructor. */
static bool is_move_assignment(Dwarf_Die *method, Dwarf_Die *class)
{
	return strcmp(dwarf_diename(method), "operator=") == 0 &&
	       !dwarf_hasattr(method, DW_AT_artificial) &&
	       parameters_with_own(method, class, DW_TAG_rvalue_reference_type);
}

/* gcc does not say how a class is passed, so this follows the rule of the Itanium ABI. */
static bool has_own_copying(Dwarf_Die *class)
{
	bool has_deleted = false, has_usable = false;
	Dwarf_Die child;
	FOR_EACH_CHILD(&child, class) {
		if (number_in(&child, DW_AT_virtuality, DW_VIRTUALITY_none) != DW_VIRTUALITY_none)
			return true;
		const char *name =
		        dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
		has_deleted |= name && is_move_assignment(&child, class);
		bool copies = name && copying_parameters(&child, class) == 1;
		if (!copies && !(name && *name == '~'))
			continue;
		bool is_deleted = dwarf_hasattr(&child, DW_AT_deleted);
		if (!is_deleted && !dwarf_hasattr(&child, DW_AT_artificial) &&
		    number_in(&child, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class)
			return true;
		has_deleted |= copies && is_deleted;
		has_usable |= copies && !is_deleted;
	}
	return has_deleted && !has_usable;
}

/* With default arguments, which are not described, such a constructor is the one that copies. */
static bool may_have_own_copying(Dwarf_Die *class)
{
	Dwarf_Die child;
	FOR_EACH_CHILD(&child, class)
		if (dwarf_tag(&child) == DW_TAG_subprogram && copying_parameters(&child, class) > 1)
			return true;
	return false;
}

/* In bytes. DWARF 2 gives it as an expression. */
static int64_t offset_of(Dwarf_Die *member)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_hasform(dwarf_attr(member, DW_AT_data_member_location, &attribute),
	                  DW_FORM_block1) &&
	    dwarf_getlocation(&attribute, &ops, &count) == 0 && count == 1)
		return (int64_t)ops->number;
	return number_in(member, DW_AT_data_member_location, 0);
}

/* clang states it on the member, or on a typedef on the way to its type. */
static uint64_t stated_alignment(Dwarf_Die *member)
{
	Dwarf_Die entry = *member;
	for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
		if (dwarf_hasattr(&entry, DW_AT_alignment))
			return number_in(&entry, DW_AT_alignment, 0);
		int tag = dwarf_tag(&entry);
		bool leads_on = !depth || tag == DW_TAG_typedef || tag == DW_TAG_const_type ||
		                tag == DW_TAG_volatile_type || tag == DW_TAG_array_type;
		if (!leads_on || !type_entry(&entry, &entry))
			break;
	}
	return 0;
}

static struct type_member read_member(struct type_store *store, Dwarf_Die *die, unsigned depth)
{
	struct type_member member = {.name = dwarf_diename(die),
	                             .type = read_type(store, die, depth),
	                             .number = 8 * offset_of(die) +
	                                       number_in(die, DW_AT_data_bit_offset, 0),
	                             .bit_count = number_in(die, DW_AT_bit_size, 0)};
	/* Before DWARF 5, bits count from the top of their unit. */
	if (member.type && dwarf_hasattr(die, DW_AT_bit_offset))
		member.number += 8 * number_in(die, DW_AT_byte_size, (int64_t)member.type->size) -
		                 number_in(die, DW_AT_bit_offset, 0) - member.bit_count;
	member.is_base = dwarf_tag(die) == DW_TAG_inheritance;
	if (member.type && member.is_base)
		member.name = member.type->name;
	return member;
}

static bool is_char_text(const char *name, const char *template, const char *rest)
{
	CLEANUP(free_cleanup)
	char *pattern = xasprintf("%s<char, std::*char_traits<char>%s>", template, rest);
	return fnmatch(pattern, name, 0) == 0;
}

/* The standard library's texts are known by name, since clang may leave their members out. */
static bool read_text_class(struct type_store *store, struct value_type *type, Dwarf_Die *die)
{
	/* The old ABI and other allocators lay a string out differently. */
	static const struct {
		const char *template, *rest;
		bool goes_by_address;
		enum text_layout layout;
		unsigned words;
	} classes[] = {
	        {"std::__cxx11::basic_string", ", std::allocator<char> ", true, TEXT_ADDRESS_FIRST,
	         4},
	        {"std::basic_string_view", " ", false, TEXT_LENGTH_FIRST, 2},
	        {"std::__1::basic_string", ", std::__1::allocator<char> ", true,
	         TEXT_INSIDE_IF_SHORT, 3},
	        {"std::__1::basic_string_view", " ", false, TEXT_ADDRESS_FIRST, 2},
	};
	CLEANUP(free_cleanup) char *name = full_name(store, die);
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		if (!is_char_text(name, classes[i].template, classes[i].rest))
			continue;
		type->shape = SHAPE_TEXT;
		type->layout = classes[i].layout;
		type->goes_by_address = classes[i].goes_by_address;
		type->alignment = sizeof(char *);
		type->size = type->size ?: classes[i].words * sizeof(char *);
		return true;
	}
	return false;
}

static void read_class(struct type_store *store, struct value_type *type, Dwarf_Die *die,
                       unsigned depth)
{
	if (read_text_class(store, type, die) || dwarf_hasattr(die, DW_AT_declaration))
		return;
	int64_t stated = number_in(die, DW_AT_calling_convention, 0);
	bool is_whole = stated || !may_have_own_copying(die);
	type->stated_alignment = number_in(die, DW_AT_alignment, 0);
	type->alignment = type->stated_alignment ?: 1;
	type->goes_by_address = stated ? stated == DW_CC_pass_by_reference : has_own_copying(die);
	Dwarf_Die child;
	FOR_EACH_CHILD(&child, die) {
		int tag = dwarf_tag(&child);
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&child, DW_AT_declaration) ||
		    dwarf_hasattr(&child, DW_AT_virtuality))
			continue;
		struct type_member member = read_member(store, &child, depth);
		is_whole &= member.type && member.type->shape != SHAPE_INCOMPLETE;
		if (!member.type)
			continue;
		uint64_t asked = stated_alignment(&child) ?: member.type->stated_alignment;
		member.alignment = MAX(asked, member.type->alignment) ?: 1;
		type->stated_alignment = MAX(type->stated_alignment, asked);
		type->alignment = MAX(type->alignment, member.alignment);
		type->goes_by_address |= !stated && member.type->goes_by_address;
		*ARRAY_PUSH(type->members) = member;
	}
	/* A packed one. */
	if (type->size % type->alignment)
		type->alignment = 1;
	if (is_whole || type->goes_by_address)
		type->shape = dwarf_tag(die) == DW_TAG_union_type ? SHAPE_UNION : SHAPE_STRUCT;
}

static bool points_to_char(Dwarf_Die *pointer)
{
	Dwarf_Die target;
	return type_entry(pointer, &target) && dwarf_peel_type(&target, &target) == 0 &&
	       dwarf_tag(&target) == DW_TAG_base_type &&
	       strcmp(dwarf_diename(&target) ?: "", "char") == 0;
}

static void read_shape(struct type_store *store, struct value_type *type, Dwarf_Die *die,
                       unsigned depth)
{
	Dwarf_Word size = 0;
	Dwarf_Die target;
	int tag = dwarf_tag(die);
	dwarf_aggregate_size(die, &size);
	type->alignment = (type->size = size) ?: 1;
	if (tag == DW_TAG_base_type) {
		read_base_type(store, type, die);
	} else if (tag == DW_TAG_enumeration_type) {
		read_enumeration(store, type, die, depth);
	} else if (is_class(tag)) {
		read_class(store, type, die, depth);
	} else if (tag == DW_TAG_array_type && (type->target = read_type(store, die, depth))) {
		bool is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
		type->shape = is_vector             ? SHAPE_VECTOR
		              : type->target->shape ? SHAPE_ARRAY
		                                    : SHAPE_INCOMPLETE;
		type->alignment = is_vector ? type->alignment : type->target->alignment;
		type->stated_alignment = type->target->stated_alignment;
		type->goes_by_address = type->target->goes_by_address;
	} else {
		bool is_reference =
		        tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
		bool is_method = tag == DW_TAG_ptr_to_member_type && type_entry(die, &target) &&
		                 dwarf_tag(&target) == DW_TAG_subroutine_type;
		type->shape = is_reference                       ? SHAPE_REFERENCE
		              : tag == DW_TAG_ptr_to_member_type ? SHAPE_MEMBER_POINTER
		              : points_to_char(die)              ? SHAPE_C_STRING
		                                                 : SHAPE_POINTER;
		type->alignment = sizeof(void *);
		type->size = (1 + is_method) * sizeof(void *);
		type->target = is_reference ? read_type(store, die, depth) : NULL;
	}
}

static const struct value_type *read_type(struct type_store *store, Dwarf_Die *owner,
                                          unsigned depth)
{
	Dwarf_Die die, bare;
	if (!type_entry(owner, &die))
		return NULL;
	size_t fresh = store->types.count;
	uint32_t id = id_map_intern(&store->ids, (uintptr_t)die.addr, fresh);
	if (id != fresh)
		return store->types.items[id];
	struct value_type *type = type_add(store, SHAPE_INCOMPLETE, 0, name_of(store, &die, 0));
	Dwarf_Attribute attribute;
	if (depth < MAX_NESTING && dwarf_peel_type(&die, &bare) == 0) {
		dwarf_formref_die(dwarf_attr(&bare, DW_AT_signature, &attribute), &bare);
		read_shape(store, type, &bare, depth + 1);
	}
	return type;
}

const struct value_type *type_of(struct type_store *store, Dwarf_Die *owner)
{
	return read_type(store, owner, 0);
}
