#include "attach/attachment.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "attach/code_changes.h"
#include "attach/fitness.h"
#include "attach/remote_call.h"
#include "attach/safe_points.h"
#include "format/attach.h"
#include "system/clock.h"
#include "util/cleanup.h"
#include "util/install_paths.h"

#define LIBRARY "libinstprof-attach.so"
#define PATIENCE_NS (5 * NS_PER_SECOND)

enum {
	RETRY_AFTER_US = 200,
	/* On a crowded machine, time alone would allow only a few. */
	MIN_TRIES = 200,
	/* What glibc before 2.34 wants of a caller of its own dlopen(). */
	AS_BY_DLOPEN = INT32_MIN,
	MAX_STATE_BYTES = 256,
};

struct attachment {
	struct target target;
	struct caller caller;
	uint64_t serve; /* In the copy of the runtime that records the process. */
	size_t turn;    /* Threads take turns. */
	const char *why_not;
};

static bool fail_at(const struct attachment *attachment, const char *doing, struct error *err)
{
	pid_t pid = attachment->target.pid;
	if (errno == EPERM || errno == ESRCH)
		return fail_for_permission(pid, err);
	if (errno == EAGAIN || errno == ETIMEDOUT) {
		fail(err, "cannot %s process %d: it %s", doing, pid,
		     errno == EAGAIN ? attachment->why_not
		                     : "has a thread that stays in the kernel");
		return fail_hint(err, "try again, or start it under `instprof record --patch`");
	}
	if (errno != ESTALE)
		return fail_errno(err, "cannot %s process %d", doing, pid);
	fail(err, "cannot %s process %d: its code changed meanwhile", doing, pid);
	return fail_hint(err, "try again");
}

struct patience {
	uint64_t since_ns;
	unsigned tries;
};

static struct patience patience_from_now(void)
{
	return (struct patience){clock_ns(CLOCK_MONOTONIC), 0};
}

static bool may_try_again(struct patience *patience)
{
	return ++patience->tries < MIN_TRIES ||
	       clock_ns(CLOCK_MONOTONIC) - patience->since_ns < PATIENCE_NS;
}

enum thread_need {
	ANY_THREAD,
	THREAD_FOR_LOADER,
};

/* Fails with EAGAIN when none will do for now. */
static bool take_thread(struct attachment *attachment, enum thread_need need,
                        struct stopped_threads *taken)
{
	const struct target *target = &attachment->target;
	if (need == THREAD_FOR_LOADER) {
		if (!threads_stop_all(target, taken))
			return false;
		/* The others stand by: a child forked meanwhile would find the loader locked. */
		threads_take(taken, find_safe_thread(target, taken, &attachment->why_not),
		             &attachment->caller.bystanders);
	} else {
		tid_list tids = threads_list(target->pid);
		CLEANUP(free_cleanup) pid_t *items = tids.items;
		errno = ESRCH;
		if (!tids.count || !threads_stop_one(target, items[attachment->turn++ % tids.count],
		                                     taken, &attachment->caller.bystanders))
			return false;
	}
	errno = EAGAIN;
	return taken->list.count;
}

typedef bool thread_work(struct attachment *attachment, const struct stopped_thread *thread,
                         void *context);

/* Tries until the work succeeds, or fails with another errno than EAGAIN. */
static bool with_thread(struct attachment *attachment, enum thread_need need, thread_work *work,
                        void *context)
{
	for (struct patience patience = patience_from_now();;) {
		uint64_t start = clock_ns(CLOCK_MONOTONIC);
		struct stopped_threads taken = {0};
		bool is_done = take_thread(attachment, need, &taken) &&
		               work(attachment, taken.list.items, context);
		threads_resume_both(&taken, &attachment->caller.bystanders);
		uint64_t now = clock_ns(CLOCK_MONOTONIC);
		if (is_done || errno != EAGAIN || !may_try_again(&patience))
			return is_done;
		errno = ESRCH;
		if (target_is_gone(&attachment->target))
			return false;
		/* The process runs for most of the time. */
		usleep(RETRY_AFTER_US + 2 * (now - start) / 1000);
	}
}

struct loading {
	char *path, *problem;
};

