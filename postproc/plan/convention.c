/* Where the System V convention for x86-64 puts arguments and results. */
#include <sys/param.h>

#include "plan/signatures.h"

enum {
	WORD_BYTES = 8,
	MAX_WORDS = 2,
	VECTOR_ARGUMENTS = 8,
	MAX_NESTING = 32,
};

/* Of a word of a value. Where two meet, the later one stands. */
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR,
	/* Bytes that no member explains. gcc takes an unnamed bit-field for an integer. */
	CLASS_HOLE,
	CLASS_INTEGER,
	CLASS_X87,
	CLASS_DISPUTED, /* Compilers disagree on an array of no length. */
	CLASS_MEMORY,
	CLASS_UNKNOWN,
};

static void merge(enum word_class *classes, uint64_t offset, uint64_t size, enum word_class class)
{
	for (uint64_t word = offset / WORD_BYTES;
	     word < MAX_WORDS && word * WORD_BYTES < offset + size; word++)
		classes[word] = MAX(classes[word], class);
}

static void merge_hole(enum word_class *classes, uint64_t offset, uint64_t start, uint64_t end)
{
	if (start < end)
		merge(classes, offset + start, end - start, CLASS_HOLE);
}

static void classify(const struct value_type *type, uint64_t offset, enum word_class *classes,
                     unsigned depth);

static void classify_members(const struct value_type *type, uint64_t offset,
                             enum word_class *classes, unsigned depth)
{
	/* An empty class has a byte. */
	uint64_t end = !type->members.count;
	for (size_t i = 0; i < type->members.count; i++) {
		const struct type_member *each = &type->members.items[i];
		uint64_t at = each->number / 8;
		merge_hole(classes, offset, roundup(end, each->alignment), at);
		if (each->bit_count)
			merge(classes, offset + at, 1, CLASS_INTEGER);
		else
			classify(each->type, offset + at, classes, depth + 1);
		uint64_t bits = each->bit_count ?: 8 * each->type->size;
		end = MAX(end, howmany(each->number + bits, 8));
	}
	merge_hole(classes, offset, roundup(end, type->alignment), type->size);
}

static bool has_members(const struct value_type *type)
{
	return type->shape == SHAPE_STRUCT || type->shape == SHAPE_UNION;
}

static void classify(const struct value_type *type, uint64_t offset, enum word_class *classes,
                     unsigned depth)
{
	if (type->shape == SHAPE_INCOMPLETE || depth == MAX_NESTING) {
		classes[0] = CLASS_UNKNOWN;
	} else if (has_members(type)) {
		classify_members(type, offset, classes, depth);
	} else if (type->shape == SHAPE_ARRAY && !type->size) {
		classes[0] = MAX(classes[0], CLASS_DISPUTED);
	} else if (type->shape == SHAPE_ARRAY) {
		for (uint64_t at = 0;
		     type->target->size && at < MIN(type->size, MAX_WORDS * WORD_BYTES);
		     at += type->target->size)
			classify(type->target, offset + at, classes, depth + 1);
	} else if (offset % type->alignment) {
		classes[0] = MAX(classes[0], CLASS_MEMORY);
	} else if (type->shape == SHAPE_VECTOR) {
		/* One register holds it all, and whether a larger one is used depends on the flags.
		 */
		merge(classes, offset, 1,
		      type->size > MAX_WORDS * WORD_BYTES ? CLASS_UNKNOWN : CLASS_VECTOR);
	} else {
		merge(classes, offset, type->size,
		      type->shape == SHAPE_FLOAT ? CLASS_VECTOR
		      : type->shape == SHAPE_X87 ? CLASS_X87
		                                 : CLASS_INTEGER);
	}
}

