#include "model/values.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "text/safe.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	MAX_NESTING = 8
};

static bool fields_are_sound(const struct recipe_field *field, const struct recipe_field *end,
                             size_t name_bytes, unsigned depth)
{
	for (; field < end; field += 1 + field->descendants)
		if (field->name >= name_bytes || field->type >= name_bytes ||
		    field->kind >= FIELD_KINDS || field->descendants >= (size_t)(end - field) ||
		    depth == MAX_NESTING ||
		    !fields_are_sound(field + 1, field + 1 + field->descendants, name_bytes,
		                      depth + 1))
			return false;
	return true;
}

bool recipe_is_sound(const void *bytes, size_t size)
{
	const struct recipe *recipe = bytes;
	if (size < sizeof(*recipe) || recipe->size != size || ((const char *)bytes)[size - 1])
		return false;
	uint64_t fixed = sizeof(*recipe) +
	                 (recipe->arguments.step_count + recipe->result.step_count) *
	                         sizeof(struct recipe_step) +
	                 (uint64_t)recipe->field_count * sizeof(struct recipe_field);
	return fixed < size && (recipe->field_count || !(recipe->flags & RECIPE_HAS_RESULT)) &&
	       fields_are_sound(recipe_fields(recipe), recipe_fields(recipe) + recipe->field_count,
	                        size - fixed, 0);
}

static uint64_t *copy_words(struct kept_words *kept, uint64_t *to)
{
	if (kept->words)
		kept->words = memcpy(to, kept->words, kept->count * sizeof(*to));
	return to + kept->count;
}

struct call_values *call_values_copy(const struct call_values *values)
{
	if (!values)
		return NULL;
	struct call_values *copy =
	        xcalloc(1, sizeof(*copy) + (values->arguments.count + values->result.count) *
	                                           sizeof(uint64_t));
	*copy = *values;
	copy_words(&copy->result, copy_words(&copy->arguments, (uint64_t *)(copy + 1)));
	return copy;
}

static const struct recipe_field *end_of_arguments(const struct recipe *recipe)
{
	const struct recipe_field *field = recipe_fields(recipe),
	                          *end = field + recipe->field_count;
	if (!(recipe->flags & RECIPE_HAS_RESULT))
		return end;
	while (field + 1 + field->descendants < end)
		field += 1 + field->descendants;
	return field;
}

struct value_cursor values_arguments(const struct call_values *values)
{
	const struct recipe *recipe = values->recipe;
	return (struct value_cursor){recipe, recipe_fields(recipe), end_of_arguments(recipe),
	                             values->arguments, recipe->arguments.word_count};
}

bool values_result(const struct call_values *values, struct value *value)
{
	const struct recipe *recipe = values->recipe;
	return value_next(&(struct value_cursor){recipe, end_of_arguments(recipe),
	                                         recipe_fields(recipe) + recipe->field_count,
	                                         values->result, recipe->result.word_count},
	                  value);
}

static void set_text(struct value *value, const char *bytes, size_t length)
{
	value->kind = VALUE_TEXT;
	for (size_t i = 0; i < length; i++)
		value->text[i] = (char)(bytes[i] ?: UINT8_MAX);
	value->text[length] = '\0';
}

static void read_text(const struct value_cursor *cursor, unsigned number, struct value *value)
{
	const struct kept_words *kept = &cursor->kept;
	size_t at = cursor->fixed_words;
	for (; at < kept->count && number; number--)
		at += 1 + words_for((uint16_t)kept->words[at]);
	uint64_t header = at < kept->count ? kept->words[at] : TEXT_IS_UNREADABLE;
	uint16_t length = header;
	if (header & TEXT_IS_UNREADABLE || length > RECIPE_MAX_TEXT_BYTES ||
	    words_for(length) >= kept->count - at)
		return;
	set_text(value, (const char *)(kept->words + at + 1), length);
	value->kind = header & TEXT_IS_NULL ? VALUE_NULL_TEXT : VALUE_TEXT;
	value->is_cut = header & TEXT_IS_CUT;
}

