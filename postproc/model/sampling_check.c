#include "model/sampling_check.h"

#include <errno.h>
#include <sys/param.h>

#include "model/bridges.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	/* Fewer lost samples than this part change no share by more than its margin. */
	HARMLESS_LOSS_DIVISOR = 50,
	/* Samples on a guessed path are told of from this many, and this part of all. */
	LEAST_GUESSED = 10,
	HARMLESS_GUESS_DIVISOR = 20,
	/* A wait that may be another function's is told of from this long, and this part of all. */
	LEAST_UNSEEN_WAIT_NS = 20000000,
	HARMLESS_WAIT_DIVISOR = 20,
	/* So much CPU time cannot pass without a sample by chance. */
	LEAST_UNSAMPLED_NS = 200000000,
	/* Above this level, kernel.perf_event_paranoid refuses users samples in the kernel. */
	MOST_PARANOIA = 1,
};

#define FOR_PERF "For perf's finer samples"
#define SYSCTL_CURE "sudo sysctl kernel.perf_event_paranoid=1"
#define DOCKER_CURE "docker run --cap-add PERFMON"

static const char *how_to_get_perf(const struct trace_launch *launch)
{
	if (!(launch->record.settings.flags & SETTING_COLLECTOR))
		return FOR_PERF ", start the program with 'instprof record'";
	/* The sysctl refuses with EACCES, and a container's seccomp filter with EPERM. */
	if (launch->perf_refusal == EACCES && launch->perf_paranoia > MOST_PARANOIA)
		return FOR_PERF ": " SYSCTL_CURE;
	switch (launch->perf_refusal) {
	case 0:
		return NULL;
	case EPERM:
		return launch->perf_paranoia > MOST_PARANOIA ? FOR_PERF
		               ": " DOCKER_CURE ", and on its host " SYSCTL_CURE
		                                             : FOR_PERF ": " DOCKER_CURE;
	case ENOMEM:
		return FOR_PERF ", allow more locked memory with 'ulimit -l'";
	case EMFILE:
		return FOR_PERF ", allow more open files with 'ulimit -n'";
	default:
		return "perf's samples are finer, but this system did not allow perf_event_open";
	}
}

static void check_losses(const struct trace_launch *launch, struct profile *profile)
{
	if (launch->lost_samples > profile->sampling.samples / HARMLESS_LOSS_DIVISOR)
		profile_warn(profile, "samples-lost",
		             "the collector fell behind and lost up to %s samples, so the times of "
		             "counted functions rest on part of the run; lower --sample-rate",
		             format_count(launch->lost_samples).text);
	if (launch->throttlings)
		profile_warn(
		        profile, "samples-lost",
		        "the kernel held back samples, so the times of counted functions rest on "
		        "part of the run; keep --sample-rate below "
		        "kernel.perf_event_max_sample_rate");
	if (launch->sampler_died)
		profile_warn(
		        profile, "samples-lost",
		        "the collector was killed, so the times of counted functions rest on the "
		        "samples up to then");
}

/* Adds up a thread's samples by the junction on their path. */
static void count_guesses(struct tally *tally, const struct tally_thread *thread, uint64_t *samples)
{
	CLEANUP(bridges_clear) struct bridges bridges = {.tally = tally, .costs = &thread->cells};
	for (size_t i = 0; i < thread->samples.list.count; i++) {
		const struct sample_row *row = &thread->samples.list.items[i];
		uint32_t anchor = tally->cells.items[row->path].routine;
		if (tally->sample_names.places.items[row->place].kind < PLACE_RUNTIME)
			samples[bridge_junction(&bridges, anchor, row->chain)] += row->count;
	}
}

static void check_guesses(const struct session *session, struct profile *profile)
{
	size_t count = session->symbols->routines.count;
	CLEANUP(free_cleanup) uint64_t *samples = xcalloc(count, sizeof(*samples));
	for (size_t i = 0; i < session->tally.threads.count; i++)
		count_guesses(session->replay.tally, &session->tally.threads.items[i], samples);
	samples[UNKNOWN_ROUTINE] = 0;
	uint64_t guessed = 0;
	size_t worst = UNKNOWN_ROUTINE;
	for (size_t i = 0; i < count; i++) {
		guessed += samples[i];
		worst = samples[i] > samples[worst] ? i : worst;
	}
	if (guessed >= LEAST_GUESSED &&
	    guessed > profile->sampling.samples / HARMLESS_GUESS_DIVISOR)
		profile_warn(
		        profile, "stacks-cut",
		        "%.0f%% of the samples did not reach to the end of the stack, so the time "
		        "of %s may be under the wrong caller; name its callers with --timed",
		        100.0 * (double)guessed / (double)profile->sampling.samples,
		        session->symbols->routines.items[worst].function.name);
}

/* Where no collector saw a thread wait, the wait stays with the innermost timed function. */
static void check_waits(struct profile *profile)
{
	const struct profile_function *worst = NULL;
	uint64_t longest_ns = MAX(LEAST_UNSEEN_WAIT_NS,
	                          profile->totals.exclusive[METRIC_TIME] / HARMLESS_WAIT_DIVISOR);
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (waiting_of(&function->totals) > longest_ns &&
		    function_has_counted_callee(profile, i)) {
			worst = function;
			longest_ns = waiting_of(&function->totals);
		}
	}
	if (worst)
		profile_warn(
		        profile, "waits-unseen",
		        "the %s of waiting in %s may belong to the counted functions under it; "
		        "to tell, %sname them with --timed",
		        format_duration(longest_ns).text, worst->name,
		        profile->settings & SETTING_COLLECTOR
		                ? ""
		                : "start the program with 'instprof record --lean', or ");
}

static void check_silence(struct profile *profile)
{
	const uint64_t *totals = profile->totals.exclusive;
	if (!profile->running && profile_has_untimed_calls(profile) &&
	    totals[METRIC_TIME] > totals[METRIC_OFF_CPU] + LEAST_UNSAMPLED_NS)
		profile_warn(
		        profile, "samples-lost",
		        "no sample was taken, so the time of counted functions is in their "
		        "callers'; the timer needs room in 'ulimit -i', and perf the program's "
		        "own pid namespace");
}

void sampling_check(const struct session *session, struct profile *profile)
{
	struct profile_sampling *sampling = &profile->sampling;
	bool had_perf = false;
	for (size_t i = 0; i < session->trace.launches.count; i++) {
		const struct trace_launch *launch = &session->trace.launches.items[i];
		if (!(launch->record.settings.flags & SETTING_SAMPLE))
			continue;
		had_perf |= launch->used_perf;
		check_losses(launch, profile);
		if (!sampling->hint)
			sampling->hint = how_to_get_perf(launch);
	}
	if (sampling->samples)
		check_guesses(session, profile);
	else if (profile->settings & SETTING_SAMPLE)
		check_silence(profile);
	if (profile->settings & SETTING_SAMPLE && !sampling->wait_samples)
		check_waits(profile);
	/* Samples of waits come with either source. */
	if (sampling->sampler == SAMPLER_PERF && !had_perf)
		sampling->sampler = SAMPLER_TIMER;
}
