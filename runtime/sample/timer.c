#include "sample/timer.h"

#include <signal.h>

#include "sample/take.h"
#include "system/kernel.h"
#include "thread/gaps.h"
#include "thread/shelter.h"
#include "thread/thread.h"

enum {
	/* glibc keeps this one for cancelling threads. It lets no program catch it, block it or
	 * wait for it, and so a program can neither see the timer nor stop it. */
	TIMER_SIGNAL = __SIGRTMIN,
	/* The kernel looks at CPU timers only at its tick. With a shorter period every tick gives a
	 * sample, also in a thread that lives for less. */
	USUAL_PERIOD_NS = 100000,
	CHECK_EVERY_NS = 20000000,
	/* More than a stopped thread takes to get back into its call, which a sample would fail. */
	WAKING_NS = 1000000,
};

typedef void signal_handler(int, siginfo_t *, void *);

struct sample_timer {
	int id;
	_Atomic int exists; /* Some processors swap nothing smaller. */
	uint32_t epoch;     /* A forked child has none of its parent's timers. */
	uint64_t next_check;
	bool has_fired;
};

static signal_handler *_Atomic glibc_handler;

bool timer_attach(struct recorder *recorder)
{
	return (recorder->timer = lasting_memory(sizeof(*recorder->timer))) != NULL;
}

static uint64_t period_ns(void)
{
	uint32_t hertz = run.launch.page->sample_hertz;
	return hertz ? NS_PER_SECOND / hertz : USUAL_PERIOD_NS;
}

/* glibc's own timers use the signal too. */
static bool is_sample(const siginfo_t *info)
{
	return info->si_code == SI_TIMER && info->si_value.sival_ptr == (void *)&glibc_handler;
}

/* The CPU time since the last sample. Before the first, that would favour what a short thread does
 * last, so the first weighs at least the kernel's tick. */
static uint64_t weight_ns(const siginfo_t *info)
{
	uint64_t elapsed_ns = period_ns() * (1 + (uint64_t)info->si_overrun);
	struct timespec tick = {0};
	if (self.recorder && !self.recorder->timer->has_fired) {
		self.recorder->timer->has_fired = true;
		kernel_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
	}
	return elapsed_ns > (uint64_t)tick.tv_nsec ? elapsed_ns : (uint64_t)tick.tv_nsec;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (is_sample(info))
		sample_take(context, weight_ns(info));
	else if (glibc_handler)
		glibc_handler(number, info, context);
}

static void note_other_handler(const struct kernel_sigaction *action)
{
	if (action->flags & SA_SIGINFO && action->handler != on_signal &&
	    (uintptr_t)action->handler > (uintptr_t)SIG_IGN)
		glibc_handler = action->handler;
}

/* glibc installs its own at the first pthread_cancel(), and that one ignores timers. */
static bool install_handler(void)
{
	struct kernel_sigaction found, own = cpu_signal_action(on_signal, SA_SIGINFO | SA_RESTART);
	if (kernel_call(SYS_rt_sigaction, TIMER_SIGNAL, NULL, &found, sizeof(own.mask)) != 0)
		return false;
	if (found.handler == on_signal)
		return true;
	note_other_handler(&found);
	if (kernel_call(SYS_rt_sigaction, TIMER_SIGNAL, &own, &found, sizeof(own.mask)) != 0)
		return false;
	note_other_handler(&found);
	return true;
}

static bool is_running(const struct sample_timer *timer)
{
	return timer->exists && timer->epoch == own_image.epoch;
}

/* The swap keeps two threads from deleting it twice: the program may get its id next. */
static void delete_timer(struct sample_timer *timer)
{
	if (is_running(timer) && atomic_exchange(&timer->exists, false))
		kernel_call(SYS_timer_delete, timer->id);
	timer->exists = false;
}

void timer_stop(void)
{
	delete_timer(self.recorder->timer);
}

/* A signal that waits for this thread would make its blocked call fail. */
static void drop_waiting_sample(void)
{
	siginfo_t info = {0};
	uint64_t own = 1ULL << (TIMER_SIGNAL - 1);
	if (kernel_call(SYS_rt_sigtimedwait, &own, &info, &(struct timespec){0}, sizeof(own)) > 0 &&
	    !is_sample(&info))
		kernel_call(SYS_rt_tgsigqueueinfo, own_image.pid, kernel_call(SYS_gettid),
		            TIMER_SIGNAL, &info);
}

void timers_delete_all(void)
{
	if (own_image.pid != kernel_call(SYS_getpid))
		return;
	for (const struct recorder *each = recorders_first(); each; each = each->next)
		delete_timer(each->timer);
	drop_waiting_sample();
}

static void start_for(const struct recorder *recorder, uint32_t tid, uint64_t delay_ns)
{
	struct sample_timer *timer = recorder->timer;
	delete_timer(timer);
	if (!CPU_CAN_WALK || run.launch.page->sampler != SAMPLER_TIMER || !install_handler())
		return;
	struct sigevent event = {.sigev_value.sival_ptr = (void *)&glibc_handler,
	                         .sigev_signo = TIMER_SIGNAL,
	                         .sigev_notify = SIGEV_THREAD_ID,
	                         ._sigev_un._tid = (pid_t)tid};
	struct timespec period = {period_ns() / NS_PER_SECOND, period_ns() % NS_PER_SECOND};
	/* Anywhere in the first period, or short threads would never have a sample. The usual one
	 * is to catch every tick, also the first. */
	uint64_t first =
	        delay_ns + 1 +
	        (run.launch.page->sample_hertz ? run_ticks() * 0x9e3779b1 % period_ns() : 0);
	struct itimerspec times = {period, {first / NS_PER_SECOND, first % NS_PER_SECOND}};
	timer->epoch = own_image.epoch;
	timer->has_fired = false;
	timer->exists =
	        kernel_call(SYS_timer_create, thread_cpu_clock(tid), &event, &timer->id) == 0;
	if (timer->exists)
		kernel_call(SYS_timer_settime, timer->id, 0, &times, NULL);
}

void timer_start(void)
{
	start_for(self.recorder, kernel_call(SYS_gettid), 0);
}

void timers_start_all(void)
{
	for (const struct recorder *each = recorders_first(); each; each = each->next)
		if (!each->ended && each->epoch == own_image.epoch)
			start_for(each, each->thread.tid, WAKING_NS);
}

static void start_late(void *unused)
{
	(void)unused;
	timer_start();
}

void timer_check(void)
{
	struct sample_timer *timer = self.recorder->timer;
	if (run.launch.page->sampler != SAMPLER_TIMER || self.recorder->ended || run.is_adopting)
		return;
	uint64_t now = run_ticks();
	if (now < timer->next_check)
		return;
	timer->next_check = now + ns_to_ticks(CHECK_EVERY_NS);
	if (is_running(timer))
		install_handler();
	else if (CPU_CAN_WALK && !self.recorder->vfork.active)
		sheltered(start_late, NULL);
}
