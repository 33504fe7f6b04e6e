#include "attach/stopping.h"

#include <errno.h>
#include <linux/rseq.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "system/clock.h"
#include "system/files.h"
#include "util/cleanup.h"

/* What the kernel leaves in a system call that it may yet restart. */
enum {
	RESTART_IF_ALLOWED = 512,
	RESTART_UNLESS_HANDLED = 514,
	RESTART_BY_BLOCK = 516,
};

enum {
	GET_RSEQ_CONFIGURATION = 0x420f, /* From Linux 5.13. */
	/* How long the others are kept waiting for the last thread, at first. */
	FIRST_PATIENCE_NS = 25000000,
	/* And how much longer for a thread that has children: see is_parent(). */
	PARENT_GRACE_NS = 250000000,
	LOOK_EVERY_NS = 2000000,
};

#define LAST_PATIENCE_NS (5 * NS_PER_SECOND)

static bool has_ended(pid_t tid)
{
	CLEANUP(free_cleanup) char *state = status_text(tid, "State");
	return !*state || *state == 'Z' || *state == 'X';
}

/* The kernel does not discard an ignored SIGCHLD if the child's parent is being traced. It wakes
 * another thread for it, whose epoll_wait() then fails. So a parent is stopped only with all the
 * others: after them, and let go before them. */
static bool is_parent(pid_t tid)
{
	CLEANUP(free_cleanup) char *path = xasprintf("/proc/%d/task/%d/children", tid, tid);
	char children[2];
	return file_read_start(path, children, sizeof(children)) > 0;
}

static void put_parents_last(tid_list tids)
{
	for (size_t i = tids.count; i--;)
		if (is_parent(tids.items[i])) {
			pid_t parent = tids.items[i];
			tids.items[i] = tids.items[--tids.count];
			tids.items[tids.count] = parent;
		}
}

/* The signal of the runtime's sampling timer. It would make a blocked call fail. */
static bool is_sample(const siginfo_t *info)
{
	return info->si_signo == __SIGRTMIN && info->si_code == SI_TIMER;
}

static bool stands_at_sample(pid_t tid)
{
	siginfo_t info;
	return ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && is_sample(&info);
}

static bool has_sample_next(pid_t tid)
{
	siginfo_t info;
	uint64_t blocked;
	return ptrace(PTRACE_PEEKSIGINFO, tid, &(struct __ptrace_peeksiginfo_args){.nr = 1},
	              &info) == 1 &&
	       is_sample(&info) && ptrace(PTRACE_GETSIGMASK, tid, sizeof(blocked), &blocked) == 0 &&
	       !(blocked >> (__SIGRTMIN - 1) & 1);
}

/* WNOWAIT leaves a signal with its thread, which so gets it even if we die. */
enum thread_event thread_wait(pid_t tid, uint64_t deadline_ns, int *signal)
{
	sigset_t news;
	sigemptyset(&news);
	sigaddset(&news, SIGCHLD);
	siginfo_t info = {0};
	while (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
	       !info.si_pid) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return THREAD_TIMED_OUT;
		/* The end of a first thread is told only with that of the last. */
		if (sigtimedwait(&news, NULL, &(struct timespec){.tv_nsec = LOOK_EVERY_NS}) < 0 &&
		    has_ended(tid) && waitpid(tid, NULL, WNOHANG | __WALL) >= 0)
			return THREAD_GONE;
	}
	if (info.si_code != CLD_TRAPPED) {
		waitpid(tid, NULL, WNOHANG | __WALL);
		return THREAD_GONE;
	}
	*signal = info.si_status == __SIGRTMIN && stands_at_sample(tid) ? 0 : info.si_status;
	return *signal >> 8 == PTRACE_EVENT_STOP ? THREAD_INTERRUPTED : THREAD_AT_SIGNAL;
}

enum thread_event thread_await_interruption(pid_t tid, uint64_t deadline_ns)
{
	for (;;) {
		int signal = 0;
		enum thread_event event = thread_wait(tid, deadline_ns, &signal);
		if (event != THREAD_AT_SIGNAL)
			return event;
		/* Any other stop uses the interruption up. */
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		ptrace(PTRACE_CONT, tid, NULL, (long)signal);
	}
}

bool thread_set_registers(const struct stopped_thread *thread)
{
	return ptrace(PTRACE_SETREGS, thread->tid, NULL, &thread->registers) == 0;
}

static long call_error(const struct user_regs_struct *registers)
{
	return (long)registers->orig_rax < 0 ? 0 : -(long)registers->rax;
}

