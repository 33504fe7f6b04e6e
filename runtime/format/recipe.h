/* How to keep a function's arguments and result, and what the kept words mean. The collector works
 * a recipe out from the debug information and the calling convention. A probe follows its steps,
 * and decodes nothing. x86-64 only.
 *
 * NOTE_ARGUMENTS and NOTE_RESULT hold the clock at which the probe began, the words of the steps in
 * their order, and last, for each STEP_TEXT, a word that describes the text and its bytes. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
	/* Of one note, without its texts. */
	RECIPE_MAX_WORDS = 128,
	RECIPE_MAX_TEXTS = 32,
	RECIPE_MAX_TEXT_BYTES = 256,
	RECIPE_NO_WORD = UINT8_MAX,
};

/* In the order in which a probe saves them. */
enum recipe_register {
	REGISTER_RAX,
	REGISTER_RCX,
	REGISTER_RDX,
	REGISTER_RSI,
	REGISTER_RDI,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_XMM0, /* And the next seven. Their low halves. */
	RECIPE_REGISTERS = REGISTER_XMM0 + 8
};

enum recipe_operation {
	STEP_REGISTER, /* `source` */
	STEP_STACK,    /* `size` bytes at `offset` above the return address. */
	/* A word that is 1 if the address in the word `source` could be read, then `size` bytes
	 * from there. */
	STEP_FOLLOW,
	/* At the address in the word `source`. Its length is in the word `offset`, or else it ends
	 * with a null byte. Unless `size` is 0, it is read only if the word `size` - 1 is odd. */
	STEP_TEXT,
};

struct recipe_step {
	uint8_t operation, source;
	uint16_t size;
	uint32_t offset;
};

/* Above the length, in the word before a text. */
enum text_flag {
	TEXT_IS_CUT = 1 << 16,
	TEXT_IS_NULL = 1 << 17,
	TEXT_IS_UNREADABLE = 1 << 18,
};

enum field_kind {
	FIELD_UNKNOWN,
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_BOOL,
	FIELD_FLOAT,
	FIELD_POINTER,
	FIELD_TEXT,  /* `at` is its number among the note's texts. */
	FIELD_CHARS, /* An array of them. */
	FIELD_STRUCT,
	FIELD_KINDS
};

/* A value, or a part of one. Its descendants follow it: a structure's members, or an integer's
 * enumerators. */
struct recipe_field {
	int64_t constant;    /* If `is_constant`. */
	uint32_t name, type; /* In the recipe's names. */
	uint32_t descendants;
	uint16_t at, size; /* Bytes, in the words of the steps. */
	uint8_t kind, is_constant;
	uint8_t bit_shift, bit_count; /* Of a bit-field. */
	uint8_t guard; /* A word of STEP_FOLLOW's that must be 1, or RECIPE_NO_WORD. */
	uint8_t reserved[3];
};

enum recipe_flag {
	RECIPE_HAS_RESULT = 1 << 0,     /* The last field at the top level. */
	RECIPE_IS_UNDESCRIBED = 1 << 1, /* The function has no debug information. */
	RECIPE_IS_UNLISTED = 1 << 2,    /* Nor is it among the library functions that we know. */
};

struct recipe_part {
	uint16_t step_count;
	uint8_t word_count, text_count;
};

/* Then the steps of both parts, the fields, and names that end with a null byte. */
struct recipe {
	uint32_t size; /* Of it all; a multiple of 8. */
	uint32_t field_count;
	struct recipe_part arguments, result;
	uint32_t flags, reserved;
	/* The module's read-only memory, from the function's address. Reading it needs no check. */
	int32_t constants_offset;
	uint32_t constants_size;
};

static inline const struct recipe_step *recipe_steps(const struct recipe *recipe)
{
	return (const struct recipe_step *)(recipe + 1);
}

static inline bool recipe_follows_arguments(const struct recipe *recipe)
{
	for (unsigned i = 0; i < recipe->arguments.step_count; i++)
		if (recipe_steps(recipe)[i].operation >= STEP_FOLLOW)
			return true;
	return false;
}

static inline const struct recipe_field *recipe_fields(const struct recipe *recipe)
{
	return (const struct recipe_field *)(recipe_steps(recipe) + recipe->arguments.step_count +
	                                     recipe->result.step_count);
}

static inline const char *recipe_names(const struct recipe *recipe)
{
	return (const char *)(recipe_fields(recipe) + recipe->field_count);
}

static inline unsigned words_for(unsigned bytes)
{
	return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}
