/* A function's parameters and result: their types, and where they lie at its entry and its return.
 * Private to this folder. */
#pragma once
#include <elfutils/libdw.h>

#include "format/recipe.h"
#include "symbols/binary.h"
#include "trace/id_map.h"

#define FOR_EACH_CHILD(child, parent)                                                              \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

enum type_shape {
	SHAPE_INCOMPLETE, /* Not even its size is known. */
	SHAPE_SIGNED,
	SHAPE_UNSIGNED,
	SHAPE_BOOL,
	SHAPE_FLOAT,
	SHAPE_X87,
	SHAPE_VECTOR,
	SHAPE_POINTER,
	SHAPE_MEMBER_POINTER,
	SHAPE_C_STRING,
	SHAPE_REFERENCE,
	SHAPE_TEXT, /* A std::string or a view, which has an address and a length. */
	SHAPE_STRUCT,
	SHAPE_UNION,
	SHAPE_ARRAY,
};

enum text_layout {
	TEXT_ADDRESS_FIRST,
	TEXT_LENGTH_FIRST,
	/* libc++'s string: capacity, length and address, unless the text itself fits there. */
	TEXT_INSIDE_IF_SHORT,
};

struct type_member {
	const char *name;
	const struct value_type *type; /* NULL for an enumerator. */
	int64_t number;                /* Its offset in bits, or its value. */
	unsigned bit_count;            /* Of a bit-field. */
	uint64_t alignment;
	bool is_base;
};

struct value_type {
	enum type_shape shape;
	char *name;
	uint64_t size, alignment;
	uint64_t stated_alignment; /* Of a class: what it or a part of it asks for, or 0. */
	bool is_char;
	bool goes_by_address;            /* C++ cannot copy it into registers. */
	enum text_layout layout;         /* Of SHAPE_TEXT. */
	const struct value_type *target; /* Of a reference, or an array's element. */
	ARRAY(struct type_member) members;
};

/* Owns the types. Zero is empty. */
struct type_store {
	ARRAY(struct value_type *) types;
	struct id_map ids; /* By where their entries lie. */
	/* What qualifies the names of the types in each unit that has been indexed. */
	ARRAY(char *) prefixes;
	struct id_map prefix_ids, indexed_units;
};

struct value_type *type_add(struct type_store *store, enum type_shape shape, uint64_t size,
                            char *name);
/* The type that an entry has; NULL for void. */
const struct value_type *type_of(struct type_store *store, Dwarf_Die *owner);
void type_store_clear(struct type_store *store);
bool is_in_c(Dwarf_Die *die);

enum place_kind {
	NOWHERE,
	IN_REGISTERS,
	ON_STACK,
	IS_CONSTANT,
};

struct value_place {
	enum place_kind kind;
	bool holds_address;
	uint8_t registers[2]; /* For each 8 bytes; RECIPE_NO_WORD for padding. */
	int64_t number;       /* From above the return address, or the constant. */
};

enum {
	BOTH_WORDS = 3
};

/* What the debug information says of a parameter. */
struct stated_place {
	struct value_place place; /* At the entry. NOWHERE also for one that no recipe can reach. */
	bool is_placed_at_entry;
	unsigned words_placed; /* Anywhere in the function: a bit for each of the first two. */
};

struct stated_place place_from_dwarf(Dwarf_Die *function, Dwarf_Die *parameter,
                                     const struct value_type *type, uint64_t entry);

struct parameter {
	const char *name; /* May be NULL. */
	const struct value_type *type;
	struct value_place place;
};

/* Zero is empty. Free `parameters.items`. */
struct signature {
	ARRAY(struct parameter) parameters;
	struct parameter result; /* Its type is NULL for void. */
};

/* False when the function has no debug information. */
bool signature_from_dwarf(struct type_store *store, struct binary *binary,
                          const struct binary_symbol *function, struct signature *signature);
/* False unless it is a common function of libc's. */
bool signature_from_libc(struct type_store *store, const char *name, struct signature *signature);

/* Places the values by the System V convention, as far as their types tell. */
void signature_follow_convention(struct signature *signature);
