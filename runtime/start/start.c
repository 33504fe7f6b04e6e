#include "start/start.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "catalog/records.h"
#include "catalog/steps.h"
#include "filter/rules.h"
#include "format/job.h"
#include "interpose/interpose.h"
#include "patch/arena.h"
#include "patch/patch.h"
#include "process/environment.h"
#include "process/image.h"
#include "process/warning.h"
#include "start/election.h"
#include "start/linkage.h"
#include "start/patching.h"
#include "system/kernel.h"
#include "system/libc.h"
#include "thread/ending.h"
#include "thread/shelter.h"
#include "thread/thread.h"

static bool constructed;

static void ignore_option(const char *word, const char *problem, unsigned line)
{
	(void)word;
	(void)problem;
	(void)line;
}

/* A launch's page cannot be shared between hosts, so each host makes a twin of it. */
static bool join_launch(const char *id, struct run_options *options)
{
	struct launch joined;
	if (!launch_open(&joined, run.profile.text, id))
		return false;
	char host[HOST_BYTES];
	host_name(host);
	if (strcmp(host, joined.record->host) == 0) {
		run.launch = joined;
		return true;
	}
	options->settings = joined.record->settings;
	options->settings.flags &= ~(uint64_t)SETTING_COLLECTOR;
	options->sample_hertz = joined.page->sampler ? (int32_t)joined.page->sample_hertz ?: -1 : 0;
	options->rules = (char *)joined.rules;
	options->rules_length = strlen(joined.rules);
	text_copy(options->ring_directory, sizeof(options->ring_directory),
	          joined.page->ring_directory);
	if (!launch_create(&run.launch, run.profile.text, joined.record->nonce, options))
		run.launch = (struct launch){0};
	launch_close(&joined);
	return run.launch.page != NULL;
}

static bool create_launch(const char *output, const struct run_options *options)
{
	struct job job = job_identify(environment_get);
	struct path runs;
	path_set_absolute(&runs, RUNS_DIRECTORY);
	if (!output && !job_make_numbered(job, runs.text, &run.profile)) {
		run.profile = runs;
		return false;
	}
	return profile_prepare(run.profile.text) &&
	       launch_create(&run.launch, run.profile.text, job.nonce ? job.nonce : nonce_make(),
	                     options);
}

static bool open_launch(char *rules)
{
	const char *output = environment_get(OUTPUT_VARIABLE),
	           *text = environment_get(OPTIONS_VARIABLE);
	const char *id = output ? environment_get(LAUNCH_VARIABLE) : NULL;
	struct run_options options;
	run_options_init(&options, rules);
	if (text)
		run_options_parse(&options, text, false, id ? ignore_option : warn_option);
	if (options.settings.flags & SETTING_OFF) {
		run.flags = SETTING_OFF;
		return false;
	}
	if (output)
		path_set_absolute(&run.profile, output);
	if ((id && join_launch(id, &options)) || create_launch(output, &options))
		return true;
	warn_fault("cannot make a profile", errno);
	return false;
}

static void take_settings(void)
{
	run.flags = run.launch.record->settings.flags;
	run.clock = run.launch.page->clock;
	run.has_roots = judge_has_roots(run.launch.rules, strlen(run.launch.rules));
	threads_watch_ends();
}

static enum stage choose_stage(void)
{
	if (kernel_told(AT_SECURE) || linkage_starts_idle())
		return STAGE_OFF;
	run.page_bytes = kernel_told(AT_PAGESZ);
	warning_prepare();
	char *rules = memory_map(-1, 0, RULES_MAX_BYTES + 1);
	bool launched = rules && open_launch(rules);
	memory_unmap(rules, RULES_MAX_BYTES + 1);
	if (!launched)
		return STAGE_OFF;

	take_settings();
	if (run.flags & (SETTING_LEAN | SETTING_PAUSED))
		patch_prepare();
	environment_prepare();
	return STAGE_LAUNCHED;
}

