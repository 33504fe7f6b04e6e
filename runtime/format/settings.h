/* How a run is recorded: the flags of `instprof record` and of INSTPROF_OPTIONS. Signal-safe. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum setting_flag {
	SETTING_OFF = 1 << 0,
	SETTING_LEAN = 1 << 1,
	SETTING_SUMMARY = 1 << 2,
	SETTING_PAUSED = 1 << 3,
	SETTING_CALL_SITES = 1 << 4,
	SETTING_LOCKS = 1 << 5,
	SETTING_HEAP = 1 << 6,
	SETTING_MONOTONIC = 1 << 7, /* Use CLOCK_MONOTONIC even where the counter is sound. */
	SETTING_COLLECTOR = 1 << 8, /* Set by `record`: rings get room for a collector's delay. */
	SETTING_SAMPLE = 1 << 9,
	SETTING_PATCH = 1 << 10,         /* Executables without probes get them. */
	SETTING_PATCH_MODULES = 1 << 11, /* And the libraries that a rule names. */
	SETTING_ATTACHED = 1 << 12,      /* The process was running already. */
	SETTING_LIBRARY_CALLS = 1 << 13,
	SETTING_VALUES = 1 << 14, /* Of the functions that a rule names. */
	SETTING_COUNTERS = 1 << 15,
};

/* Each of these takes a plan. */
#define SETTINGS_THAT_PATCH                                                                        \
	(SETTING_PATCH | SETTING_PATCH_MODULES | SETTING_LIBRARY_CALLS | SETTING_VALUES)

/* Stored in profiles. */
struct settings {
	uint64_t flags;
	uint64_t max_bytes;
	uint64_t keep_bytes;
	uint64_t max_paths;
};

struct run_option;

struct run_options {
	struct settings settings;
	char *rules; /* The caller's buffer of RULES_MAX_BYTES + 1, zeroed. */
	size_t rules_length;
	char ring_directory[1024]; /* Absolute, or empty. */
	char counters[256];        /* Names, separated by commas. */
	int32_t sample_hertz;      /* -1 unless it was given. */
	unsigned bad_line;         /* After a failure: the filter file's line, or 0. */
	/* Unless NULL, it is told of each option that has been applied. */
	void (*on_applied)(void *context, const struct run_option *option, const char *value);
	void *context;
};

struct run_option {
	const char *name;     /* Without the dashes. */
	const char *argument; /* NULL for a switch. */
	const char *help;
	bool needs_collector;
	uint64_t flag;
	const char *(*parse)(struct run_options *options, const char *value);
};

/* Ends with a row whose name is NULL. */
extern const struct run_option run_option_table[];

void run_options_init(struct run_options *options, char *rules);
/* Whether the options ask for samples, as --lean does unless the rate is 0. */
bool run_options_sample(const struct run_options *options);
const struct run_option *run_option_find(const char *name, size_t length);
/* Returns what is wrong with the value, or NULL. */
const char *run_option_apply(struct run_options *options, const struct run_option *option,
                             const char *value);

/* Applies the words of INSTPROF_OPTIONS, which may be quoted with ' or ". Each word that cannot
 * be applied is skipped, and passed to `complain` with what is wrong. */
void run_options_parse(struct run_options *options, const char *text, bool has_collector,
                       void (*complain)(const char *word, const char *problem, unsigned line));
