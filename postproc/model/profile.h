/* A loaded profile, as plain arrays. Ids are indices into them. The profile owns every pointer,
 * and no string is NULL unless its comment says so. Strings hold whatever bytes the program gave.
 *
 * Times are nanoseconds. Durations have the probes' cost taken out unless `raw` is set. Instants
 * (start_ns, end_ns, time_ns) are wall-clock, and count from the profile's start. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "filter/filter.h"
#include "format/sample.h"
#include "model/histogram.h"
#include "model/metric.h"
#include "trace/counters.h"
#include "util/error.h"

#define PROFILE_NONE UINT32_MAX
/* The node above every thread's entry function. It has no function, and holds the grand totals. */
#define PROFILE_ROOT 0

struct counter_amounts {
	uint64_t exclusive, inclusive;
};

struct profile_totals {
	uint64_t calls;
	/* By enum metric. An inclusive figure counts a stretch once under recursion. */
	uint64_t exclusive[SHOWN_METRICS], inclusive[SHOWN_METRICS];
	struct counter_amounts counters[MAX_COUNTERS]; /* As in profile.counters. */
};

enum process_end {
	PROCESS_END_UNKNOWN, /* It is gone without a word: _exit, or a signal that nobody saw. */
	PROCESS_RUNNING,
	PROCESS_EXITED,   /* end_code is the status, or -1 when it is not known. */
	PROCESS_SIGNALED, /* end_code is the signal. */
	PROCESS_EXECED,   /* It replaced itself with another program. */
	PROCESS_DETACHED, /* It went on after `attach` had ended. */
	/* A child gone without a word under `attach`, which does not see the usual _exit. */
	PROCESS_END_UNSEEN,
};

/* One program image: after exec, the same pid appears again. */
struct profile_process {
	char *host;
	int pid, parent_pid;
	int rank;       /* -1 outside an MPI job. */
	char **command; /* Ends with NULL. */
	size_t command_count;
	char *directory; /* Where it started; may be empty. */
	uint32_t launch; /* Below launch_count. */
	enum process_end end;
	int end_code;
	uint64_t start_ns, end_ns;
	uint64_t
	        count; /* 1, or how many ended processes a summary has added up here, with pid 0. */
	uint64_t lost_calls;
	struct profile_totals totals;
	/* By counter: the share of its launch for which the event had no turn on the hardware. */
	double missed_shares[MAX_COUNTERS];
};

struct profile_thread_function {
	uint32_t function;
	struct profile_totals totals;
};

struct profile_thread_node {
	uint32_t node;
	struct profile_totals totals;
};

struct profile_thread {
	uint32_t process;
	int tid;
	char *name;
	uint64_t start_ns, end_ns;
	bool ended;     /* Its end was recorded. */
	uint64_t count; /* 1, or how many ended threads a summary has added up here, with tid 0. */
	struct profile_totals totals;
	/* The innermost frame that was open when its events stopped, or PROFILE_ROOT. Follow
	 * `parent` for the rest. In a running program this is the thread's current stack. */
	uint32_t open_node;
	struct profile_thread_function *functions; /* Those that it ran, each once. */
	size_t function_count;
	struct profile_thread_node *nodes; /* Only with profile_options.thread_nodes. */
	size_t node_count;
	struct profile_call_site *call_sites; /* The same. */
	size_t call_site_count;
	uint64_t overhead_cpu_ns; /* What slowed it down. */
};

struct profile_module {
	char *name;     /* Base name. */
	char *path;     /* Where it was loaded from. */
	char *key;      /* Names its copy in the symbol store. */
	char *build_id; /* In hex; may be empty. */
	bool executable;
	int64_t mtime; /* Seconds since the epoch, or 0. */
	unsigned address_bits;
	const struct symbol_module *source; /* What the symbolizer gave, or NULL. */
};

enum function_kind {
	FUNCTION_CODE,
	FUNCTION_ZONE,
	FUNCTION_FOLDED,  /* Stands for the paths past --max-paths. Appears only in the tree. */
	FUNCTION_LIBRARY, /* Of a library without probes, as --library-calls sees it. */
};

