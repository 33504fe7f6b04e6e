/* setcontext as a long jump within one stack, and as the way out of a fiber that never returns. */
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
static ucontext_t landing, fiber;
static char stack[1 << 17];
static volatile int jumped;
static volatile long sink;

NOINLINE static void after(void)
{
	sink++;
}
NOINLINE static void jump(void)
{
	jumped = 1;
	setcontext(&landing);
	sink++;
}
NOINLINE static void middle(void)
{
	jump();
	sink++;
}
NOINLINE static void task(void)
{
	middle();
	sink++;
}

NOINLINE static void same_stack(void)
{
	jumped = 0;
	getcontext(&landing);
	if (!jumped)
		middle();
	after();
	sink++;
}

NOINLINE static void other_stack(void)
{
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	fiber.uc_link = NULL;
	makecontext(&fiber, task, 0);
	swapcontext(&landing, &fiber);
	after();
	sink++;
}

int main(void)
{
	for (int i = 0; i < 50; i++) {
		same_stack();
		other_stack();
	}
	printf("%ld\n", sink);
	return 0;
}