bool thread_is_blocked(const struct stopped_thread *thread)
{
	long error = call_error(&thread->registers);
	return error >= RESTART_IF_ALLOWED && error <= RESTART_BY_BLOCK;
}

struct user_regs_struct thread_restart_registers(const struct stopped_thread *thread)
{
	enum {
		SYSCALL_BYTES = 2
	};
	struct user_regs_struct registers = thread->registers;
	if (thread_is_blocked(thread)) {
		registers.rax = call_error(&registers) == RESTART_BY_BLOCK ? SYS_restart_syscall
		                                                           : registers.orig_rax;
		registers.rip -= SYSCALL_BYTES;
	}
	return registers;
}

/* The kernel abandons a restartable sequence only on its way back to it, which we may divert. */
static uint64_t outside_sequence(const struct target *target, const struct stopped_thread *thread)
{
	uint64_t configuration[3] = {0}, current = 0, instruction = thread->registers.rip;
	struct rseq_cs sequence;
	return syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, thread->tid, sizeof(configuration),
	               configuration) > 0 &&
	                       configuration[0] &&
	                       target_read(target,
	                                   configuration[0] + offsetof(struct rseq, rseq_cs),
	                                   &current, sizeof(current)) &&
	                       current &&
	                       target_read(target, current, &sequence, sizeof(sequence)) &&
	                       instruction - sequence.start_ip < sequence.post_commit_offset
	               ? sequence.abort_ip
	               : instruction;
}

/* Some calls, such as epoll_wait(), fail at any stop. Only a handler should make them. */
static void restart_failed_call(struct stopped_thread *thread)
{
	if (call_error(&thread->registers) == EINTR && thread->registers.orig_rax != SYS_close) {
		thread->registers.rax = -RESTART_UNLESS_HANDLED;
		thread_set_registers(thread);
	}
}