static bool call_dlopen(struct attachment *attachment, const struct stopped_thread *thread,
                        void *context)
{
	struct loading *loading = context;
	const struct target_module *libc = target_libc(&attachment->target);
	uint64_t usual = module_export(libc, "dlopen");
	size_t size = strlen(loading->path) + 1;
	struct remote_call call = {.function = usual ?: module_export(libc, "__libc_dlopen_mode"),
	                           .arguments = {remote_data_address(thread, size),
	                                         RTLD_NOW | (usual ? 0 : AS_BY_DLOPEN)},
	                           .data = loading->path,
	                           .data_bytes = size};
	errno = ENOSYS;
	if (!call.function || !remote_call(&attachment->caller, thread, &call))
		return false;
	if (call.result)
		return true;
	/* Also lest the program find our error. */
	call = (struct remote_call){.function = module_export(libc, "dlerror")};
	loading->problem = call.function && remote_call(&attachment->caller, thread, &call)
	                           ? target_read_text(&attachment->target, call.result)
	                           : xstrdup("dlopen failed");
	return true;
}

static bool has_runtime(const struct target *target)
{
	const struct target_module *module = target->modules;
	while (module && !module_runtime_note(module, RUNTIME_NOTE_ATTACH))
		module = module->next;
	return module;
}

static bool load_runtime(struct attachment *attachment, struct error *err)
{
	CLEANUP(free_cleanup) char *path = install_path(INSTALL_PRIVATE, LIBRARY);
	struct loading loading = {path, NULL};
	if (access(path, F_OK) != 0) {
		fail_errno(err, "cannot load %s", path);
		return fail_hint(err, "instprof is not fully installed");
	}
	if (!fitness_of_path(&attachment->target, path, err))
		return false;
	if (!with_thread(attachment, THREAD_FOR_LOADER, call_dlopen, &loading))
		return fail_at(attachment, "load the runtime into", err);
	CLEANUP(free_cleanup) char *problem = loading.problem;
	target_find_modules(&attachment->target);
	return !problem || fail(err, "cannot load the runtime into process %d: %s",
	                        attachment->target.pid, problem);
}

struct exchange {
	struct attach_request request;
	const char *profile, *launch; /* Both NULL, or neither. */
	enum attach_outcome outcome;
};

static bool call_runtime(struct attachment *attachment, const struct stopped_thread *thread,
                         void *context)
{
	struct exchange *exchange = context;
	size_t profile_at = sizeof(exchange->request) + ID_BYTES;
	size_t size = profile_at + (exchange->profile ? strlen(exchange->profile) + 1 : 0);
	uint64_t address = remote_data_address(thread, size);
	CLEANUP(free_cleanup) struct attach_request *request = xcalloc(size, 1);
	*request = exchange->request;
	request->version = ATTACH_VERSION;
	request->instruction = thread->registers.rip;
	request->stack_pointer = thread->registers.rsp;
	request->frame_pointer = thread->registers.rbp;
	if (exchange->profile) {
		text_copy((char *)(request + 1), ID_BYTES, exchange->launch);
		text_copy((char *)request + profile_at, size - profile_at, exchange->profile);
		request->launch = (const char *)address + sizeof(*request);
		request->profile = (const char *)address + profile_at;
	}
	struct remote_call call = {attachment->serve, {address}, request, size, 0};
	attachment->why_not = "is kept busy by signals, or by an earlier `attach`";
	if (!remote_call(&attachment->caller, thread, &call))
		return false;
	exchange->outcome = (uint32_t)call.result;
	errno = EAGAIN;
	if (exchange->outcome == ATTACH_TRY_LATER)
		return false;
	exchange->request = *request;
	return true;
}

static bool ask(struct attachment *attachment, enum thread_need need, struct exchange *exchange)
{
	if (!with_thread(attachment, need, call_runtime, exchange))
		return false;
	errno = exchange->outcome == ATTACH_FAILED ? exchange->request.fault : EPROTO;
	return exchange->outcome != ATTACH_FAILED && exchange->outcome != ATTACH_WRONG_VERSION;
}

