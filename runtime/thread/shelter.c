#include "thread/shelter.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "system/files.h"
#include "system/kernel.h"
#include "system/libc.h"
#include "system/valgrind.h"
#include "thread/thread.h"

enum {
	STACK_BYTES = 256 << 10
};

char *shelter_stack_make(void)
{
	char *stack = memory_map(-1, 0, STACK_BYTES);
	if (!stack)
		return NULL;
	system_call(SYS_mprotect, stack, CPU_MAX_PAGE_BYTES, PROT_NONE);
	return stack + STACK_BYTES;
}

static uint64_t signal_bit(int number)
{
	return 1ULL << (number - 1);
}

/* The kernel discards an ignored signal only if the thread that it is meant for has not blocked it.
 * Otherwise it wakes another thread, whose epoll_wait() then fails. These come unasked. */
static uint64_t unhandled_signals(void)
{
	static const int unasked[] = {SIGCHLD, SIGWINCH, SIGURG, SIGHUP};
	uint64_t unhandled = 0;
	for (size_t i = 0; i < sizeof(unasked) / sizeof(*unasked) && libc_may_have_threads(); i++) {
		struct kernel_sigaction action;
		if (!kernel_call(SYS_rt_sigaction, unasked[i], NULL, &action,
		                 sizeof(action.mask)) &&
		    (uintptr_t)action.handler <= (uintptr_t)SIG_IGN)
			unhandled |= signal_bit(unasked[i]);
	}
	return unhandled;
}

/* Our writes raise these at the file size limit or on a closed pipe. They wait, blocked, and are
 * taken back here, unless one of the program's own was waiting already. */
static uint64_t waiting_write_signals(void)
{
	uint64_t waiting = 0;
	system_call(SYS_rt_sigpending, &waiting, sizeof(waiting));
	return waiting & (signal_bit(SIGXFSZ) | signal_bit(SIGPIPE));
}

static void take_back_write_signals(uint64_t raised)
{
	for (long taken; raised; raised &= ~signal_bit(taken)) {
		taken = system_call(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0},
		                    sizeof(raised));
		if (taken <= 0)
			break;
	}
}

/* Valgrind would take a switch to a nearby stack that it does not know for one huge frame. */
static void call_on_stack(void (*work)(void *), void *argument, char *top)
{
	uintptr_t id =
	        valgrind_ask(VALGRIND_ADD_STACK, (uintptr_t)top - STACK_BYTES, (uintptr_t)top);
	cpu_call_on_stack(work, argument, top);
	valgrind_ask(VALGRIND_REMOVE_STACK, id, 0);
}

void sheltered(void (*work)(void *), void *argument)
{
	if (self.whereabouts != IN_PROGRAM) {
		if (self.whereabouts == IN_SHELTER)
			work(argument);
		return;
	}
	if (!self.errno_place)
		self.errno_place = &errno;
	int saved_errno = *self.errno_place;
	uint64_t blocked = ~unhandled_signals(), mask;
	system_call(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &mask, sizeof(mask));
	self.whereabouts = IN_SHELTER;
	thread_shut_paths();
	uint64_t begin_ticks = overhead_begin(), waiting = waiting_write_signals();

	char *borrowed = self.recorder ? NULL : shelter_stack_make();
	if (self.recorder || borrowed)
		call_on_stack(work, argument, borrowed ? borrowed : self.recorder->shelter_stack);
	if (borrowed)
		memory_unmap(borrowed - STACK_BYTES, STACK_BYTES);

	take_back_write_signals(waiting_write_signals() & ~waiting);
	overhead_end(begin_ticks);
	self.whereabouts = IN_PROGRAM;
	thread_choose_paths();
	system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	*self.errno_place = saved_errno;
}
