/* Turns SIGBUS into a failed call. */
#include "collect/fault_guard.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static _Thread_local sigjmp_buf *landing;

static void on_fault(int number)
{
	if (landing)
		siglongjmp(*landing, 1);
	signal(number, SIG_DFL);
	raise(number);
}

/* SA_NODEFER spares each guarded call the system call that saves the signal mask. */
static void install_handler(void)
{
	sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_NODEFER},
	          NULL);
}

bool run_guarded(void (*work)(void *context), void *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, install_handler);

	sigjmp_buf here, *outer = landing;
	if (sigsetjmp(here, 0)) {
		landing = outer;
		return false;
	}
	landing = &here;
	work(context);
	landing = outer;
	return true;
}