/* A text with a descendant is a libc++ string, and the descendant has its bytes. If their first is
 * even, it is twice the length of a text that follows. False if the text is elsewhere. */
static bool read_short_text(const struct value_cursor *cursor, const struct recipe_field *inside,
                            struct value *value)
{
	if (!inside->size || inside->at + inside->size > cursor->fixed_words * sizeof(uint64_t))
		return true;
	const unsigned char *bytes = (const unsigned char *)cursor->kept.words + inside->at;
	if (*bytes % 2)
		return false;
	if (*bytes / 2 < inside->size)
		set_text(value, (const char *)bytes + 1, *bytes / 2);
	return true;
}

static void read_any_text(const struct value_cursor *cursor, const struct recipe_field *field,
                          struct value *value)
{
	if (!field->descendants || !read_short_text(cursor, field + 1, value))
		read_text(cursor, field->at, value);
}

static void read_number(const struct value_cursor *cursor, const struct recipe_field *field,
                        const char *bytes, struct value *value)
{
	static const enum value_kind kinds[FIELD_KINDS] = {[FIELD_SIGNED] = VALUE_SIGNED,
	                                                   [FIELD_UNSIGNED] = VALUE_UNSIGNED,
	                                                   [FIELD_BOOL] = VALUE_BOOL,
	                                                   [FIELD_FLOAT] = VALUE_FLOAT,
	                                                   [FIELD_POINTER] = VALUE_POINTER};
	unsigned __int128 whole = 0;
	memcpy(&whole, bytes, MIN(field->size, sizeof(whole)));
	unsigned unused = 64 - MIN(MAX(field->bit_count ?: 8U * field->size, 1), 64);
	uint64_t raised = (uint64_t)(whole >> field->bit_shift % 8) << unused;
	value->kind = kinds[field->kind];
	value->bits = field->kind == FIELD_SIGNED ? (uint64_t)((int64_t)raised >> unused)
	                                          : raised >> unused;
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} real = {value->bits};
	if (field->kind == FIELD_FLOAT)
		value->real = value_is_float(value) ? real.narrow : real.wide;
	for (uint32_t i = 1; i <= field->descendants && !value->enumerator; i++)
		if ((uint64_t)field[i].constant << unused == raised)
			value->enumerator = recipe_names(cursor->recipe) + field[i].name;
}

bool value_next(struct value_cursor *cursor, struct value *value)
{
	const struct recipe_field *field = cursor->next;
	if (field >= cursor->end)
		return false;
	cursor->next += 1 + field->descendants;
	value->name = recipe_names(cursor->recipe) + field->name;
	value->type = recipe_names(cursor->recipe) + field->type;
	value->field = field;
	value->kind = VALUE_UNKNOWN;
	value->bits = 0;
	value->real = 0;
	value->text[0] = '\0';
	value->enumerator = NULL;
	value->is_cut = false;
	value->members = *cursor;
	value->members.next = field + 1;
	value->members.end = field->kind == FIELD_STRUCT ? cursor->next : field + 1;

	const struct kept_words *kept = &cursor->kept;
	const char *bytes = (const char *)kept->words;
	if (field->is_constant && field->size <= sizeof(field->constant))
		read_number(cursor, field, (const char *)&field->constant, value);
	if (field->is_constant || !kept->words || kept->count < cursor->fixed_words ||
	    (field->guard != RECIPE_NO_WORD &&
	     (field->guard >= kept->count || !kept->words[field->guard])))
		return true;
	if (field->kind == FIELD_STRUCT)
		value->kind = VALUE_STRUCT;
	else if (field->kind == FIELD_TEXT)
		read_any_text(cursor, field, value);
	else if (field->at + field->size > cursor->fixed_words * sizeof(uint64_t))
		return true;
	else if (field->kind == FIELD_CHARS)
		set_text(value, bytes + field->at,
		         strnlen(bytes + field->at, MIN(field->size, RECIPE_MAX_TEXT_BYTES)));
	else
		read_number(cursor, field, bytes + field->at, value);
	return true;
}

