/* A timer's handler leaves by siglongjmp, mostly out of the middle of a probe, which never
 * resumes. Recording must go on, exactly, after each jump. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))
enum {
	JUMPS = 300
};
static sigjmp_buf landing;
static volatile long spins, settled;

NOINLINE static void on_timer(int sig)
{
	siglongjmp(landing, sig);
}
NOINLINE static void leaf(void)
{
	spins++;
}
NOINLINE static void step(void)
{
	leaf();
	spins++;
}
NOINLINE static void settle(void)
{
	settled++;
}

NOINLINE static void busy(int round)
{
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20 + round}}, NULL);
	while (spins >= 0)
		step();
}

NOINLINE static void after(void)
{
	for (int i = 0; i < 100; i++)
		settle();
}

NOINLINE static void guarded(int round)
{
	if (!sigsetjmp(landing, 1))
		busy(round);
	after();
	settled++;
}

int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
	for (int round = 0; round < JUMPS; round++)
		guarded(round);
	printf("%ld\n", settled);
	return 0;
}
