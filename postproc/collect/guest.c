#include "collect/guest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/family.h"
#include "collect/fault_guard.h"
#include "collect/mapped_image.h"
#include "collect/plan_service.h"
#include "collect/survivor.h"
#include "collect/worker.h"
#include "filter/rules.h"
#include "system/clock.h"
#include "system/files.h"
#include "text/terminal.h"
#include "trace/listing.h"

#define LOOK_EVERY_NS (50 * MILLISECOND_NS)
/* A large family is looked at more rarely. */
#define NAP_OVER_LOOK 20
#define LONGEST_NAP_NS (500 * MILLISECOND_NS)

static sigset_t ending_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	for (const int *each = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0}; *each; each++)
		sigaddset(&set, *each);
	return set;
}

static bool fail_as_taken(pid_t pid, struct error *err)
{
	fail(err, "another `instprof attach` is at work on process %d", pid);
	return fail_hint(err, "end that one first, or watch its profile with `instprof top`");
}

bool guest_open(struct guest *guest, pid_t pid, struct error *err)
{
	sigset_t ending = ending_signals(), held = ending;
	sigaddset(&held, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &held, &guest->given_mask);
	guest->pid = pid;
	if (!survivor_start(pid, &ending))
		return fail_as_taken(pid, err);
	return (guest->attachment = attachment_open(pid, err)) != NULL;
}

void guest_release(struct guest *guest)
{
	sigset_t held = ending_signals();
	attachment_close(guest->attachment);
	family_free(&guest->family);
	while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &guest->given_mask, NULL);
}

struct preparation {
	const char *profile;
	const struct launch *launch;
};

static void prepare_module(void *context, const char *path, const char *source, bool is_executable)
{
	const struct preparation *preparation = context;
	plan_ahead(preparation->profile, preparation->launch, source,
	           is_executable ||
	                   rules_name(preparation->launch->rules, RULE_PATCH_MODULE, path));
}

static void plan_modules(struct attachment *attachment, const char *profile,
                         const struct launch *launch)
{
	attachment_list_modules(attachment, prepare_module, &(struct preparation){profile, launch});
}

void guest_plan(const struct guest *guest, const char *profile, const struct launch *launch)
{
	plan_modules(guest->attachment, profile, launch);
}

bool guest_attach(struct guest *guest, const char *profile, const struct launch *launch,
                  struct error *err)
{
	guest->family = family_found(guest->pid, launch);
	return attachment_begin(guest->attachment, profile, launch, err);
}

struct live_image {
	char *path;
	pid_t pid; /* 0 in a container, where it would name another process here. */
};

struct census {
	const char *profile;
	struct launch_list list;
	ARRAY(struct live_image) images;
	struct mapped_image *current;
};

static void add_current(void *context)
{
	struct census *census = context;
	image_refresh(census->current);
	const struct process_record *process = image_process(census->current);
	if (process)
		*ARRAY_PUSH(census->images) = (struct live_image){
		        xstrdup(census->current->path),
		        process_maps(process->pid, process->launch) ? process->pid : 0};
}

static void add_image(void *context, const char *id)
{
	struct census *census = context;
	if (!(census->current = image_open(census->profile, id)))
		return;
	run_guarded(add_current, census);
	image_close(census->current);
}

/* Returns how many live. A child lists its image at its first probe, and may outlive its parent. */
static size_t take_census(struct census *census)
{
	size_t kept = 0;
	launch_list_read(&census->list, add_image, census);
	for (size_t i = 0; i < census->images.count; i++)
		if (trace_image_alive(census->images.items[i].path))
			census->images.items[kept++] = census->images.items[i];
		else
			free(census->images.items[i].path);
	return census->images.count = kept;
}

static bool let_go(const struct guest *guest, pid_t pid, const struct launch *launch,
                   struct error *err)
{
	AUTO_CLOSE int lock = -1;
	if (pid != guest->pid && !survivor_claim(pid, &lock))
		return fail_as_taken(pid, err);
	return attachment_end(pid, launch, err);
}

