/* A recording from start to finish: settings, folder, launch, program, collector, names. */
#include "collect/recording.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>

#include "collect/child.h"
#include "collect/collector.h"
#include "collect/counter_choice.h"
#include "collect/destination.h"
#include "collect/diagnosis.h"
#include "collect/environment.h"
#include "collect/fault_guard.h"
#include "collect/guest.h"
#include "collect/plan_service.h"
#include "collect/sampler.h"
#include "collect/summarizer.h"
#include "filter/rules.h"
#include "text/terminal.h"
#include "trace/run_words.h"
#include "util/cleanup.h"
#include "util/exit_status.h"
#include "util/memory.h"

struct recording {
	const char *const *command;
	struct run_words flags; /* Those that were applied, whether given or from the variable. */
	bool on_one_processor;
	char *directory;
	struct launch launch;
	int launch_fd;
	struct child child; /* One of these two. */
	struct guest guest;
	uint64_t duration_ns;
	struct namer *namer;
	struct collector *collector;
	struct launch_sampler *sampler;
	struct error refusal; /* Why the program must not run; the message is empty if it may. */
	struct summarizer *summarizer;
	struct plan_service *plans;

	struct collector_totals totals;
	struct error
	        problem; /* In completing the profile; the message is empty if there was none. */
	bool empty;
};

static void complain_of_variable(const char *word, const char *problem, unsigned line)
{
	if (line)
		print_warning(OPTIONS_VARIABLE ": %s: line %u: %s", word, line, problem);
	else
		print_warning(OPTIONS_VARIABLE ": %s: %s", word, problem);
}

static bool apply_flag(struct run_options *options, const char *flag, struct error *err)
{
	const char *name = flag + strspn(flag, "-"), *equals = strchrnul(name, '=');
	const struct run_option *option = run_option_find(name, equals - name);
	const char *problem = option ? run_option_apply(options, option, *equals ? equals + 1 : "")
	                             : "no such option";
	if (problem && options->bad_line)
		return fail_usage(err, "%s: line %u: %s", equals + 1, options->bad_line, problem);
	return !problem || fail_usage(err, "%s: %s", flag, problem);
}

static void keep_flag(void *context, const struct run_option *option, const char *value)
{
	struct run_words *flags = context;
	*ARRAY_PUSH(*flags) = option->argument ? xasprintf("--%s=%s", option->name, value)
	                                       : xasprintf("--%s", option->name);
}

static bool read_options(const struct recording_request *request, struct run_options *options,
                         struct error *err)
{
	const char *variable = getenv(OPTIONS_VARIABLE);
	struct settings *settings = &options->settings;
	uint64_t default_paths = settings->max_paths;
	run_options_parse(options, variable ? variable : "", true, complain_of_variable);
	for (size_t i = 0; i < request->flag_count; i++)
		if (!apply_flag(options, request->flags[i], err))
			return false;
	/* Asking for a recording outranks a variable that keeps other runs quiet. */
	settings->flags = (settings->flags & ~(uint64_t)SETTING_OFF) | SETTING_COLLECTOR;
	if (request->pid)
		settings->flags |= SETTING_ATTACHED | SETTING_PATCH | SETTING_LEAN;
	if (request->pid && settings->flags & (SETTING_LOCKS | SETTING_HEAP))
		return fail_usage(err, "--locks and --heap must be there as a program starts");

	bool summary = settings->flags & SETTING_SUMMARY;
	if (!summary && (settings->keep_bytes || settings->max_paths != default_paths))
		return fail_usage(err, "%s needs --summary",
		                  settings->keep_bytes ? "--keep" : "--max-paths");
	if (summary && settings->flags & SETTING_VALUES && !settings->keep_bytes)
		return fail_usage(err, "--args needs the events that --summary drops; add --keep");
#ifndef __x86_64__
	if (settings->flags & SETTINGS_THAT_PATCH) {
		fail_usage(err, "only x86-64 code can be patched");
		return fail_hint(err, "build the program with instprof-cc or instprof-c++");
	}
#endif
	/* The limit is on what awaits the summary. */
	if (__builtin_add_overflow(settings->max_bytes, settings->keep_bytes, &settings->max_bytes))
		settings->max_bytes = UINT64_MAX;

	const char *rings = options->ring_directory;
	if (*rings && (!directory_ensure(rings) || access(rings, W_OK | X_OK) != 0))
		return fail_errno(err, "cannot keep rings in %s", rings);
	return request->pid || environment_check(settings, err);
}