/* Returns the gravest. */
static enum word_class classes_of(const struct value_type *type, enum word_class *classes)
{
	classes[0] = classes[1] = CLASS_NONE;
	if (type->goes_by_address)
		return classes[0] = CLASS_INTEGER;
	classify(type, 0, classes, 0);
	enum word_class gravest = MAX(classes[0], classes[1]);
	if (type->size > MAX_WORDS * WORD_BYTES || gravest >= CLASS_MEMORY)
		return MAX(gravest, CLASS_MEMORY);
	return gravest == CLASS_DISPUTED || classes[0] == CLASS_HOLE || classes[1] == CLASS_HOLE
	               ? CLASS_UNKNOWN
	               : gravest;
}

/* Compilers disagree on an __int128 that does not fit, and nothing says that a class is packed. */
static bool is_slot_in_doubt(const struct value_type *type, uint64_t stack)
{
	if (has_members(type) && !type->goes_by_address)
		return roundup(stack, MAX(type->alignment, WORD_BYTES)) !=
		       roundup(stack, MAX(type->stated_alignment, WORD_BYTES));
	return type->size > WORD_BYTES &&
	       (type->shape == SHAPE_SIGNED || type->shape == SHAPE_UNSIGNED);
}

struct registers {
	const uint8_t *integers;
	unsigned integer_count, integers_used, vectors_used;
};

/* A value goes into registers whole, or not at all. */
static bool take_registers(struct registers *free, const enum word_class *classes,
                           struct value_place *place)
{
	struct registers after = *free;
	for (unsigned i = 0; i < MAX_WORDS; i++) {
		if ((classes[i] == CLASS_INTEGER && after.integers_used == after.integer_count) ||
		    (classes[i] == CLASS_VECTOR && after.vectors_used == VECTOR_ARGUMENTS))
			return false;
		place->registers[i] =
		        classes[i] == CLASS_INTEGER  ? after.integers[after.integers_used++]
		        : classes[i] == CLASS_VECTOR ? REGISTER_XMM0 + after.vectors_used++
		                                     : RECIPE_NO_WORD;
	}
	*free = after;
	place->kind = IN_REGISTERS;
	return true;
}

/* Returns false if it is unknown whether the caller passes room for it. */
static bool place_result(struct parameter *result, struct registers *for_arguments)
{
	enum word_class classes[MAX_WORDS], class = classes_of(result->type, classes);
	if (class == CLASS_MEMORY || result->type->goes_by_address) {
		result->place =
		        (struct value_place){IN_REGISTERS, true, {REGISTER_RAX, RECIPE_NO_WORD}, 0};
		for_arguments->integers_used++;
	} else if (class < CLASS_X87) {
		take_registers(&(struct registers){.integers = (const uint8_t[]){REGISTER_RAX,
		                                                                 REGISTER_RDX},
		                                   .integer_count = 2},
		               classes, &result->place);
	}
	return class != CLASS_UNKNOWN;
}

void signature_follow_convention(struct signature *signature)
{
	static const uint8_t integers[] = {REGISTER_RDI, REGISTER_RSI, REGISTER_RDX,
	                                   REGISTER_RCX, REGISTER_R8,  REGISTER_R9};
	struct registers free = {.integers = integers, .integer_count = COUNT_OF(integers)};
	uint64_t stack = 0;
	if (signature->result.type && !place_result(&signature->result, &free))
		return;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		struct parameter *parameter = &signature->parameters.items[i];
		const struct value_type *type = parameter->type;
		enum word_class classes[MAX_WORDS], class = classes_of(type, classes);
		struct value_place place = {.holds_address = type->goes_by_address};
		if (class == CLASS_UNKNOWN)
			return;
		if (class >= CLASS_X87 || !take_registers(&free, classes, &place)) {
			if (is_slot_in_doubt(type, stack))
				return;
			stack = roundup(stack, place.holds_address
			                               ? WORD_BYTES
			                               : MAX(type->alignment, WORD_BYTES));
			place.kind = ON_STACK;
			place.number = (int64_t)stack;
			stack += place.holds_address ? WORD_BYTES : type->size;
		}
		parameter->place = place;
	}
}
