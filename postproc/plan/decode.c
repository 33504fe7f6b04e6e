/* Has Zydis decode every piece, and keeps of each instruction what patching must know. */
#include <Zydis/Decoder.h>
#include <string.h>

#include "plan/module_code.h"
#include "util/ranges.h"

enum {
	/* In an instruction's encoding. */
	ACCUMULATOR = 0,
	DATA_REGISTER = 2,
	STACK_POINTER = 4,
	/* Longer gaps between functions hold something else. */
	MAX_GAP_BYTES = 256,
};

static ZydisDecoder make_decoder(void)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
	return decoder;
}

static bool is_conditional_jump(const ZydisDecodedInstruction *decoded)
{
	return decoded->opcode >> 4 == (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 8 : 7);
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	bool is_relative = decoded->raw.imm[0].is_relative;
	bool is_near = is_relative || decoded->raw.modrm.reg % 2 == 0;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_INT3:
		return FILLER;
	case ZYDIS_MNEMONIC_ENDBR64:
		return LANDING_PAD;
	case ZYDIS_MNEMONIC_CALL:
		return is_relative ? CALL : INDIRECT_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return is_relative ? JUMP : is_near ? INDIRECT_JUMP : UNMOVABLE;
	case ZYDIS_MNEMONIC_RET:
		return decoded->opcode == 0xc3 ? RETURN : UNMOVABLE;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return TRAP;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_INT:
		return UNMOVABLE;
	default:
		return !is_relative ? PLAIN : is_conditional_jump(decoded) ? BRANCH : UNMOVABLE;
	}
}

static uint32_t within(const struct module_code *code, uint64_t address)
{
	return address < code->size ? address : 0;
}

static void read_memory_operand(const struct module_code *code, struct piece *piece,
                                const ZydisDecodedInstruction *decoded, struct instruction *out)
{
	const struct ZydisDecodedInstructionRaw_ *raw = &decoded->raw;
	bool has_index = raw->modrm.rm == 4;
	if (raw->modrm.mod == 0 && raw->modrm.rm == 5) {
		out->relative_at = raw->disp.offset;
		out->target = within(code, end_of(out) + raw->disp.value);
		out->flags |= decoded->mnemonic == ZYDIS_MNEMONIC_LEA ? TAKES_ADDRESS : 0;
		if (decoded->address_width != 64 || !out->target)
			out->kind = out->kind == PLAIN ? UNMOVABLE : out->kind;
	} else if (has_index && raw->sib.base == STACK_POINTER && !raw->rex.B) {
		out->flags |= GOES_BY_STACK;
		piece->uses_red_zone |=
		        raw->disp.value < 0 && decoded->mnemonic != ZYDIS_MNEMONIC_LEA;
	} else if (has_index && raw->modrm.mod == 0 && raw->sib.base == 5 && raw->sib.scale == 3 &&
	           code->is_fixed) {
		out->target = within(code, raw->disp.value - code->base);
		out->flags |= INDEXES_TABLE;
	}
}