static const char *read_variable(const char *name)
{
	return getenv(name);
}

static bool make_launch(struct recording *recording, const struct recording_request *request,
                        const struct run_options *options, struct error *err)
{
	struct job job = job_identify(read_variable);
	if (!destination_prepare(request->output, request->existing, job, &recording->directory,
	                         err))
		return false;
	if (!launch_create(&recording->launch, recording->directory,
	                   job.nonce ? job.nonce : nonce_make(), options))
		return fail_errno(err, "cannot write to %s", recording->directory);

	struct path path;
	path_set(&path, recording->directory, "/", recording->launch.id, LAUNCH_SUFFIX, NULL);
	recording->launch_fd = file_open(path.text, O_RDONLY);
	if (recording->launch_fd < 0)
		return fail_errno(err, "cannot read %s", path.text);
	/* Shows the run as live even while none of its processes has an image. */
	fcntl(recording->launch_fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
	return true;
}

static void bind_to_last_processor(pid_t pid)
{
	cpu_set_t allowed = {0}, last = {0};
	sched_getaffinity(0, sizeof(allowed), &allowed);
	int processor = CPU_SETSIZE - 1;
	while (processor && !CPU_ISSET(processor, &allowed))
		processor--;
	CPU_SET(processor, &last);
	if (sched_setaffinity(pid, sizeof(last), &last) != 0)
		print_warning("cannot keep the program on one processor: %s", strerror(errno));
}

/* Before its first probe. */
static void prepare_program(void *context)
{
	struct recording *recording = context;
	uint64_t flags = recording->launch.record->settings.flags;
	if (recording->on_one_processor)
		bind_to_last_processor(recording->child.pid);
	if (flags & (SETTING_SAMPLE | SETTING_COUNTERS)) {
		recording->sampler =
		        sampler_open(recording->directory, &recording->launch, recording->launch_fd,
		                     recording_pid(recording), &recording->refusal);
		if (!recording->sampler) {
			/* It has executed nothing yet. */
			if (recording->child.pid)
				kill(recording->child.pid, SIGKILL);
			return;
		}
	}
	if (flags & SETTINGS_THAT_PATCH)
		recording->plans = plan_service_start(recording->directory, &recording->launch);
}

static bool was_prepared(const struct recording *recording, struct error *err)
{
	if (!*recording->refusal.message)
		return true;
	if (recording->child.pid)
		TEMP_FAILURE_RETRY(waitpid(recording->child.pid, NULL, 0));
	*err = recording->refusal;
	return false;
}

static bool start_program(struct recording *recording, const struct recording_request *request,
                          int *status, struct error *err)
{
	CLEANUP(free_cleanup) char *rules = xcalloc(RULES_MAX_BYTES + 1, 1);
	struct run_options options;
	run_options_init(&options, rules);
	options.on_applied = keep_flag;
	options.context = &recording->flags;
	struct launch_counter counters[MAX_COUNTERS] = {0};
	/* The program is looked for early, lest a typing mistake cost the profile under --force. */
	if ((request->pid && !guest_open(&recording->guest, request->pid, err)) ||
	    !read_options(request, &options, err) ||
	    (*options.counters && !counters_choose(options.counters, counters, err)) ||
	    !(request->pid || check_runnable(request->command[0], status, err)) ||
	    !make_launch(recording, request, &options, err))
		return false;
	memcpy(recording->launch.page->counters, counters, sizeof(counters));
	if (request->pid) {
		guest_plan(&recording->guest, recording->directory, &recording->launch);
		prepare_program(recording);
		return was_prepared(recording, err) &&
		       guest_attach(&recording->guest, recording->directory, &recording->launch,
		                    err);
	}
	char **environment = environment_make(recording->directory, &recording->launch);
	bool started = child_start(&recording->child, request->command, environment,
	                           prepare_program, recording, status, err);
	environment_free(environment);
	return started && was_prepared(recording, err);
}

/* The program whose status we owe, even if we fail. */
static struct child *served;
static _Atomic bool has_failed;

/* Ends us with the program's status. The main thread passes signals on until then, and sees
 * has_failed unless we see that the program has ended. */
static void outlast_program(void)
{
	if (!atomic_exchange(&has_failed, true))
		fputs("instprof: the collector gives up; the program stores its own events\n",
		      stderr);
	if (gettid() == getpid())
		child_wait(served);
	while (!served->ended)
		pause();
	_exit(child_status(served));
}

static void destroy(struct recording *recording)
{
	plan_service_stop(recording->plans);
	on_out_of_memory = NULL;
	file_close(recording->launch_fd);
	launch_close(&recording->launch);
	if (recording->guest.pid)
		guest_release(&recording->guest);
	else
		child_release(&recording->child);
	run_words_cleanup(&recording->flags);
	free(recording->directory);
	free(recording);
}

/* Only advice rests on it, so a failure is not worth the run's one warning. A rank's command is of
 * no use without its launcher's. */
static void keep_request(const struct recording *recording)
{
	if (!job_identify(read_variable).nonce)
		run_request_save(recording->directory, &recording->flags, recording->command,
		                 &(struct error){0});
}

bool recording_start(const struct recording_request *request, struct recording **out, int *status,
                     struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));
	recording->command = (const char *const *)request->command;
	recording->on_one_processor = request->on_one_processor;
	recording->launch_fd = -1;
	recording->duration_ns = request->duration_ns;
	if (!request->pid)
		child_prepare(&recording->child, request->streams);
	int failure = STATUS_OWN_FAILURE;
	if (!start_program(recording, request, &failure, err)) {
		sampler_finish(recording->sampler);
		if (recording->directory)
			destination_abandon(recording->directory, recording->launch.id);
		destroy(recording);
		*status = failure;
		return false;
	}
	keep_request(recording);
	served = &recording->child;
	on_out_of_memory = request->streams || request->pid ? NULL : outlast_program;
	const struct launch *launch = &recording->launch;
	recording->namer = namer_create(recording->directory);
	recording->collector = collector_start(recording->directory, launch, recording->launch_fd,
	                                       recording->child.pid, recording->namer);
	if (recording->sampler)
		sampler_start(recording->sampler, recording->namer);
	if (launch->record->settings.flags & SETTING_SUMMARY)
		recording->summarizer = summarizer_start(recording->directory, launch,
		                                         recording->namer, !request->streams);
	*out = recording;
	return true;
}