struct profile_function {
	enum function_kind kind;
	char *name;
	char *signature;
	char *symbol; /* As in the symbol table: mangled. */
	char *file;   /* NULL when unknown. */
	uint32_t line;
	uint32_t module;
	uint64_t address; /* Link-time. */
	const struct symbol_function
	        *source;             /* What the symbolizer gave; NULL unless it is code. */
	const struct recipe *recipe; /* NULL unless its values were kept. */
	uint32_t cycle;      /* 0, or the number (from 1) of its cycle of mutual recursion. */
	bool recursive;      /* It calls itself, directly or through its cycle. */
	bool timed;          /* False when only counted: no percentiles, and times from samples. */
	bool is_asked_timed; /* --timed or --args named it. */
	bool distorted;      /* Its measured time was mostly probe cost. */
	struct profile_totals totals;
	uint64_t root_calls;
	uint64_t untimed_calls; /* The part of totals.calls that --lean only counted. */
	uint64_t probe_ns;      /* Probe cost that fell in its exclusive time. */
	struct histogram durations;
	uint32_t cuts; /* enum cut_cause: why some of `durations` end at a tail call. */
	/* The inclusive time that `durations` lack because it follows tail calls; 0 if little. */
	uint64_t tail_ns;
	/* With samples: the part of its exclusive time on the CPU that lies in its own machine
	 * code, and how many fell in all of that time. */
	uint64_t self_ns, samples;
	bool exclusive_sampled, inclusive_sampled; /* The figure has a margin. */
	uint32_t first_instruction, instruction_count;
	/* Its callees are edges[first_callee] onwards; its callers are the edges whose indices
	 * stand at caller_edges[first_caller] onwards. */
	uint32_t first_callee, callee_count;
	uint32_t first_caller, caller_count;
};

/* Sorted by caller, then callee. */
struct profile_edge {
	uint32_t caller, callee;
	bool exact;
	struct profile_totals totals; /* The callee's, in these calls. */
};

/* One call path. A parent's id is below its children's, so a loop forwards runs top-down and a
 * loop backwards bottom-up. Depth can be millions: do not recurse. */
struct profile_node {
	uint32_t function;
	uint32_t parent;                    /* PROFILE_NONE for the root. */
	uint32_t first_child, next_sibling; /* PROFILE_NONE at the end. In no particular order. */
	uint32_t depth;                     /* The root's is 0. */
	bool outermost;                     /* No ancestor has the same function. */
	bool calls_estimated; /* Counted calls were shared out between it and other paths. */
	struct profile_totals totals;
};

/* Recorded with --call-sites. */
struct profile_call_site {
	uint32_t caller, callee; /* The caller is PROFILE_NONE for a root. */
	char *file;              /* NULL when unknown. */
	uint32_t line;
	uint64_t calls;
	uint64_t inclusive_ns, off_cpu_ns;
};

struct profile_sampling {
	enum sampler sampler; /* SAMPLER_NONE when there are no samples. */
	uint64_t samples;     /* On the CPU, those in the probes included. */
	uint64_t wait_samples;
	const char *hint; /* How to get finer samples, or NULL. */
	double period_ns; /* The time that a sample stands for; longer ones weigh more in this mean.
	                   */
};

/* A function's time and events at one address. Sorted by function, module and address. Those of a
 * function that has samples add up to its exclusive time on the CPU. */
struct profile_instruction {
	uint32_t function;
	uint32_t module;   /* PROFILE_NONE when the address is unknown. */
	uint64_t address;  /* Link-time. For a call of unprobed code, its last byte. */
	uint32_t unprobed; /* What it called; PROFILE_NONE for the instruction's own time. */
	uint64_t self_ns, samples;
	/* As in profile.counters. Those in unprobed code count as the call's own. */
	uint64_t events[MAX_COUNTERS];
};

struct profile_unprobed_caller {
	uint32_t function;
	uint64_t self_ns, samples;
};

/* A function without probes, or one of the kernel's. Its time is part of its callers' exclusive
 * time. */
struct profile_unprobed {
	/* `memcpy`, `memcpy@plt`, `(unnamed)`, or `(in malloc)` for what has no name and ran under
	 * a call of malloc. The other two are the function's. */
	char *name, *signature, *symbol;
	uint32_t module;
	uint64_t self_ns, samples;
	struct profile_unprobed_caller *callers; /* The longest first. */
	size_t caller_count;
};

/* An event of --counters. */
struct profile_counter {
	const char *name; /* As it was given. */
	enum counter_event event;
	uint32_t flags;       /* enum counter_flag */
	uint32_t step;        /* The most events that one sample stood for. */
	double running_share; /* Below 1, it was multiplexed and its amounts are scaled. */
};

/* A rate between two of the profile's counters. */
struct profile_ratio {
	const struct ratio_row *row;
	uint32_t part, whole;
};

struct profile_warning {
	char *code;
	char *message;
};

struct profile {
	char *path;
	struct profile_process *processes;
	struct profile_thread *threads;
	struct profile_module *modules;
	struct profile_function *functions;
	struct profile_edge *edges;
	uint32_t *caller_edges;
	struct profile_node *nodes;
	struct profile_call_site *call_sites;
	struct profile_warning *warnings;
	struct profile_instruction *instructions;
	struct profile_unprobed *unprobed;
	size_t instruction_count, unprobed_count;
	size_t process_count, thread_count, module_count, function_count, edge_count, node_count;
	size_t call_site_count, warning_count, cycle_count, launch_count;