static void read_registers(const ZydisDecodedInstruction *decoded, struct instruction *out)
{
	const struct ZydisDecodedInstructionRaw_ *raw = &decoded->raw;
	unsigned reg = raw->modrm.reg | raw->rex.R << 3, other = raw->modrm.rm | raw->rex.B << 3;
	bool has_two = raw->modrm.mod == 3;
	if (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return;
	if (out->kind == INDIRECT_JUMP && has_two) {
		out->flags |= GOES_BY_REGISTER;
		out->reg = other;
	} else if (raw->rex.W && has_two && (decoded->opcode == 0x01 || decoded->opcode == 0x03)) {
		out->flags |= ADDS_REGISTERS;
		out->reg = decoded->opcode == 0x01 ? other : reg;
	} else if ((decoded->opcode == 0x89 && has_two && other == STACK_POINTER) ||
	           (decoded->opcode == 0x8b && reg == STACK_POINTER)) {
		out->flags |= LOADS_STACK_POINTER;
	}
}

static bool holds_result(unsigned reg)
{
	return reg == ACCUMULATOR || reg == DATA_REGISTER;
}

/* Says so only of the moves and comparisons that commonly follow a call. */
static bool keeps_result(const ZydisDecodedInstruction *decoded)
{
	const struct ZydisDecodedInstructionRaw_ *raw = &decoded->raw;
	if (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return false;
	switch (decoded->opcode) {
	case 0x39: /* cmp */
	case 0x3b:
	case 0x85: /* test */
		return true;
	case 0x31: /* xor and mov, to the second operand. */
	case 0x89:
	case 0xc7:
		return raw->modrm.mod != 3 || !holds_result(raw->modrm.rm | raw->rex.B << 3);
	case 0x63: /* movsxd, mov and lea, to the first. */
	case 0x8b:
	case 0x8d:
		return !holds_result(raw->modrm.reg | raw->rex.R << 3);
	case 0xb8 ... 0xbf: /* mov of a number. */
		return !holds_result((decoded->opcode & 7) | raw->rex.B << 3);
	default:
		return false;
	}
}

static struct instruction describe(const struct module_code *code, struct piece *piece,
                                   const ZydisDecodedInstruction *decoded, uint32_t address)
{
	struct instruction out = {
	        .address = address, .length = decoded->length, .kind = kind_of(decoded)};
	const struct ZydisDecodedInstructionRawImm_ *number = &decoded->raw.imm[0];
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) {
		if (decoded->raw.modrm.mod != 3)
			read_memory_operand(code, piece, decoded, &out);
		read_registers(decoded, &out);
	}
	out.flags |= keeps_result(decoded) ? KEEPS_RESULT : 0;
	if (number->is_relative)
		out.target = within(code, end_of(&out) + number->value.s);
	else if (code->is_fixed && number->size >= 32 && within(code, number->value.u - code->base))
		code->flags[number->value.u - code->base] |= NAMED_BY_CODE | TARGET | PINNED;
	if (is_direct_branch(&out) && !out.target)
		out.kind = UNMOVABLE;
	return out;
}

static void note_targets(struct module_code *code, const struct instruction *instruction)
{
	uint8_t *target = &code->flags[instruction->target];
	if (instruction->kind == CALL || instruction->kind == INDIRECT_CALL)
		pin(code, end_of(instruction));
	if (instruction->kind == CALL)
		*target |= CALLED | TARGET | PINNED;
	else if (is_direct_branch(instruction))
		*target |= TARGET;
	else if (instruction->target)
		*target |= NAMED_BY_CODE | TARGET | PINNED;
}

static void decode_piece(struct module_code *code, const ZydisDecoder *decoder, struct piece *piece)
{
	size_t size;
	const uint8_t *bytes = bytes_at(code, piece->start, &size);
	ZydisDecodedInstruction decoded;
	piece->first = code->instructions.count;
	/* Room for the most that there can be. */
	struct instruction *next =
	        ARRAY_RESERVE(code->instructions, piece->first + piece->end - piece->start) +
	        piece->first;
	for (uint32_t at = piece->start; at < piece->end; at += decoded.length, piece->count++) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, NULL,
		                                              bytes + (at - piece->start),
		                                              piece->end - at, &decoded))) {
			fall_short(piece, SHORTFALL_UNDECODED);
			break;
		}
		*next = describe(code, piece, &decoded, at);
		note_targets(code, next++);
	}
	code->instructions.count += piece->count;
}

/* An embedded runtime is often larger than its program, and gets no detours. runtime/own_code.ld
 * marks it, and some small parts after it. */
static struct range find_runtime(const struct module_code *code)
{
	struct elf_symbols symbols = elf_file_symbols(&code->binary->file, SHT_SYMTAB);
	struct range found = {0};
	for (size_t i = 0; i < symbols.count && !(found.start && found.end); i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);
		if (symbol.type == STT_NOTYPE && strcmp(symbol.name, "own_code_start") == 0)
			found.start = symbol.address - code->base;
		else if (symbol.type == STT_NOTYPE && strcmp(symbol.name, "own_code_end") == 0)
			found.end = symbol.address - code->base;
	}
	return found.start ? found : (struct range){0};
}

void decode_pieces(struct module_code *code)
{
	ZydisDecoder decoder = make_decoder();
	struct range runtime = find_runtime(code);
	FOR_EACH_PIECE(piece, code)
		if (piece->start >= runtime.start && piece->end <= runtime.end) {
			piece->first = code->instructions.count;
			fall_short(piece, SHORTFALL_UNDECODED);
		} else {
			decode_piece(code, &decoder, piece);
		}
}

/* Up to the first byte to which something leads. Returns whether that is all of them. */
static bool mark_spare(struct module_code *code, uint32_t start, uint32_t end)
{
	for (; start < end && !(code->flags[start] & TARGET); start++)
		code->flags[start] |= SPARE;
	return start == end;
}

static void mark_gap(struct module_code *code, const ZydisDecoder *decoder, uint32_t start,
                     uint32_t end)
{
	size_t size;
	const uint8_t *bytes = bytes_at(code, start, &size);
	ZydisDecodedInstruction decoded;
	size = size < end - start ? size : end - start;
	size_t at = 0;
	while (at < size && at < MAX_GAP_BYTES &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, bytes + at, size - at,
	                                                  &decoded)) &&
	       kind_of(&decoded) == FILLER)
		at += decoded.length;
	/* Fillers before code without a name may be its own. */
	if (at == size)
		mark_spare(code, start, start + at);
}

void decode_find_spare_bytes(struct module_code *code)
{
	ZydisDecoder decoder = make_decoder();
	FOR_EACH_PIECE(piece, code) {
		if (piece->function == NO_PIECE ||
		    code->pieces.items[piece->function].shortfall >= SHORTFALL_FIRST_UNCOUNTED)
			continue;
		bool is_dead = false;
		FOR_EACH_INSTRUCTION(each, code, piece)
			is_dead = each->kind == FILLER
			                  ? is_dead && mark_spare(code, each->address, end_of(each))
			                  : !falls_through(each);
		bool is_last = piece + 1 == code->pieces.items + code->pieces.count;
		if (is_dead)
			mark_gap(code, &decoder, piece->end, is_last ? code->size : piece[1].start);
	}
}