const char *recording_directory(const struct recording *recording)
{
	return recording->directory;
}

pid_t recording_pid(const struct recording *recording)
{
	return recording->guest.pid ?: recording->child.pid;
}

bool recording_ended(struct recording *recording)
{
	return child_ended(&recording->child);
}

/* A run gets one warning about its profile, from the program or else from us. */
static void report_outcome(void *context)
{
	struct recording *recording = context;
	struct launch_page *page = recording->launch.page;
	int fault = page->fault ? page->fault : recording->totals.fault;
	recording->empty =
	        !recording->totals.calls && !recording->totals.fault && !recording->guest.pid;
	if (page->warned)
		return;
	if (page->stopped)
		print_warning("recording stopped early: %s",
		              page->stopped == LAUNCH_AT_MAX_SIZE ? "the profile reached --max-size"
		                                                  : "the disk is nearly full");
	else if (fault)
		print_warning("%s may be incomplete: %s", recording->directory,
		              fault == EBADMSG ? "a ring file was damaged" : strerror(fault));
	else if (*recording->problem.message)
		print_warning("%s", recording->problem.message);
	else if (recording->empty && !recording->totals.still_running)
		explain_empty_profile(recording->command, &recording->launch);
}

/* Returns what to exit with. */
static int wait_for_end(struct recording *recording)
{
	struct launch_list list = {recording->launch_fd, recording->launch.mapped_bytes};
	if (recording->guest.pid)
		return guest_wait(&recording->guest, recording->directory, list,
		                  recording->duration_ns)
		               ? STATUS_DONE
		               : STATUS_FAILED;
	child_wait(&recording->child);
	if (has_failed)
		outlast_program();
	return child_status(&recording->child);
}

void recording_finish(struct recording *recording, struct recording_result *result)
{
	int exit_status = wait_for_end(recording);
	int status = recording->child.wait_status;
	recording->totals = collector_finish(recording->collector, status);
	int fault = sampler_finish(recording->sampler);
	if (!recording->totals.fault)
		recording->totals.fault = fault;
	if (recording->summarizer)
		summarizer_finish(recording->summarizer, &recording->problem);
	namer_finish(recording->namer, false, &recording->problem);
	if (!run_guarded(report_outcome, recording))
		print_warning("%s may be incomplete: its launch file was cut",
		              recording->directory);

	*result = (struct recording_result){
	        .status = exit_status,
	        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
	        .empty = recording->empty,
	        .directory = TAKE(recording->directory),
	};
	destroy(recording);
}