void process_join_late(void)
{
	run.page_bytes = kernel_told(AT_PAGESZ);
	run.began_late = true;
	take_settings();
	standing.stage = STAGE_LAUNCHED;
}

static void settle(void *was_new)
{
	const struct instprof_services *owner = election_winner();
	system_call(SYS_madvise, &gate, sizeof(gate), MADV_WIPEONFORK);
	process_lock();
	if ((*(bool *)was_new = standing.stage == STAGE_NEW)) {
		standing.owner = owner;
		standing.stage = owner == &own_services ? choose_stage() : STAGE_PASSIVE;
	}
	process_unlock();
}

void process_settle(void)
{
	bool was_new = false;
	if (standing.stage == STAGE_NEW && (constructed || linkage_libc_is_ready()) &&
	    self.whereabouts == IN_PROGRAM)
		sheltered(settle, &was_new);
	if (was_new && run.flags & SETTINGS_THAT_PATCH && on_gate_needed())
		patching_start();
}

static bool begin_image(void)
{
	char parent[ID_BYTES];
	memcpy(parent, own_image.id, ID_BYTES);
	if (!image_create())
		return false;
	if (!catalog_create(parent)) {
		image_abandon();
		return false;
	}
	image_publish();
	return true;
}

/* While the launch is stopped a new process takes no room, or forks alone could fill the disk. */
static void seek_image(void)
{
	if (!run.launch.page->stopped) {
		if (!begin_image())
			warn_fault("cannot add this process", errno);
		own_image.is_put_off = false;
	} else if (run_may_go_on() && catalog_put_off()) {
		image_put_off();
	} else {
		image_forget();
	}
}

static void open_gate(void *unused)
{
	(void)unused;
	process_lock();
	if (!gate.launch && standing.stage >= STAGE_LAUNCHED) {
		/* A child's ids are defined by its parent's catalog, so it needs the parent to have
		 * one. */
		bool forked = standing.stage == STAGE_RECORDING;
		own_image.pid = system_call(SYS_getpid);
		own_image.epoch++;
		recorders_after_fork();
		arenas_set_open(true);
		if (!forked || own_image.header || own_image.is_put_off)
			seek_image();
		if (!forked)
			steps_add_own_code(linkage_code_start(), linkage_code_end());
		standing.stage = STAGE_RECORDING;
		gate.launch = run.launch.page;
	} else if (own_image.is_put_off) {
		seek_image();
	}
	process_unlock();
	modules_prepare_running();
}

static NEVER_INLINE bool open_when_launched(void)
{
	if (self.whereabouts == IN_PROGRAM)
		sheltered(open_gate, NULL);
	return gate.launch != NULL;
}

bool on_gate_needed(void)
{
	if (standing.stage == STAGE_NEW)
		process_settle();
	return standing.stage >= STAGE_LAUNCHED && open_when_launched();
}

/* For kernels and emulators that do not wipe the gate. */
static void close_gate_in_child(void)
{
	int pid = system_call(SYS_getpid);
	if (pid == own_image.pid)
		return;
	gate.launch = NULL;
	gate.lock = 0;
	/* In case a new thread opens the gate before this one's next probe. */
	thread_shut_paths();
	if (self.recorder)
		self.recorder->thread.tid = pid;
}

static void finish(int status, void *unused)
{
	(void)unused;
	image_finish(status & 0xff);
}

__attribute__((constructor(101))) static void construct(void)
{
	int saved = errno;
	constructed = true;
	interposers_resolve();
	process_settle();
	if (standing.stage >= STAGE_LAUNCHED) {
		jumps_prepare();
		environment_export();
		libc()->on_fork(NULL, NULL, close_gate_in_child, NULL);
		/* So that a program without probes leaves a profile that says so. */
		if (linkage_is_embedded())
			thread_start();
	}
	errno = saved;
}

/* A handler that is registered during exit runs next, and so after every module's destructors. */
__attribute__((destructor)) static void destruct(void)
{
	if (standing.stage >= STAGE_LAUNCHED)
		libc()->on_exit(finish, NULL);
}
