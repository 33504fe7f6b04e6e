#include "model/profile.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "model/symbol_table.h"
#include "util/cleanup.h"

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->thread_count; i++) {
		free(profile->threads[i].functions);
		free(profile->threads[i].nodes);
		free(profile->threads[i].call_sites);
	}
	for (size_t i = 0; i < profile->function_count; i++)
		histogram_clear(&profile->functions[i].durations);
	for (size_t i = 0; i < profile->warning_count; i++) {
		free(profile->warnings[i].code);
		free(profile->warnings[i].message);
	}
	for (size_t i = 0; i < profile->unprobed_count; i++)
		free(profile->unprobed[i].callers);
	void *arrays[] = {profile->instructions, profile->unprobed,     profile->processes,
	                  profile->threads,      profile->modules,      profile->functions,
	                  profile->edges,        profile->caller_edges, profile->nodes,
	                  profile->call_sites,   profile->warnings};
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	symbol_table_release(profile->symbols);
	free(profile);
}

uint32_t profile_find_counter(const struct profile *profile, enum counter_event event)
{
	for (uint32_t i = 0; i < profile->counter_count; i++)
		if (profile->counters[i].event == event)
			return i;
	return PROFILE_NONE;
}

bool profile_has_untimed_calls(const struct profile *profile)
{
	for (size_t i = 0; i < profile->function_count; i++)
		if (profile->functions[i].untimed_calls)
			return true;
	return false;
}

bool function_has_counted_callee(const struct profile *profile, uint32_t function)
{
	const struct profile_function *caller = &profile->functions[function];
	for (uint32_t i = 0; i < caller->callee_count; i++)
		if (profile->functions[profile->edges[caller->first_callee + i].callee]
		            .untimed_calls)
			return true;
	return false;
}

bool *functions_above_counted(const struct profile *profile)
{
	/* Without the counts, or with a caller in doubt, any function may have made them. */
	bool is_unknown = profile->lacks_counts;
	for (size_t i = 0; i < profile->edge_count; i++)
		is_unknown |= !profile->edges[i].exact;
	bool *above = xcalloc(profile->function_count, sizeof(*above));
	ARRAY(uint32_t) pending = {0};
	for (uint32_t id = 0; id < profile->function_count; id++) {
		above[id] = is_unknown;
		if (function_is_ever_counted(&profile->functions[id]))
			*ARRAY_PUSH(pending) = id;
	}
	while (pending.count) {
		const struct profile_function *callee =
		        &profile->functions[pending.items[--pending.count]];
		for (uint32_t i = 0; i < callee->caller_count; i++) {
			uint32_t caller =
			        profile->edges[profile->caller_edges[callee->first_caller + i]]
			                .caller;
			if (!above[caller])
				*ARRAY_PUSH(pending) = caller;
			above[caller] = true;
		}
	}
	free(pending.items);
	return above;
}

struct filter_subject function_subject(const struct profile_function *function)
{
	return (struct filter_subject){function->name,
	                               function->signature,
	                               function->symbol,
	                               function->file,
	                               function->source ? function->source->module->name : NULL,
	                               function->line,
	                               function->kind == FUNCTION_LIBRARY};
}

/* The binomial error of a share of the time. A sample also stands for the preemption that came with
 * its time. One is added, so that a function that got none has a margin too. */
static uint64_t margin_of(const struct profile *profile, uint64_t ns, uint64_t preempted_ns)
{
	const uint64_t *totals = profile->totals.exclusive;
	double all = (double)totals[METRIC_TIME], part = fmin((double)ns, all);
	double cpu = all - (double)totals[METRIC_OFF_CPU];
	double running = cpu + (double)preempted_ns;
	double whole = part <= running ? running : all;
	if (cpu <= 0)
		return 0;
	/* Samples may have missed much of the time, which then rests on the few. */
	double period =
	        fmax(profile->sampling.period_ns, cpu / ((double)profile->sampling.samples + 1));
	period *= running / cpu;
	double variance = (part * (1 - part / whole) + period) * period;
	return (uint64_t)fmin(NORMAL_95 * sqrt(variance), (double)INT64_MAX);
}

uint64_t profile_margin_ns(const struct profile *profile, uint64_t ns)
{
	return margin_of(profile, ns, profile->totals.exclusive[METRIC_PREEMPTED]);
}

uint64_t profile_cpu_margin_ns(const struct profile *profile, uint64_t cpu_ns)
{
	return margin_of(profile, cpu_ns, 0);
}