bool value_type_is_integral(const struct value *value)
{
	enum field_kind kind = value->field->kind;
	return kind == FIELD_SIGNED || kind == FIELD_UNSIGNED || kind == FIELD_BOOL ||
	       kind == FIELD_POINTER;
}

const char *value_word_at(const struct value *value, size_t index)
{
	const struct recipe_field *field = value->field;
	if (field->kind == FIELD_BOOL)
		return index == 0 ? "false" : index == 1 ? "true" : NULL;
	if (field->kind == FIELD_POINTER)
		return index == 0 ? "NULL" : NULL;
	return value_type_is_integral(value) && index < field->descendants
	               ? recipe_names(value->members.recipe) + field[1 + index].name
	               : NULL;
}

/* Returns what follows that name, or NULL. */
static const char *past_name(const struct value *value, const char *name)
{
	size_t length = strlen(value->name);
	return strncmp(name, value->name, length) == 0 && (!name[length] || name[length] == '.')
	               ? name + length
	               : NULL;
}

static const char *find_among(struct value_cursor cursor, const char *name, struct value *value)
{
	const char *rest = NULL;
	while (!rest && value_next(&cursor, value))
		rest = past_name(value, name);
	return rest;
}

bool values_find(const struct call_values *values, const char *name, struct value *value)
{
	const char *rest = values_result(values, value) ? past_name(value, name) : NULL;
	rest = rest ?: find_among(values_arguments(values), name, value);
	while (rest && *rest)
		rest = find_among(value->members, rest + 1, value);
	return rest;
}

long double value_number(const struct value *value)
{
	if (value->kind == VALUE_FLOAT)
		return value->real;
	return value->kind == VALUE_SIGNED ? (long double)(int64_t)value->bits
	                                   : (long double)value->bits;
}

static void put_value(FILE *out, const struct value *value);

static void put_values(FILE *out, struct value_cursor cursor, const char *brackets)
{
	struct value value;
	putc(brackets[0], out);
	for (const char *separator = ""; value_next(&cursor, &value); separator = ", ") {
		fprintf(out, "%s%s=", separator, value.name);
		put_value(out, &value);
	}
	putc(brackets[1], out);
}

static void put_value(FILE *out, const struct value *value)
{
	if (value->enumerator) {
		fputs(value->enumerator, out);
	} else if (value->kind == VALUE_TEXT) {
		putc('"', out);
		for (const char *next = value->text; *next; next++)
			fprintf(out, "%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
		fputs(value->is_cut ? "\"..." : "\"", out);
	} else if (value->kind == VALUE_STRUCT) {
		put_values(out, value->members, "{}");
	} else if (value->kind == VALUE_NULL_TEXT ||
	           (value->kind == VALUE_POINTER && !value->bits)) {
		fputs("NULL", out);
	} else if (value->kind == VALUE_POINTER) {
		fprintf(out, "0x%" PRIx64, value->bits);
	} else if (value->kind == VALUE_BOOL) {
		fputs(value->bits ? "true" : "false", out);
	} else if (value_is_number(value)) {
		fputs(format_number(value_number(value), value_is_float(value)).text, out);
	} else {
		putc('?', out);
	}
}

char *value_text(const struct value *value)
{
	struct text_builder builder;
	put_value(text_builder_open(&builder), value);
	return text_builder_finish(&builder);
}

char *values_text(const struct call_values *values, enum value_parts parts)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	struct value result;
	if (parts & ONLY_ARGUMENTS && values->recipe->flags & RECIPE_IS_UNDESCRIBED)
		fputs("(?)", out);
	else if (parts & ONLY_ARGUMENTS)
		put_values(out, values_arguments(values), "()");
	if (parts & ONLY_RESULT && values_result(values, &result)) {
		fputs(" = ", out);
		put_value(out, &result);
	}
	return text_builder_finish(&builder);
}
