/* Time passes just before and just after a longjmp with no hook in between.
 * The abandoned frames own the first part, the landing frame the second. */
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static jmp_buf recover;

NOINLINE static void thrower(void)
{
	usleep(50000);
	if (++sink)
		longjmp(recover, 1);
}

NOINLINE static void middle(void)
{
	thrower();
	sink++;
}

NOINLINE static void guarded(void)
{
	if (setjmp(recover) == 0)
		middle();
	usleep(600000);
	sink++;
}

int main(void)
{
	guarded();
	printf("%ld\n", sink);
	return 0;
}