const char *profile_sample_source(const struct profile *profile)
{
	if (!profile_has_samples(profile))
		return NULL;
	return profile->sampling.sampler == SAMPLER_PERF ? "perf" : "timer";
}

bool profile_require_calls(const struct profile *profile, struct error *err)
{
	if (profile->totals.calls || profile->node_count > 1)
		return true;
	fail(err, "%s holds no calls: %s", profile->path, profile->empty_cause);
	for (size_t i = 0; i < profile->warning_count; i++) {
		const struct profile_warning *warning = &profile->warnings[i];
		if (!profile->complete || strcmp(warning->code, "unmatched-pattern") == 0) {
			fail(err, "%s holds no calls: %s (%s)", profile->path, profile->empty_cause,
			     warning->message);
			break;
		}
	}
	return fail_hint(err, "%s", profile->empty_hint);
}

bool profile_require_events(const struct profile *profile, const char *view, struct error *err)
{
	if (profile->has_events)
		return true;
	fail(err, "%s needs events, but %s was recorded with --summary and holds only totals", view,
	     profile->path);
	return fail_hint(err,
	                 "record without --summary, or add --keep SIZE to keep the newest events");
}

void profile_warn(struct profile *profile, const char *code, const char *format, ...)
{
	CLEANUP(free_cleanup) char *message = NULL;
	va_list args;
	va_start(args, format);
	if (vasprintf(&message, format, args) < 0)
		out_of_memory();
	va_end(args);
	for (size_t i = 0; i < profile->warning_count; i++)
		if (strcmp(profile->warnings[i].message, message) == 0)
			return;
	profile->warnings = xreallocarray(profile->warnings, profile->warning_count + 1,
	                                  sizeof(*profile->warnings));
	profile->warnings[profile->warning_count++] =
	        (struct profile_warning){xstrdup(code), TAKE(message)};
}

uint32_t *profile_path(const struct profile *profile, uint32_t node)
{
	uint32_t *functions = xcalloc(profile->nodes[node].depth, sizeof(*functions));
	for (; node != PROFILE_ROOT; node = profile->nodes[node].parent)
		functions[profile->nodes[node].depth - 1] = profile->nodes[node].function;
	return functions;
}

const char *function_kind_name(enum function_kind kind)
{
	static const char *const names[] = {[FUNCTION_CODE] = "function",
	                                    [FUNCTION_ZONE] = "zone",
	                                    [FUNCTION_LIBRARY] = "library",
	                                    [FUNCTION_FOLDED] = "folded"};
	return names[kind];
}

uint64_t waiting_of(const struct profile_totals *totals)
{
	uint64_t off_cpu_ns = totals->exclusive[METRIC_OFF_CPU];
	return off_cpu_ns - MIN(off_cpu_ns, totals->exclusive[METRIC_PREEMPTED]);
}

char *process_end_text(const struct profile_process *process)
{
	switch (process->end) {
	case PROCESS_RUNNING:
		return xstrdup("is still running");
	case PROCESS_EXITED:
		return process->end_code < 0
		               ? xstrdup("exited")
		               : xasprintf("exited with status %d", process->end_code);
	case PROCESS_SIGNALED: {
		const char *name = sigabbrev_np(process->end_code);
		return name ? xasprintf("was killed by SIG%s", name)
		            : xasprintf("was killed by signal %d", process->end_code);
	}
	case PROCESS_DETACHED:
		return xstrdup("went on after the recording");
	case PROCESS_EXECED:
		return xstrdup("executed another program");
	case PROCESS_END_UNSEEN:
		return xstrdup("ended by _exit or a signal");
	default:
		return xstrdup("ended abruptly (by a signal, or _exit)");
	}
}

bool profile_address(const struct profile *profile, uint32_t process, uint32_t catalog_id,
                     struct profile_address *out)
{
	const struct symbol_table *symbols = profile->symbols;
	if (process >= symbols->process_catalogs.count)
		return false;
	const struct named_address *address =
	        catalog_address(symbols, symbols->process_catalogs.items[process], catalog_id);
	if (address)
		*out = address->name;
	return address;
}

void counter_merge(struct profile_counter *counter, const struct profile_counter *other)
{
	counter->flags |= other->flags;
	counter->step = MAX(counter->step, other->step);
	counter->running_share = MIN(counter->running_share, other->running_share);
}
