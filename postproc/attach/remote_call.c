#include "attach/remote_call.h"

#include <cpuid.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>

#include "attach/call_layout.h"
#include "system/clock.h"
#include "util/cleanup.h"

#define PATIENCE_NS (20 * NS_PER_SECOND)

enum {
	LOOK_EVERY_NS = 1000000,
	/* A call that takes more processor time than this is taken to spin on a lock. */
	SPINNING_NS = 100000000,
};

extern const uint8_t call_stub[], call_stub_blocked[], call_stub_done[], call_stub_end[];

struct call {
	uint64_t function, arguments[2], find_errno, has_xsave;
	uint64_t all_signals, old_signals;
	uint64_t result, has_returned;
	uint64_t registers; /* Where a struct way_back lies. */
};

_Static_assert(offsetof(struct call, registers) == CALL_REGISTERS, "call_stub.S counts on this");

/* Right below the red zone. */
struct way_back {
	uint64_t general[offsetof(struct user_regs_struct, orig_rax) / sizeof(uint64_t)];
	uint64_t flags, instruction;
};

static size_t stub_bytes(void)
{
	return call_stub_end - call_stub;
}

static uint64_t spare_end_of(const struct target *target, const struct target_module *module)
{
	for (size_t i = 0; i < module->code->segments.count; i++) {
		const ElfW(Phdr) *segment = &module->code->segments.items[i];
		uint64_t end = module->bias + segment->p_vaddr + segment->p_memsz;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    -end % PAGE_SIZE >= stub_bytes() && target_module_at(target, end) == module)
			return end;
	}
	return 0;
}

/* Only these stay loaded for sure. */
static uint64_t find_room(const struct target *target)
{
	uint64_t room = 0;
	for (const struct target_module *each = target->modules; each && !room; each = each->next)
		if (each->role == ROLE_LOADER)
			room = spare_end_of(target, each);
	return room ?: spare_end_of(target, target_libc(target)) ?: spare_end_of(target, target_executable(target));
}

static bool place_stub(struct caller *caller)
{
	uint64_t room = find_room(caller->target);
	errno = ENOSPC;
	if (!room || stub_bytes() > MAX_STUB_BYTES ||
	    !target_read(caller->target, room, caller->covered, stub_bytes()) ||
	    !target_write(caller->target, room, call_stub, stub_bytes()))
		return false;
	caller->stub = room;
	return true;
}

void caller_clear(struct caller *caller)
{
	if (caller->stub && !caller->must_stay)
		target_write(caller->target, caller->stub, caller->covered, stub_bytes());
	caller->stub = 0;
}

static uint64_t way_back_address(const struct stopped_thread *thread)
{
	return thread->registers.rsp - RED_ZONE_BYTES - sizeof(struct way_back);
}

uint64_t remote_data_address(const struct stopped_thread *thread, size_t data_bytes)
{
	return (way_back_address(thread) - data_bytes) / 16 * 16;
}

static bool has_xsave(void)
{
	unsigned unused, features = 0;
	__get_cpuid(1, &unused, &unused, &features, &unused);
	return features & bit_OSXSAVE;
}

/* Returns where the struct call lies, or 0. */
static uint64_t lay_out(const struct target *target, const struct stopped_thread *thread,
                        const struct remote_call *wanted)
{
	struct user_regs_struct restart = thread_restart_registers(thread);
	struct way_back back = {.flags = restart.eflags, .instruction = restart.rip};
	memcpy(back.general, &restart, sizeof(back.general));
	struct call call = {.function = wanted->function,
	                    .arguments = {wanted->arguments[0], wanted->arguments[1]},
	                    .find_errno = module_export(target_libc(target), "__errno_location"),
	                    .has_xsave = has_xsave(),
	                    .all_signals = UINT64_MAX,
	                    .registers = way_back_address(thread)};
	uint64_t data = remote_data_address(thread, wanted->data_bytes);
	return target_write(target, call.registers, &back, sizeof(back)) &&
	                       target_write(target, data, wanted->data, wanted->data_bytes) &&
	                       target_write(target, data - sizeof(call), &call, sizeof(call))
	               ? data - sizeof(call)
	               : 0;
}

