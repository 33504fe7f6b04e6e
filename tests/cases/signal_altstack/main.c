/* Signal handlers run on the normal stack and on two alternate stacks: one at
 * a lower address than the interrupted frames and one at a higher address. */
#include <signal.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static char low_stack[1 << 17];

NOINLINE static void note(void)
{
	sink++;
}
NOINLINE static void after(void)
{
	sink++;
}
NOINLINE static void on_signal(int sig)
{
	(void)sig;
	note();
	sink++;
}

NOINLINE static void interrupted(void)
{
	raise(SIGUSR1);
	after();
	sink++;
}

NOINLINE static void burst(char *stack, size_t size)
{
	stack_t alt = {.ss_sp = stack, .ss_size = size, .ss_flags = stack ? 0 : SS_DISABLE};
	sigaltstack(&alt, NULL);
	for (int i = 0; i < 10; i++)
		interrupted();
	sink++;
}

int main(void)
{
	char high_stack[1 << 17];
	struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
	sigaction(SIGUSR1, &action, NULL);
	burst(low_stack, sizeof low_stack);
	burst(high_stack, sizeof high_stack);
	burst(NULL, 0);
	printf("%ld\n", sink);
	return 0;
}