	unsigned format_version;
	bool complete;
	uint64_t lost_calls; /* A lower bound. */
	bool running;
	bool raw;
	uint64_t settings; /* The SETTING_ flags of any of its processes. */
	bool has_events;   /* False after --summary without --keep. */
	bool summarized;   /* Recorded with --summary. */
	bool folded;       /* Some paths were folded. */
	bool lean;         /* Recorded with --lean. */
	bool with_locks;   /* Recorded with --locks. */
	bool with_heap;    /* Recorded with --heap. */
	const char *rules; /* The run's filter, as in a filter file, or NULL. */
	/* It is lean, and --where, if given, may have chosen calls that made counted ones. */
	bool counts_matter;
	bool lacks_counts; /* It is lean, and a window or --where left the counted calls out. */
	int64_t start_unix_ns;
	uint64_t duration_ns; /* Wall-clock, from the start to the last event. */
	uint64_t disk_bytes;

	/* Views take a metric's row from here, so that a recording can name metrics of its own. */
	struct metric_row metrics[SHOWN_METRICS];
	/* Set for a metric that anything was charged to. Setting it sooner makes zero a result. */
	bool has_metric[SHOWN_METRICS];
	struct profile_counter counters[MAX_COUNTERS];
	struct profile_ratio ratios[COUNTER_RATIOS];
	size_t counter_count, ratio_count;

	/* Over all threads: inclusive equals exclusive, and is the 100% of every share. */
	struct profile_totals totals;
	uint64_t overhead_ns; /* Probe cost and the runtime's other work. */
	double call_cost_ns;  /* What one timed call's probes cost. */
	double slowdown;      /* Measured CPU time over corrected CPU time; at least 1. */
	uint64_t measured_cpu_ns, measured_off_cpu_ns; /* With the overhead in them. */

	struct profile_sampling sampling;

	/* Private. */
	struct symbol_table *symbols; /* Holds the strings. */
	const char *empty_cause, *empty_hint;
};

struct profile_patterns {
	const char *const *items;
	size_t count;
};