/* The first request also finds the copy of the runtime that is in charge. */
static bool ask_to_release(struct attachment *attachment, struct exchange *exchange)
{
	const struct attach_request request = exchange->request;
	for (const struct target_module *each = attachment->target.modules; each;
	     each = each->next) {
		if (!(attachment->serve = module_runtime_note(each, RUNTIME_NOTE_ATTACH)))
			continue;
		exchange->request = request;
		if (!ask(attachment, ANY_THREAD, exchange))
			return false;
		if (exchange->outcome != ATTACH_ASK_ANOTHER_COPY)
			return true;
	}
	errno = EPROTO;
	return false;
}

static bool read_own_code(const struct target *target, const struct attach_request *answer,
                          range_list *code)
{
	ranges_put(code, (struct range){.start = answer->code_start, .end = answer->code_end});
	struct memory_row row;
	for (uint16_t i = 0; i < (uint16_t)answer->mapping_count; i++) {
		if (!target_read(target, (uintptr_t)(answer->mappings + i), &row, sizeof(row)))
			return false;
		/* One that has been unmapped since may have made way for a library. */
		if (row.start && row.start + row.size > row.start &&
		    !target_module_at(target, row.start))
			ranges_put(code,
			           (struct range){.start = row.start, .end = row.start + row.size});
	}
	return true;
}

static bool clear_if_outside(const struct target *target, const struct stopped_thread *thread,
                             const struct attach_request *answer, const range_list *code)
{
	static const char zeros[MAX_STATE_BYTES];
	uint64_t pointer = thread->registers.fs_base;
	char is_sheltered = true;
	return answer->state_bytes <= sizeof(zeros) &&
	       target_read(target, pointer + answer->shelter_offset, &is_sheltered, 1) &&
	       !is_sheltered && !thread_is_within(target, thread, code) &&
	       target_write(target, pointer + answer->state_offset, zeros, answer->state_bytes);
}

/* One at a time, since no thread gets back into a runtime that has been released. */
static bool see_threads_out(struct attachment *attachment, const struct attach_request *answer)
{
	const struct target *target = &attachment->target;
	range_list code = {0};
	tid_list tids = {0};
	bool is_going = threads_list_all(target, &tids) && read_own_code(target, answer, &code);
	attachment->why_not = "has a thread that stays inside the runtime";
	for (struct patience patience = patience_from_now(); is_going && tids.count;) {
		size_t left = 0;
		for (size_t i = 0; is_going && i < tids.count; i++) {
			struct stopped_threads one = {0}, others = {0};
			is_going = threads_stop_one(target, tids.items[i], &one, &others);
			if (one.list.count &&
			    !clear_if_outside(target, one.list.items, answer, &code))
				tids.items[left++] = tids.items[i];
			threads_resume_both(&one, &others);
		}
		if ((tids.count = left) && is_going) {
			usleep(RETRY_AFTER_US);
			is_going = may_try_again(&patience);
			errno = EAGAIN;
		}
	}
	free(code.items);
	free(tids.items);
	return is_going;
}

/* Steps 1 to 3. The outcome may be ATTACH_NOT_OURS. */
static bool release(struct attachment *attachment, struct exchange *exchange)
{
	const struct attach_request *answer = &exchange->request;
	if (!ask_to_release(attachment, exchange))
		return false;
	return exchange->outcome != ATTACH_DONE || answer->is_idle ||
	       (code_changes_make(&attachment->target, (uintptr_t)answer->changes, CHANGES_UNDO) &&
	        see_threads_out(attachment, answer));
}

/* Returns whether another try is needless. */
static bool try_adopting(struct attachment *attachment, pid_t tid)
{
	struct exchange exchange = {.request.step = ATTACH_ADOPT};
	struct stopped_threads one = {0}, *others = &attachment->caller.bystanders;
	bool is_settled = !threads_stop_one(&attachment->target, tid, &one, others) ||
	                  !one.list.count || call_runtime(attachment, one.list.items, &exchange) ||
	                  errno != EAGAIN || exchange.outcome == ATTACH_TRY_LATER;
	threads_resume_both(&one, others);
	return is_settled;
}

