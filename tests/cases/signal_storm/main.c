/* Timer signals arrive while the thread is mostly inside the hooks, and the
 * handler is instrumented too. The handler rearms the timer 2000 times. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
enum {
	TICKS = 2000,
	ROUNDS = 500000
};
static const struct itimerspec soon = {.it_value = {0, 20000}};
static volatile sig_atomic_t ticks;
static volatile long sink;
static timer_t timer;

NOINLINE static void count_tick(void)
{
	ticks++;
}

NOINLINE static void on_tick(int sig)
{
	(void)sig;
	count_tick();
	if (ticks < TICKS)
		timer_settime(timer, 0, &soon, NULL);
}

NOINLINE static void leaf(void)
{
	sink++;
}
NOINLINE static void step(void)
{
	leaf();
	sink++;
}

int main(void)
{
	struct sigaction action = {.sa_handler = on_tick};
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
	sigaction(SIGALRM, &action, NULL);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
		return 1;
	timer_settime(timer, 0, &soon, NULL);
	for (int i = 0; i < ROUNDS; i++)
		step();
	while (ticks < TICKS)
		nanosleep(&(struct timespec){0, 1000000}, NULL);
	printf("%ld %d\n", sink, (int)ticks);
	return 0;
}
