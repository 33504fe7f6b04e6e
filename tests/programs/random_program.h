/* What the programs of random_program.py are made from. They tally their own calls, in memory
 * shared with their children. Only the generated functions, on_signal() and the destructor have
 * probes, so a helper's calls belong to the function that used it. */
#pragma once
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define HELPER __attribute__((no_instrument_function, noinline, unused)) static

/* Rows and columns of the tally, after those of the generated functions. */
enum {
	MAX_FUNCTIONS = 32,
	ROOT = MAX_FUNCTIONS,
	HANDLER,
	DESTRUCTOR,
	NODES
};
enum {
	STACK_BYTES = 1 << 19,
	MAX_THREADS = 200,
	MAX_FORKS = 40,
	MAX_FIBERS = 500
};

struct Landing {
	sigjmp_buf buffer;
	Landing *outer;
};

struct Fiber;

/* Where a call stands, and so what it may do. */
struct Scope {
	int caller, depth;
	unsigned *random;
	Landing *landing;
	Fiber *fiber;
	bool can_throw, in_handler;
};

using Function = void(Scope);

struct Task {
	Function *function;
	Scope scope;
	unsigned random;
};

struct Fiber {
	Task task;
	ucontext_t context, home;
	bool done;
};

static struct Shared {
	long tally[NODES][NODES];
	long threads, forks, fibers;
} * shared;

static __thread Task *signalled;
static __thread Fiber *starting;

#define COUNT(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_RELAXED)
#define ENTER(self) (COUNT(shared->tally[scope.caller][self]), scope.caller = (self), scope.depth--)

HELPER unsigned roll(Scope scope, unsigned sides)
{
	return rand_r(scope.random) % sides;
}

HELPER Scope with_landing(Scope scope, Landing *landing)
{
	landing->outer = scope.landing;
	scope.landing = landing;
	return scope;
}

HELPER Scope catching(Scope scope)
{
	scope.can_throw = true;
	return scope;
}

/* For calls that must come back: from a destructor or a catch block, or in a forked child. */
HELPER Scope confined(Scope scope)
{
	return {scope.caller, scope.depth, scope.random, nullptr, nullptr, false, scope.in_handler};
}

struct Cleanup {
	Function *function;
	Scope scope;

	NOINLINE ~Cleanup()
	{
		ENTER(DESTRUCTOR);
		scope.depth = 0;
		function(confined(scope));
	}
};

HELPER void jump_out(Scope scope)
{
	Landing *target = scope.landing;
	while (target && target->outer && roll(scope, 3) == 0)
		target = target->outer;
	if (target)
		siglongjmp(target->buffer, 1);
}

HELPER void throw_out(Scope scope)
{
	if (scope.can_throw)
		throw 1;
}

HELPER void yield(Scope scope)
{
	if (scope.fiber)
		swapcontext(&scope.fiber->context, &scope.fiber->home);
}

NOINLINE static void on_signal(int)
{
	Scope scope = signalled->scope;
	ENTER(HANDLER);
	signalled->function(scope);
}

/* The handler may jump out, but neither throws nor switches stacks. */
HELPER void in_handler(Scope scope, Function *function)
{
	Task task = {function, scope, 0};
	task.scope.fiber = nullptr;
	task.scope.can_throw = false;
	task.scope.in_handler = true;
	signalled = &task;
	raise(roll(scope, 2) ? SIGUSR1 : SIGUSR2);
}

HELPER Task new_root(Scope scope, Function *function)
{
	return {function,
	        {ROOT, scope.depth, nullptr, nullptr, nullptr, false, false},
	        roll(scope, 1 << 30)};
}

HELPER void *run_thread(void *argument)
{
	Task *task = (Task *)argument;
	char above[STACK_BYTES];
	stack_t alternate = {above, 0, sizeof above};
	sigaltstack(&alternate, nullptr);
	task->scope.random = &task->random;
	task->function(task->scope);
	alternate.ss_flags = SS_DISABLE;
	sigaltstack(&alternate, nullptr);
	return nullptr;
}

HELPER void in_threads(Scope scope, Function *first, Function *second)
{
	if (COUNT(shared->threads) > MAX_THREADS)
		return;
	Task tasks[] = {new_root(scope, first), new_root(scope, second)};
	pthread_t threads[2];
	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], nullptr, run_thread, &tasks[i]))
			abort();
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
}

HELPER void in_child(Scope scope, Function *function)
{
	if (COUNT(shared->forks) > MAX_FORKS)
		return;
	int status;
	pid_t pid = fork();
	if (pid == 0) {
		function(confined(scope));
		if (roll(scope, 2))
			raise(SIGKILL);
		_exit(0);
	}
	if (waitpid(pid, &status, 0) != pid || (status != 0 && status != SIGKILL))
		abort();
}

HELPER void run_fiber()
{
	Fiber *fiber = starting;
	fiber->task.scope.random = &fiber->task.random;
	fiber->task.scope.fiber = fiber;
	fiber->task.function(fiber->task.scope);
	fiber->done = true;
}

HELPER void *resume(void *fiber)
{
	starting = (Fiber *)fiber;
	swapcontext(&starting->home, &starting->context);
	return nullptr;
}

/* Resumes a fiber, here or on another thread, until it ends or is abandoned. */
HELPER void in_fiber(Scope scope, Function *function, Function *between)
{
	if (scope.in_handler || COUNT(shared->fibers) > MAX_FIBERS)
		return;
	Fiber fiber = {new_root(scope, function), {}, {}, false};
	void *stack = malloc(STACK_BYTES);
	getcontext(&fiber.context);
	fiber.context.uc_stack = {stack, 0, STACK_BYTES};
	fiber.context.uc_link = &fiber.home;
	makecontext(&fiber.context, run_fiber, 0);
	scope.depth = 0;
	do {
		pthread_t carrier;
		if (roll(scope, 4) || pthread_create(&carrier, nullptr, resume, &fiber))
			resume(&fiber);
		else
			pthread_join(carrier, nullptr);
		between(confined(scope));
	} while (!fiber.done && roll(scope, 10));
	free(stack);
}

/* Starts at each function in turn, then prints "caller callee calls" for every edge. */
HELPER int run_all(Function *const *functions, int count, unsigned seed, int depth)
{
	shared = (Shared *)mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE,
	                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct sigaction action = {};
	action.sa_handler = on_signal;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGUSR1, &action, nullptr);
	action.sa_flags |= SA_ONSTACK;
	sigaction(SIGUSR2, &action, nullptr);
	stack_t alternate = {malloc(STACK_BYTES), 0, STACK_BYTES};
	sigaltstack(&alternate, nullptr);

	for (int round = 0; round < 4 * count; round++)
		functions[round % count]({ROOT, depth, &seed, nullptr, nullptr, false, false});
	for (int caller = 0; caller < NODES; caller++)
		for (int callee = 0; callee < NODES; callee++)
			if (long calls = shared->tally[caller][callee])
				printf("%d %d %ld\n", caller, callee, calls);
	return 0;
}
