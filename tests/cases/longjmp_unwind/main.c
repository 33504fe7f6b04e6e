/* longjmp skips the exit hooks of the frames it abandons. The next callee has
 * a larger frame than all of them, so its stack pointer alone looks nested. */
#include <setjmp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static jmp_buf recover;

NOINLINE static void thrower(int fail)
{
	sink++;
	if (fail)
		longjmp(recover, 1);
}

NOINLINE static void middle(int fail)
{
	thrower(fail);
	sink++;
}
NOINLINE static void after(void)
{
	sink++;
}

NOINLINE static void after_big(void)
{
	volatile char scratch[4096];
	scratch[sink & 4095] = 1;
	sink += scratch[sink & 4095];
}

NOINLINE static void guarded(int mode)
{
	if (setjmp(recover) == 0)
		middle(mode);
	else if (mode == 1)
		after();
	else if (mode == 2)
		after_big();
	sink++;
}

int main(void)
{
	for (int i = 0; i < 400; i++)
		guarded(i % 4);
	printf("%ld\n", sink);
	return 0;
}
