#include "system/jump_buffer.h"

#include <stddef.h>

#include "system/compiler.h"

enum {
	TRIALS = 4,
	SLOTS = sizeof(__jmp_buf) / (sizeof(uintptr_t)),
	WORD_BITS = 64,
};

struct trial {
	jmp_buf buffer;
	uintptr_t stack;
};

static NEVER_INLINE void note_stack(struct trial *trial)
{
	trial->stack = (uintptr_t)__builtin_dwarf_cfa();
}

/* The room moves the stack pointer and leaves the frame pointer, which is saved too, alone. */
static NEVER_INLINE void run_trial(struct trial *trial, jump_saver *save, size_t room)
{
	void *volatile held = __builtin_alloca(room);
	for (unsigned slot = 0; slot < SLOTS; slot++)
		((volatile uintptr_t *)trial->buffer)[slot] = 0;
	save(trial->buffer);
	note_stack(trial);
	(void)held;
}

uintptr_t jump_format_stack(const struct jump_format *format, const struct __jmp_buf_tag *buffer)
{
	uintptr_t word = ((const volatile uintptr_t *)buffer)[format->slot];
	return (word >> format->rotation | word << (-format->rotation % WORD_BITS)) ^ format->key;
}

static bool explains(const struct jump_format *format, const struct trial *trials)
{
	for (int i = 0; i < TRIALS; i++)
		if (jump_format_stack(format, trials[i].buffer) != trials[i].stack)
			return false;
	return true;
}

bool jump_format_learn(struct jump_format *format, jump_saver *save)
{
	struct trial trials[TRIALS];
	for (int i = 0; i < TRIALS; i++)
		run_trial(&trials[i], save, 16 + 48 * i * i);
	bool found = false;
	for (unsigned i = 0; i < SLOTS * WORD_BITS; i++) {
		struct jump_format guess = {i / WORD_BITS, i % WORD_BITS, 0};
		guess.key = jump_format_stack(&guess, trials[0].buffer) ^ trials[0].stack;
		/* Another register may hold a plain copy of the stack pointer, or nearly. */
		if (explains(&guess, trials) && (!found || guess.key > format->key)) {
			*format = guess;
			found = true;
		}
	}
	return found;
}
