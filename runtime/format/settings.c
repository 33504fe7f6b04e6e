#include "format/settings.h"

#include <string.h>

#include "filter/rules.h"
#include "system/files.h"

/* Returns what follows the digits, or NULL when there are none or too many. */
static const char *parse_digits(const char *text, uint64_t *number, uint64_t *scale)
{
	const char *next = text;
	for (; *next >= '0' && *next <= '9'; next++) {
		if (*number > (1ULL << 56) || *scale > (1ULL << 20))
			return NULL;
		*number = *number * 10 + (*next - '0');
		*scale *= 10;
	}
	return next == text ? NULL : next;
}

static const char *parse_size(const char *text, uint64_t *bytes)
{
	static const char problem[] = "expected a size such as 500M or 1.5G";
	uint64_t number = 0;
	while (*text >= '0' && *text <= '9' && number < (1ULL << 56))
		number = number * 10 + (*text++ - '0');
	uint64_t divisor = 1;
	if (*text == '.' && !(text = parse_digits(text + 1, &number, &divisor)))
		return problem;

	static const char units[] = "kmgt";
	const char *unit = *text ? strchr(units, *text | ' ') : NULL;
	unsigned shift = unit ? 10 * (unit - units + 1) : 0;
	text += unit != NULL;
	text += unit && *text == 'i';
	text += (*text | ' ') == 'b';
	if (*text || !number || number > UINT64_MAX >> shift)
		return problem;
	*bytes = (number << shift) / divisor;
	return NULL;
}

static const char *parse_max_size(struct run_options *options, const char *value)
{
	return parse_size(value, &options->settings.max_bytes);
}

static const char *parse_keep(struct run_options *options, const char *value)
{
	return parse_size(value, &options->settings.keep_bytes);
}

static const char *parse_max_paths(struct run_options *options, const char *value)
{
	uint64_t paths = 0;
	for (; *value >= '0' && *value <= '9' && paths <= UINT32_MAX; value++)
		paths = paths * 10 + (*value - '0');
	if (*value || !paths || paths > 100000000)
		return "expected a number from 1 to 100000000";
	options->settings.max_paths = paths;
	return NULL;
}

static const char *parse_sample_rate(struct run_options *options, const char *value)
{
	uint64_t hertz = 0, scale = 1;
	const char *rest = parse_digits(value, &hertz, &scale);
	if (!rest || *rest || hertz > 100000)
		return "expected samples a second, from 0 to 100000";
	options->sample_hertz = (int32_t)hertz;
	return NULL;
}

static const char *parse_counters(struct run_options *options, const char *value)
{
	struct path list;
	path_set(&list, options->counters, *options->counters ? "," : "", value, NULL);
	if (!*value || list.length >= sizeof(options->counters))
		return "expected a few events, such as page-faults,context-switches";
	text_copy(options->counters, sizeof(options->counters), list.text);
	return NULL;
}

static const char *add_rule(struct run_options *options, enum rule_kind kind, const char *pattern)
{
	return rules_append(options->rules, RULES_MAX_BYTES, &options->rules_length, kind,
	                    (struct glob){pattern, strlen(pattern)});
}

static const char *parse_exclude(struct run_options *options, const char *value)
{
	return add_rule(options, RULE_EXCLUDE, value);
}

static const char *parse_only(struct run_options *options, const char *value)
{
	return add_rule(options, RULE_ONLY, value);
}

static const char *parse_timed(struct run_options *options, const char *value)
{
	return add_rule(options, RULE_TIMED, value);
}

static const char *parse_patch_module(struct run_options *options, const char *value)
{
	return add_rule(options, RULE_PATCH_MODULE, value);
}

static const char *parse_args(struct run_options *options, const char *value)
{
	return add_rule(options, RULE_ARGS, value);
}

static const char *parse_filter(struct run_options *options, const char *value)
{
	return rules_append_file(options->rules, RULES_MAX_BYTES, &options->rules_length, value,
	                         &options->bad_line);
}

static const char *parse_clock(struct run_options *options, const char *value)
{
	if (strcmp(value, "monotonic") == 0)
		options->settings.flags |= SETTING_MONOTONIC;
	else if (strcmp(value, "auto") == 0)
		options->settings.flags &= ~(uint64_t)SETTING_MONOTONIC;
	else
		return "expected auto or monotonic";
	return NULL;
}

static const char *parse_ring_directory(struct run_options *options, const char *value)
{
	struct path path;
	path_set_absolute(&path, value);
	if (!*value || path.length >= sizeof(options->ring_directory))
		return "expected a folder whose path is under 1024 bytes";
	text_copy(options->ring_directory, sizeof(options->ring_directory), path.text);
	return NULL;
}

