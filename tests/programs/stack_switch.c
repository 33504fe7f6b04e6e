/* Two stacks take turns through a switch in assembly, of which the runtime is told nothing. */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
enum {
	STACK_WORDS = 1 << 14,
	SAVED_REGISTERS = 6
};
static _Alignas(16) void *stack[STACK_WORDS];
static void *main_top, *fiber_top;
static volatile long sink;

void switch_stack(void **save, void *load);
__asm__(".text\n"
        "switch_stack:\n"
        "	push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "	mov %rsp, (%rdi)\n"
        "	mov %rsi, %rsp\n"
        "	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "	ret\n");

NOINLINE static void produce(void)
{
	sink++;
}
NOINLINE static void consume(void)
{
	sink++;
}
NOINLINE static void yield(void)
{
	switch_stack(&fiber_top, main_top);
	sink++;
}
NOINLINE static void resume(void)
{
	switch_stack(&main_top, fiber_top);
	sink++;
}

NOINLINE static void producer(void)
{
	while (sink >= 0) {
		produce();
		yield();
	}
}

int main(void)
{
	stack[STACK_WORDS - 2] = (void *)producer;
	fiber_top = &stack[STACK_WORDS - 2 - SAVED_REGISTERS];
	for (int i = 0; i < 100; i++) {
		resume();
		consume();
	}
	printf("%ld\n", sink);
	return 0;
}