void attachment_adopt_threads(struct attachment *attachment)
{
	enum {
		MAX_TRIES = 16
	};
	tid_list tids = threads_list(attachment->target.pid);
	for (size_t i = 0; i < tids.count; i++)
		for (int try = 0; try < MAX_TRIES; try++)
			if (try_adopting(attachment, tids.items[i]))
				break;
	free(tids.items);
	/* Apart, since any of those threads may have ended meanwhile. */
	ask(attachment, ANY_THREAD, &(struct exchange){.request.step = ATTACH_END_ADOPTION});
	caller_clear(&attachment->caller);
}

static bool go_back(struct attachment *attachment, const struct launch *launch, bool only_if_ours)
{
	struct exchange releasing = {
	        {.step = ATTACH_RELEASE, .only_if_ours = only_if_ours}, "", launch->id, 0};
	struct exchange restart = {.request.step = ATTACH_RESTART};
	if (!release(attachment, &releasing))
		return false;
	if (releasing.outcome == ATTACH_NOT_OURS)
		return true;
	if (!ask(attachment, releasing.request.goes_on ? THREAD_FOR_LOADER : ANY_THREAD, &restart))
		return false;
	if (!restart.request.is_idle)
		attachment_adopt_threads(attachment);
	return true;
}

static bool refuse_as_recorded(const struct target *target, const struct attach_request *answer,
                               struct error *err)
{
	CLEANUP(free_cleanup) char *profile = target_read_text(target, (uintptr_t)answer->profile);
	fail(err, "process %d is being recorded already, into %s", target->pid, profile);
	return fail_hint(err,
	                 "`instprof top` and `instprof report` read that profile while it grows");
}

bool attachment_begin(struct attachment *attachment, const char *profile,
                      const struct launch *launch, struct error *err)
{
	const struct target *target = &attachment->target;
	struct exchange releasing = {{.step = ATTACH_RELEASE}, profile, launch->id, 0};
	struct exchange restart = {{.step = ATTACH_RESTART}, profile, launch->id, 0};
	if (!fitness_of_path(target, profile, err) ||
	    (!has_runtime(target) && !load_runtime(attachment, err)))
		return false;
	if (!release(attachment, &releasing))
		return fail_at(attachment, "attach to", err);
	if (releasing.outcome == ATTACH_NOT_OURS)
		return refuse_as_recorded(target, &releasing.request, err);
	if (ask(attachment, THREAD_FOR_LOADER, &restart) && !(errno = launch->page->fault) &&
	    code_changes_make(target, (uintptr_t)restart.request.changes, CHANGES_LAY))
		return true;
	errno = launch->page->fault == EBUSY ? ESTALE : errno;
	fail_at(attachment, "patch", err);
	go_back(attachment, launch, false);
	return false;
}

struct attachment *attachment_open(pid_t pid, struct error *err)
{
	struct attachment *attachment = xcalloc(1, sizeof(*attachment));
	attachment->target.memory = -1;
	attachment->caller.target = &attachment->target;
	if (fitness_open(&attachment->target, pid, err) &&
	    fitness_of_program(&attachment->target, err))
		return attachment;
	attachment_close(attachment);
	return NULL;
}

void attachment_close(struct attachment *attachment)
{
	if (!attachment)
		return;
	caller_clear(&attachment->caller);
	target_close(&attachment->target);
	free(attachment);
}

void attachment_list_modules(const struct attachment *attachment,
                             void (*visit)(void *, const char *, const char *, bool), void *context)
{
	for (const struct target_module *each = attachment->target.modules; each; each = each->next)
		if (each->role < ROLE_LIBC && each->elf.bytes && !each->code->is_ours)
			visit(context, each->code->path, each->source, each->is_executable);
}

bool attachment_end(pid_t pid, const struct launch *launch, struct error *err)
{
	struct attachment attachment = {.caller.target = &attachment.target};
	bool is_done = target_open(&attachment.target, pid) &&
	               (!has_runtime(&attachment.target) || go_back(&attachment, launch, true));
	int cause = errno;
	is_done |= cause == ESRCH || target_is_gone(&attachment.target);
	caller_clear(&attachment.caller);
	target_close(&attachment.target);
	if (is_done || status_number(pid, "VmSize", 0) < 0)
		return true;
	errno = cause;
	return fail_at(&attachment, "detach from", err);
}