const struct run_option run_option_table[] = {
        {"lean", NULL, "Only count tiny, frequent functions, and time them by samples", false,
         SETTING_LEAN, NULL},
        {"patch", NULL, "Put probes into programs that have none; implies --lean", true,
         SETTING_PATCH | SETTING_LEAN, NULL},
        {"patch-module", "PATTERN", "Put probes into these libraries", true,
         SETTING_PATCH_MODULES | SETTING_LEAN, parse_patch_module},
        {"library-calls", NULL, "Count and time calls into libraries without probes", true,
         SETTING_LIBRARY_CALLS, NULL},
        {"args", "PATTERN", "Keep the arguments and results of these functions", true,
         SETTING_VALUES, parse_args},
        {"timed", "PATTERN", "With --lean, time every call of these functions", false, 0,
         parse_timed},
        {"sample", NULL, "Sample beside a recording of every call", false, SETTING_SAMPLE, NULL},
        {"sample-rate", "HZ", "Take this many samples a second; 0 is none", false, SETTING_SAMPLE,
         parse_sample_rate},
        {"counters", "LIST", "Count these events of perf, such as page-faults,cycles", true,
         SETTING_COUNTERS, parse_counters},
        {"summary", NULL, "Store totals without events", true, SETTING_SUMMARY, NULL},
        {"max-paths", "N", "With --summary, fold call paths past N (default 200000)", true, 0,
         parse_max_paths},
        {"keep", "SIZE", "With --summary, also keep the newest events", true, 0, parse_keep},
        {"max-size", "SIZE", "Stop recording at this size (default 4G)", false, 0, parse_max_size},
        {"exclude", "PATTERN", "Leave these functions out", false, 0, parse_exclude},
        {"only", "PATTERN", "Record only these functions and their callees", false, 0, parse_only},
        {"filter", "FILE", "Read filter rules from a file", false, 0, parse_filter},
        {"paused", NULL, "Start with recording paused", false, SETTING_PAUSED, NULL},
        {"call-sites", NULL, "Record where each call is made", false, SETTING_CALL_SITES, NULL},
        {"locks", NULL, "Record waiting for locks", true, SETTING_LOCKS, NULL},
        {"heap", NULL, "Record allocations", true, SETTING_HEAP, NULL},
        {"ring-dir", "DIR", "Keep the rings in this local folder", false, 0, parse_ring_directory},
        {"clock", "KIND", "auto (the cycle counter where it is sound) or monotonic", false, 0,
         parse_clock},
        {"off", NULL, "Record nothing", false, SETTING_OFF, NULL},
        {0},
};

void run_options_init(struct run_options *options, char *rules)
{
	*options = (struct run_options){
	        .settings = {.max_bytes = 4ULL << 30, .max_paths = 200000},
	        .rules = rules,
	        .sample_hertz = -1,
	};
}

bool run_options_sample(const struct run_options *options)
{
	return options->settings.flags & (SETTING_LEAN | SETTING_SAMPLE) && options->sample_hertz;
}

const struct run_option *run_option_find(const char *name, size_t length)
{
	for (const struct run_option *option = run_option_table; option->name; option++)
		if (strncmp(option->name, name, length) == 0 && !option->name[length])
			return option;
	return NULL;
}

const char *run_option_apply(struct run_options *options, const struct run_option *option,
                             const char *value)
{
	options->bad_line = 0;
	options->settings.flags |= option->flag;
	const char *problem = option->parse ? option->parse(options, value) : NULL;
	if (!problem && options->on_applied)
		options->on_applied(options->context, option, value);
	return problem;
}

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Appends the next word without its quotes. Returns false at the end of the text. */
static bool take_word(const char **text, struct path *word)
{
	const char *next = *text;
	while (is_space(*next))
		next++;
	if (!*next)
		return false;
	for (char quote = 0; *next && (quote || !is_space(*next)); next++) {
		if (*next == quote)
			quote = 0;
		else if (!quote && (*next == '"' || *next == '\''))
			quote = *next;
		else
			path_add(word, (char[]){*next, '\0'}, NULL);
	}
	*text = next;
	return true;
}

static const char *apply_word(struct run_options *options, struct path *word, const char **rest,
                              bool has_collector)
{
	char *equals = strchrnul(word->text, '=');
	const struct run_option *option = NULL;
	if (strncmp(word->text, "--", 2) == 0)
		option = run_option_find(word->text + 2, equals - word->text - 2);
	if (!option)
		return "no such option; `instprof record --help` lists them";
	if (!option->argument && *equals)
		return "takes no value";
	if (option->argument && !*equals && !(path_add(word, " ", NULL), take_word(rest, word)))
		return "needs a value";
	if (option->needs_collector && !has_collector)
		return "needs a collector; run the program under `instprof record`";
	return run_option_apply(options, option, equals + 1);
}

void run_options_parse(struct run_options *options, const char *text, bool has_collector,
                       void (*complain)(const char *word, const char *problem, unsigned line))
{
	struct path word;
	while (path_set(&word, NULL), take_word(&text, &word)) {
		options->bad_line = 0;
		const char *problem = apply_word(options, &word, &text, has_collector);
		if (problem)
			complain(word.text, problem, options->bad_line);
	}
}