/* Zero loads everything. Borrowed until the load ends, or the reader is closed. */
struct profile_options {
	const char *thread;  /* Comma-separated tids or name patterns. */
	const char *process; /* Comma-separated pids, `rank:N`, or patterns of program names. */
	/* Calls that start in the window are counted, and time is clipped to it. 0 is no end. */
	uint64_t from_ns, to_ns;
	struct profile_patterns hide;
	const struct call_choices *choices; /* Show only the chosen calls, and their callees. */
	bool with_unchosen_callers; /* Show the calls outside those too, as replay_call.unchosen. */
	bool raw;
	bool lists_calls;              /* For a reader that has no use for counts. */
	bool shows_call_sites;         /* Warn if their figures are partial. */
	bool folds_threads;            /* For a reader that only saves: see ended_threads.h. */
	bool thread_nodes;             /* Fill profile_thread.nodes. */
	uint64_t max_paths;            /* Fold further paths; 0 is no limit. */
	struct symbolizer *symbolizer; /* One that has the files open already, or NULL. */
	/* Called now and then, on the caller's thread, in arbitrary units. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

struct replay_listener;

/* Reads the profile in the directory `path`: see trace/locate.h. options and listener may be NULL.
 * Damage gives warnings and complete = false; a failure means that nothing could be read. */
bool profile_load(const char *path, const struct profile_options *options,
                  const struct replay_listener *listener, struct profile **out, struct error *err);
void profile_destroy(struct profile *profile);

static inline void profile_cleanup(struct profile **profile)
{
	profile_destroy(*profile);
}

bool profile_has_untimed_calls(const struct profile *profile);
/* Such calls have no durations, so their time lies in the caller's own. */
bool function_has_counted_callee(const struct profile *profile, uint32_t function);
/* Marks, by id, the functions whose calls may hold such calls, at any depth. Free it. */
bool *functions_above_counted(const struct profile *profile);

static inline bool function_is_ever_counted(const struct profile_function *function)
{
	return function->untimed_calls || !function->timed;
}

struct filter_subject function_subject(const struct profile_function *function);

/* The part of the exclusive time spent asleep or blocked, rather than preempted. */
uint64_t waiting_of(const struct profile_totals *totals);

static inline bool profile_has_samples(const struct profile *profile)
{
	return profile->sampling.sampler != SAMPLER_NONE;
}

/* Without samples, a function that was only counted has no time. */
static inline bool profile_has_time(const struct profile *profile, uint32_t function)
{
	return profile->functions[function].timed || profile_has_samples(profile);
}

/* The calls that a function's inclusive time covers. */
static inline uint64_t profile_calls_with_time(const struct profile *profile, uint32_t function)
{
	const struct profile_function *of = &profile->functions[function];
	return of->totals.calls - (profile_has_samples(profile) ? 0 : of->untimed_calls);
}

/* Standard errors in a margin of 95%. */
#define NORMAL_95 1.96

/* Half the 95% interval of a time that samples gave; 0 without samples. It fits self_ns, a figure
 * that profile_function says is sampled, and that figure on any of the function's edges or paths.
 */
uint64_t profile_margin_ns(const struct profile *profile, uint64_t ns);
/* The same for CPU time, whose margin preemption does not widen. */
uint64_t profile_cpu_margin_ns(const struct profile *profile, uint64_t cpu_ns);
/* "perf" or "timer"; NULL without samples. */
const char *profile_sample_source(const struct profile *profile);

/* Fails, naming the likely cause and its fix, when the profile holds no call. */
bool profile_require_calls(const struct profile *profile, struct error *err);
/* Fails, naming the way out, when the profile holds only totals. `view` is what needs events. */
bool profile_require_events(const struct profile *profile, const char *view, struct error *err);

/* Adds a warning, unless the same one is there already. */
void profile_warn(struct profile *profile, const char *code, const char *format, ...)
        PRINTF_LIKE(3);

/* Returns the functions from the root down to `node`: nodes[node].depth of them. Free it. */
uint32_t *profile_path(const struct profile *profile, uint32_t node);

/* "function", "zone", "folded" or "library". */
const char *function_kind_name(enum function_kind kind);
/* "exited with status 1", "was killed by SIGSEGV" and so on. Free it. */
char *process_end_text(const struct profile_process *process);

struct profile_address {
	const char *name; /* The function or variable that covers it, or NULL. */
	uint64_t offset;  /* From that symbol's start. */
	const char *file; /* NULL when unknown. */
	uint32_t line;
	const char *module; /* Base name; NULL when the address is in no module. */
	uint64_t address;   /* Link-time. */
};

/* Names an entry of a process's catalog, which notes refer to by id. Works in a listener and after
 * the load. The strings last as long as the profile. False when there is no such entry. */
bool profile_address(const struct profile *profile, uint32_t process, uint32_t catalog_id,
                     struct profile_address *out);

static inline const struct metric_row *profile_metric(const struct profile *profile,
                                                      enum metric metric)
{
	return metric < SHOWN_METRICS ? &profile->metrics[metric] : &metric_table[metric];
}

/* An index into profile.counters, or PROFILE_NONE. */
uint32_t profile_find_counter(const struct profile *profile, enum counter_event event);

static inline enum metric_unit profile_counter_unit(const struct profile_counter *counter)
{
	return counter->event == COUNTER_TASK_CLOCK ? UNIT_NANOSECONDS : UNIT_COUNT;
}

/* False if some of its events are known to be missing. */
static inline bool counter_is_whole(const struct profile_counter *counter)
{
	return !(counter->flags & (COUNTER_LOST | COUNTER_UNFINISHED)) &&
	       counter->running_share > 0;
}

/* Whether each sample stood for one event, so that even a single call's count is exact. */
static inline bool counter_is_exact(const struct profile_counter *counter)
{
	return counter->step <= 1 && counter->running_share >= 1 && counter_is_whole(counter);
}

/* Makes it describe the sum of its amounts and another run's. */
void counter_merge(struct profile_counter *counter, const struct profile_counter *other);

/* Loops over the extra metrics that a profile has. */
#define FOR_EACH_EXTRA_METRIC(metric, profile)                                                     \
	for (enum metric metric = FIRST_EXTRA_METRIC; (metric) < SHOWN_METRICS; (metric)++)        \
		if ((profile)->has_metric[metric])

/* Adds the calls and the exclusive figures. */
static inline void profile_totals_add_own(struct profile_totals *sum,
                                          const struct profile_totals *part)
{
	sum->calls += part->calls;
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++)
		sum->exclusive[metric] += part->exclusive[metric];
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		sum->counters[i].exclusive += part->counters[i].exclusive;
}

static inline void profile_totals_add_inclusive(struct profile_totals *sum,
                                                const struct profile_totals *part)
{
	for (enum metric metric = 0; metric < SHOWN_METRICS; metric++)
		sum->inclusive[metric] += part->inclusive[metric];
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		sum->counters[i].inclusive += part->counters[i].inclusive;
}

static inline void profile_totals_add(struct profile_totals *sum, const struct profile_totals *part)
{
	profile_totals_add_own(sum, part);
	profile_totals_add_inclusive(sum, part);
}
