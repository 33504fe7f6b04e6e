/* Decodes the arguments and the result that were kept of a call. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "format/recipe.h"

/* A note's words, without the clock. */
struct kept_words {
	const uint64_t *words; /* NULL if there was none. */
	size_t count;
};

struct call_values {
	const struct recipe *recipe;
	struct kept_words arguments, result;
	/* The same in each replay of a profile: a lane, and how many such calls came before in it.
	 */
	uint64_t lane, ordinal;
};

/* Checks all that decoding trusts. */
bool recipe_is_sound(const void *bytes, size_t size);

/* One block for free(), or NULL for NULL. It needs the profile to stay. */
struct call_values *call_values_copy(const struct call_values *values);

struct value_cursor {
	const struct recipe *recipe;
	const struct recipe_field *next, *end;
	struct kept_words kept;
	unsigned fixed_words;
};

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_BOOL,
	VALUE_FLOAT,
	VALUE_POINTER,
	VALUE_TEXT,
	VALUE_NULL_TEXT,
	VALUE_STRUCT,
};

struct value {
	const char *name, *type;
	const struct recipe_field *field;
	enum value_kind kind;
	uint64_t bits; /* Of an integer, extended by its sign, or a pointer. */
	double real;
	const char *enumerator; /* NULL if the integer is none. */
	bool is_cut;
	char text[RECIPE_MAX_TEXT_BYTES + 1]; /* A null byte within it has become an invalid one. */
	struct value_cursor members;
};

struct value_cursor values_arguments(const struct call_values *values);
bool value_next(struct value_cursor *cursor, struct value *value);
/* False for a function that returns nothing. */
bool values_result(const struct call_values *values, struct value *value);
/* By a name such as `n`, `point.x` or `result`. False if the function has none such. */
bool values_find(const struct call_values *values, const char *name, struct value *value);

static inline bool value_is_number(const struct value *value)
{
	return value->kind >= VALUE_SIGNED && value->kind <= VALUE_POINTER;
}

/* As opposed to a double. */
static inline bool value_is_float(const struct value *value)
{
	return value->kind == VALUE_FLOAT && value->field->size == sizeof(float);
}

/* The words that a value of its type can be shown as, in place of a number: its enumerators,
 * `true` and `false`, or `NULL`. NULL past the last. It works on an unknown value too. */
const char *value_word_at(const struct value *value, size_t index);
/* Whether every value of its type is shown as an integer, or as one of those words. */
bool value_type_is_integral(const struct value *value);

static inline bool value_type_is_text(const struct value *value)
{
	return value->field->kind == FIELD_TEXT || value->field->kind == FIELD_CHARS;
}

long double value_number(const struct value *value);

/* As C would write it: `3`, `"a\"b"...`, `{x=1, y=2}`, and `?` when it is unknown. Control
 * characters are left to whoever prints it. Free it, and the next. */
char *value_text(const struct value *value);

enum value_parts {
	ONLY_ARGUMENTS = 1 << 0, /* `(n=3)` */
	ONLY_RESULT = 1 << 1,    /* ` = 6` */
	ALL_VALUES = ONLY_ARGUMENTS | ONLY_RESULT,
};

char *values_text(const struct call_values *values, enum value_parts parts);