/* Parents first, so that no more children come. Returns false after a warning. */
static bool let_family_go(const struct guest *guest, pid_t pid, const struct launch *launch)
{
	struct error err = {0};
	if (!let_go(guest, pid, launch, &err)) {
		print_warning("%s", err.message);
		print_hint("it takes out most probes by itself, and the next `attach` the rest");
		return false;
	}
	bool is_clean = true;
	tid_list heirs = heirs_list(pid, launch);
	for (size_t i = 0; i < heirs.count; i++)
		is_clean &= let_family_go(guest, heirs.items[i], launch);
	free(heirs.items);
	return is_clean;
}

struct following {
	struct guest *guest;
	const char *profile;
	bool has_warned;
};

static bool attach_to_stray(const struct following *following, const struct family_member *member,
                            struct error *err)
{
	const struct family *family = &following->guest->family;
	AUTO_CLOSE int lock = -1;
	if (!member_has_same_user(family, member))
		return fail(err, "cannot attach to process %d: it runs as another user",
		            member->pid);
	if (member->pid != following->guest->pid && !survivor_claim(member->pid, &lock))
		return fail_as_taken(member->pid, err);
	struct attachment *stray = attachment_open(member->pid, err);
	if (!stray)
		return false;
	plan_modules(stray, following->profile, family->launch);
	bool has_joined = attachment_begin(stray, following->profile, family->launch, err);
	if (has_joined)
		attachment_adopt_threads(stray);
	attachment_close(stray);
	return has_joined;
}

static bool take_in(void *context, const struct family_member *stray)
{
	struct following *following = context;
	struct error err = {0};
	if (attach_to_stray(following, stray, &err))
		return true;
	if (!following->has_warned && (following->has_warned = member_is_unchanged(stray)))
		print_warning("an executed program is left out: %s", err.message);
	return false;
}

/* Returns whether there is anything left to record. */
static bool look_around(struct following *following, struct census *census)
{
	size_t living = take_census(census);
	tid_list recorded = {0};
	for (size_t i = 0; i < living; i++)
		if (census->images.items[i].pid)
			*ARRAY_PUSH(recorded) = census->images.items[i].pid;
	return family_look(&following->guest->family, recorded, take_in, following) || living;
}

static void wait_for_end(struct guest *guest, struct census *census, uint64_t duration_ns)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	attachment_adopt_threads(guest->attachment);
	struct following following = {.guest = guest, .profile = census->profile};
	sigset_t ending = ending_signals();
	for (;;) {
		uint64_t work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (!look_around(&following, census))
			return;
		work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - work_ns;
		uint64_t passed = MIN(clock_ns(CLOCK_MONOTONIC) - start, duration_ns);
		uint64_t nap_ns = MIN(MAX(LOOK_EVERY_NS, NAP_OVER_LOOK * work_ns), LONGEST_NAP_NS);
		struct timespec nap = {.tv_nsec = (long)MIN(duration_ns - passed, nap_ns)};
		if (sigtimedwait(&ending, NULL, &nap) > 0 || survivor_is_alone() ||
		    duration_ns - passed <= nap_ns)
			return;
	}
}

bool guest_wait(struct guest *guest, const char *profile, struct launch_list list,
                uint64_t duration_ns)
{
	const struct launch *launch = guest->family.launch;
	struct census census = {.profile = profile, .list = list};
	wait_for_end(guest, &census, duration_ns);
	bool is_clean = true;
	while (take_census(&census)) {
		struct live_image image = *census.images.items;
		memmove(census.images.items, census.images.items + 1,
		        --census.images.count * sizeof(image));
		is_clean &= !image.pid || let_family_go(guest, image.pid, launch);
		free(image.path);
	}
	free(census.images.items);
	return is_clean;
}
