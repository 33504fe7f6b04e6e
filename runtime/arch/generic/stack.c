/* Calls a function on another stack, through ucontext. */
#include "cpu.h"

/* Kept at the top of the new stack, since the old one may be small. */
struct excursion {
	ucontext_t there, back;
	void (*work)(void *);
	void *argument;
	volatile bool done;
};

/* makecontext passes only ints. */
static void arrive(unsigned high, unsigned low)
{
	struct excursion *excursion = (struct excursion *)((uintptr_t)high << 32 | low);
	excursion->work(excursion->argument);
	excursion->done = true;
}

static __attribute__((noinline)) void depart(struct excursion *excursion)
{
	/* makecontext looks only at the stack's top. */
	enum {
		NOMINAL_BYTES = 64 << 10
	};
	getcontext(&excursion->there);
	excursion->there.uc_stack =
	        (stack_t){.ss_sp = (char *)excursion - NOMINAL_BYTES, .ss_size = NOMINAL_BYTES};
	excursion->there.uc_link = &excursion->back;
	makecontext(&excursion->there, (void (*)(void))arrive, 2,
	            (unsigned)((uintptr_t)excursion >> 32), (unsigned)(uintptr_t)excursion);
	/* The runtime's own setcontext does nothing when the runtime calls it. */
	setcontext(&excursion->there);
}

void cpu_call_on_stack(void (*work)(void *), void *argument, char *stack_top)
{
	struct excursion *volatile excursion = (struct excursion *)stack_top - 1;
	excursion->work = work;
	excursion->argument = argument;
	excursion->done = false;
	getcontext(&excursion->back);
	if (!excursion->done)
		depart(excursion);
}
