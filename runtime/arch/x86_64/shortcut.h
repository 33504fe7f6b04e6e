/* The machine code of a shortcut: see lean/patching.h. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	SHORTCUT_BYTES = 64,
	SHORTCUT_REACH = 1 << 30
};

typedef int32_t unaligned_int32 __attribute__((aligned(1), may_alias));

/* Whether a call is `call function`, with a target that one store can change for every core at
 * once, and the function does nothing before it calls __fentry__. */
static inline bool shortcut_fits(const void *return_address, const void *function,
                                 const void *probe)
{
	const uint8_t *call = (const uint8_t *)return_address - 5, *start = function;
	uintptr_t target_offset = (uintptr_t)(call + 1) % 64;
	if (*(const unaligned_int32 *)start == (int32_t)0xfa1e0ff3) /* endbr64 */
		start += 4;
	ptrdiff_t length = (const uint8_t *)probe - start;
	bool starts_with_probe = (length == 5 && start[0] == 0xe8) ||
	                         (length == 6 && (start[0] == 0x67 || start[0] == 0xff));
	return starts_with_probe && call[0] == 0xe8 && target_offset <= 60 &&
	       call + 5 + *(const unaligned_int32 *)(call + 1) == (const uint8_t *)function;
}

static inline char *shortcut_put(char *code, const char *opcode, int32_t operand)
{
	while (*opcode)
		*code++ = *opcode++;
	*(unaligned_int32 *)code = operand;
	return code + sizeof(operand);
}

static inline char *shortcut_put_relative(char *code, const char *opcode, const void *target)
{
	code = shortcut_put(code, opcode, 0);
	((unaligned_int32 *)code)[-1] = (const char *)target - code;
	return code;
}

/* `table_offset` leads from the thread pointer to the address of the thread's counters.
 * rehearsal.S has the same instructions. */
static inline void shortcut_write(char *code, const void *mask, int32_t table_offset,
                                  int32_t counter_offset, const void *function, const void *probe)
{
	code = shortcut_put_relative(code, "\x4c\x8b\x1d", mask);        /* mov mask, %r11 */
	code = shortcut_put(code, "\x64\x4c\x23\x1c\x25", table_offset); /* and %fs:table, %r11 */
	code = shortcut_put_relative(code, "\x0f\x84", function);        /* jz function */
	code = shortcut_put(code, "\x41\x80\xbb", counter_offset); /* cmpb $0, counter(%r11) */
	*code++ = 0;
	code = shortcut_put_relative(code, "\x0f\x84", function);  /* je function */
	code = shortcut_put(code, "\x49\xff\x83", counter_offset); /* incq counter(%r11) */
	shortcut_put_relative(code, "\xe9", probe);                /* jmp probe */
}

static inline void shortcut_attach(const void *return_address, const char *code)
{
	((volatile unaligned_int32 *)return_address)[-1] = code - (const char *)return_address;
}