/* Makes up for what the stop has done, and lists the thread. */
static void take_in(const struct target *target, pid_t tid, struct stopped_threads *threads)
{
	struct stopped_thread thread = {.tid = tid};
	struct user_regs_struct *registers = &thread.registers;
	/* The kernel's workers for io_uring never run the program's code. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, registers) != 0 || !registers->rip) {
		ptrace(PTRACE_DETACH, tid, NULL, NULL);
		return;
	}
	restart_failed_call(&thread);
	uint64_t instruction = registers->rip;
	if (!thread_is_blocked(&thread) &&
	    (registers->rip = outside_sequence(target, &thread)) != instruction)
		thread_set_registers(&thread);
	*ARRAY_PUSH(threads->list) = thread;
}

static bool seize(pid_t tid)
{
	return ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0 &&
	       ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

/* A thread can be let go only once it has stopped, so those that are late are waited for, with all
 * the others running again. */
static bool stop_these(const struct target *target, tid_list tids, uint64_t patience_ns,
                       struct stopped_threads *threads)
{
	int failure = 0;
	size_t waiting = 0;
	for (size_t i = 0; i < tids.count && !failure; i++) {
		if (seize(tids.items[i]))
			tids.items[waiting++] = tids.items[i];
		else if ((failure = errno) == ESRCH || has_ended(tids.items[i]))
			failure = 0;
	}
	for (int round = 0; round < 2 && waiting; round++) {
		uint64_t deadline =
		        clock_ns(CLOCK_MONOTONIC) + (round ? LAST_PATIENCE_NS : patience_ns);
		size_t late = 0;
		for (size_t i = 0; i < waiting; i++) {
			enum thread_event event =
			        thread_await_interruption(tids.items[i], deadline);
			if (event == THREAD_TIMED_OUT && !round && is_parent(tids.items[i]))
				event = thread_await_interruption(tids.items[i],
				                                  deadline + PARENT_GRACE_NS);
			if (event == THREAD_INTERRUPTED)
				take_in(target, tids.items[i], threads);
			else if (event == THREAD_TIMED_OUT)
				tids.items[late++] = tids.items[i];
			if (round)
				threads_resume(threads);
		}
		waiting = late;
		failure = failure ?: !late ? 0 : EAGAIN;
		if (failure)
			threads_resume(threads);
	}
	errno = waiting ? ETIMEDOUT : failure;
	return !errno;
}

/* Any that runs may start another, and a listing skips one when another ends during it. So until
 * two in a row bring no new one. */
static bool try_stopping_all(const struct target *target, uint64_t patience_ns,
                             struct stopped_threads *threads)
{
	CLEANUP(id_map_clear) struct id_map met = {0};
	for (int quiet_listings = 0; quiet_listings < 2;) {
		tid_list tids = threads_list(target->pid);
		CLEANUP(free_cleanup) pid_t *items = tids.items;
		size_t count = tids.count;
		tids.count = 0;
		for (size_t i = 0; i < count; i++) {
			size_t known = met.count;
			if (id_map_intern(&met, items[i], known) == known)
				items[tids.count++] = items[i];
		}
		put_parents_last(tids);
		quiet_listings = tids.count ? 0 : quiet_listings + 1;
		if (!stop_these(target, tids, patience_ns, threads)) {
			threads_resume(threads);
			return false;
		}
	}
	return true;
}

bool threads_stop_all(const struct target *target, struct stopped_threads *threads)
{
	uint64_t patience_ns = FIRST_PATIENCE_NS;
	for (; !try_stopping_all(target, patience_ns, threads); patience_ns += patience_ns / 2) {
		if (errno == EAGAIN && patience_ns > NS_PER_SECOND)
			errno = ETIMEDOUT;
		if (errno != EAGAIN)
			return false;
		usleep(patience_ns / 1000);
	}
	errno = ESRCH;
	return threads->list.count;
}

bool threads_stop_one(const struct target *target, pid_t tid, struct stopped_threads *one,
                      struct stopped_threads *others)
{
	if (!is_parent(tid)) {
		if (!stop_these(target, (tid_list){&(pid_t){tid}, 1, 1}, LAST_PATIENCE_NS, one))
			return false;
		/* It may have forked just now. */
		if (!is_parent(tid))
			return true;
		threads_resume(one);
	}
	if (!threads_stop_all(target, one))
		return false;
	size_t index = 0;
	while (index < one->list.count && one->list.items[index].tid != tid)
		index++;
	threads_take(one, index, others);
	return true;
}

bool threads_list_all(const struct target *target, tid_list *tids)
{
	CLEANUP(threads_resume) struct stopped_threads threads = {0};
	if (!threads_stop_all(target, &threads))
		return false;
	for (size_t i = 0; i < threads.list.count; i++)
		*ARRAY_PUSH(*tids) = threads.list.items[i].tid;
	return true;
}

void threads_take(struct stopped_threads *threads, size_t kept, struct stopped_threads *others)
{
	*others = *threads;
	*threads = (struct stopped_threads){0};
	if (kept >= others->list.count)
		return;
	*ARRAY_PUSH(threads->list) = others->list.items[kept];
	struct stopped_thread *gap = others->list.items + kept;
	memmove(gap, gap + 1, (--others->list.count - kept) * sizeof(*gap));
}

void threads_resume_both(struct stopped_threads *one, struct stopped_threads *others)
{
	int cause = errno;
	if (one->list.count && others->list.count && is_parent(one->list.items->tid))
		threads_resume(one);
	threads_resume(others);
	threads_resume(one);
	errno = cause;
}

/* A sample that fell due as a thread went to sleep waits for the call's end, which a stop brings
 * forward. Returns the signal to go on with. */
static int shed_sample(const struct stopped_thread *thread)
{
	int signal = 0;
	if (!thread_is_blocked(thread) || !has_sample_next(thread->tid))
		return 0;
	ptrace(PTRACE_CONT, thread->tid, NULL, NULL);
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	enum thread_event event = thread_wait(thread->tid, now + FIRST_PATIENCE_NS, &signal);
	/* The kernel drops the signal by itself if the timer is gone. */
	struct stopped_thread again = {.tid = thread->tid};
	if (event == THREAD_TIMED_OUT && ptrace(PTRACE_INTERRUPT, again.tid, NULL, NULL) == 0 &&
	    thread_await_interruption(again.tid, now + LAST_PATIENCE_NS) == THREAD_INTERRUPTED &&
	    ptrace(PTRACE_GETREGS, again.tid, NULL, &again.registers) == 0) {
		restart_failed_call(&again);
		return shed_sample(&again);
	}
	return event == THREAD_AT_SIGNAL ? signal : 0;
}

void threads_resume(struct stopped_threads *threads)
{
	int cause = errno;
	for (size_t i = threads->list.count; i--;) {
		pid_t tid = threads->list.items[i].tid;
		if (ptrace(PTRACE_DETACH, tid, NULL, (long)shed_sample(&threads->list.items[i])) !=
		    0)
			waitpid(tid, NULL, WNOHANG | __WALL); /* It has been killed. */
	}
	free(threads->list.items);
	*threads = (struct stopped_threads){0};
	errno = cause;
}