/* Stopped at a signal with its own registers, the thread leaves it to the kernel whether its system
 * call goes on. Each step leaves it able to go on without us. */
static bool put_back(const struct target *target, const struct stopped_thread *thread,
                     uint64_t stack)
{
	uint64_t signals;
	return target_read(target, stack + CALL_OLD_SIGNALS, &signals, sizeof(signals)) &&
	       ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(signals), &signals) == 0 &&
	       thread_set_registers(thread);
}

static bool stop_again(pid_t tid, int signal)
{
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	ptrace(PTRACE_CONT, tid, NULL, (long)signal);
	return thread_await_interruption(tid, clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS) ==
	       THREAD_INTERRUPTED;
}

static uint64_t processor_time_ns(const struct target *target)
{
	clockid_t clock;
	return clock_getcpuclockid(target->pid, &clock) == 0 ? clock_ns(clock) : 0;
}

static bool is_asleep(pid_t tid)
{
	CLEANUP(free_cleanup) char *state = status_text(tid, "State");
	return *state == 'S';
}

/* A bystander may hold a lock that the call needs. */
static enum thread_event await_call(struct caller *caller, pid_t tid, uint64_t deadline_ns,
                                    int *signal)
{
	uint64_t start = processor_time_ns(caller->target);
	for (uint64_t now;
	     caller->bystanders.list.count && (now = clock_ns(CLOCK_MONOTONIC)) < deadline_ns;) {
		enum thread_event event = thread_wait(tid, now + LOOK_EVERY_NS, signal);
		if (event != THREAD_TIMED_OUT)
			return event;
		if (is_asleep(tid) || processor_time_ns(caller->target) - start > SPINNING_NS)
			threads_resume(&caller->bystanders);
	}
	return thread_wait(tid, deadline_ns, signal);
}

/* Returns 0 when the stub has done its work, or else an errno. */
static int run_stub(struct caller *caller, const struct stopped_thread *thread, uint64_t stack)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	uint64_t done = caller->stub + (call_stub_done - call_stub);
	struct stopped_thread running = *thread;
	struct user_regs_struct *now = &running.registers;
	now->rip = caller->stub;
	now->rsp = stack;
	now->orig_rax = -1;
	if (!thread_set_registers(&running))
		return ESRCH;
	for (int signal = 0;;) {
		ptrace(PTRACE_CONT, thread->tid, NULL, (long)signal);
		enum thread_event event = await_call(caller, thread->tid, deadline, &signal);
		if (event == THREAD_TIMED_OUT) {
			caller->must_stay = true;
			stop_again(thread->tid, 0);
			return ETIMEDOUT;
		}
		if (event == THREAD_GONE || ptrace(PTRACE_GETREGS, thread->tid, NULL, now) != 0)
			return ESRCH;
		signal = event == THREAD_AT_SIGNAL ? signal : 0;
		/* Signals are not blocked yet, and a handler must see the thread as it was. */
		if (signal && now->rip - caller->stub < (size_t)(call_stub_blocked - call_stub))
			return thread_set_registers(thread) && stop_again(thread->tid, signal)
			               ? EAGAIN
			               : ESRCH;
		if (signal == DONE_SIGNAL && now->rip == done)
			return put_back(caller->target, thread, stack) ? 0 : ESRCH;
	}
}

bool remote_call(struct caller *caller, const struct stopped_thread *thread,
                 struct remote_call *call)
{
	const struct target *target = caller->target;
	if (!caller->stub && !place_stub(caller))
		return false;
	uint64_t stack = lay_out(target, thread, call);
	if ((errno = stack ? run_stub(caller, thread, stack) : EAGAIN))
		return false;
	struct call made;
	if (!target_read(target, stack, &made, sizeof(made)) ||
	    !target_read(target, stack + sizeof(made), call->data, call->data_bytes))
		return false;
	call->result = made.result;
	errno = ENOMEM;
	return made.has_returned;
}
