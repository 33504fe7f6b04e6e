#include "cmd/options.h"

#include <string.h>

#include "text/safe.h"
#include "text/units.h"
#include "trace/counters.h"
#include "util/cleanup.h"

static const char *const clocks[] = {"wall", "cpu", NULL};

static const struct {
	enum shared_option flag;
	struct option_row row;
} shared_rows[] = {
        {SHARED_FUNCTION,
         {"function", 'f', OPTION_TEXT, "PATTERN",
          .help = "The functions to look at; a glob over whole names, and repeatable"}},
        {SHARED_THREAD,
         {"thread", 0, OPTION_TEXT, "THREAD",
          .help = "Only this thread, by tid or name; repeatable"}},
        {SHARED_PROCESS,
         {"process", 0, OPTION_TEXT, "PROCESS",
          .help = "Only this process, by pid or name; repeatable"}},
        {SHARED_WINDOW,
         {"from", 0, OPTION_DURATION, "TIME",
          .help = "Start this long into the profile, such as 1.5s or 200ms"}},
        {SHARED_WINDOW,
         {"to", 0, OPTION_DURATION, "TIME", .help = "Stop this long into the profile"}},
        {SHARED_HIDE,
         {"hide", 0, OPTION_TEXT, "PATTERN",
          .help = "Give these functions' time to their nearest shown caller; repeatable"}},
        {SHARED_DEPTH, {"depth", 0, OPTION_COUNT, "N", .help = "Show at most N levels of calls"}},
        {SHARED_LIMIT, {"limit", 0, OPTION_COUNT, "N", .help = "Show at most N rows; 0 shows all"}},
        {SHARED_SORT,
         {"sort", 0, OPTION_CHOICE, "KEY", .help = "Order the rows; the first key is the default"}},
        {SHARED_TIME,
         {"time", 0, OPTION_CHOICE, "CLOCK", .help = "Rank by elapsed time or by time on a CPU",
          .choices = clocks}},
        {SHARED_RAW, {"raw", .help = "Show times as measured, with the probes' cost left in"}},
        {SHARED_JSON, {"json", .help = "Write JSON instead of text"}},
        {SHARED_OUTPUT,
         {"output", 'o', OPTION_FILE, "FILE", .help = "Write to FILE instead of standard output"}},
};

bool option_names_counter(const char *name)
{
	return counter_find(name) != COUNTER_EVENTS;
}

static void complete_sort_row(const struct command *command, struct option_row *row)
{
	row->choices = command->sort_keys;
	if (command->shared & SHARED_SORT_BY_COUNTER) {
		row->help = "Order the rows by an event of --counters, or a key; the first is the "
		            "default";
		row->also_takes = option_names_counter;
	}
}

struct option_list options_of(const struct command *command)
{
	struct option_list list = {0};
	for (const struct option_row *own = command->options; own && own->name; own++)
		*ARRAY_PUSH(list) = *own;
	for (size_t i = 0; command->more_options; i++) {
		struct option_row row = {0};
		if (!command->more_options(i, &row))
			break;
		*ARRAY_PUSH(list) = row;
	}
	for (size_t i = 0; i < COUNT_OF(shared_rows); i++) {
		struct option_row row = shared_rows[i].row;
		if (shared_rows[i].flag == SHARED_SORT)
			complete_sort_row(command, &row);
		if (command->shared & shared_rows[i].flag)
			*ARRAY_PUSH(list) = row;
	}
	*ARRAY_PUSH(list) = (struct option_row){"help", 'h', .help = "Show this help"};
	return list;
}

void option_list_cleanup(struct option_list *list)
{
	free(list->items);
}

const char *option_choice_at(const struct option_row *row, size_t index, const char **summary)
{
	const char *unwanted;
	summary = summary ? summary : &unwanted;
	*summary = NULL;
	if (row->choice_at)
		return row->choice_at(index, summary);
	return row->choices ? row->choices[index] : NULL;
}

char *option_choices_joined(const struct option_row *row, const char *separator)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	const char *choice;
	for (size_t i = 0; (choice = option_choice_at(row, i, NULL)); i++)
		fprintf(out, "%s%s", i ? separator : "", choice);
	return text_builder_finish(&builder);
}

const char *option_value_name(const struct option_row *row)
{
	if (row->type == OPTION_FLAG)
		return NULL;
	return row->value ? row->value : "VALUE";
}

static const struct option_row *find_row(const struct option_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++) {
		if (strcmp(list->items[i].name, name) == 0)
			return &list->items[i];
	}
	return NULL;
}

static const struct option_row *find_letter(const struct option_list *list, char letter)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].letter == letter)
			return &list->items[i];
	}
	return NULL;
}

static bool find_choice(const struct option_row *row, const char *value, size_t *index)
{
	const char *choice;
	for (*index = 0; (choice = option_choice_at(row, *index, NULL)); ++*index) {
		/* What follows a colon stands for any name. */
		size_t fixed = strcspn(choice, ":") + 1;
		if (strncmp(choice, value, fixed) == 0 && (!choice[fixed - 1] || value[fixed]))
			return true;
	}
	return false;
}

static bool refuse_choice(const struct option_row *row, const char *value, struct error *err)
{
	CLEANUP(free_cleanup) char *choices = option_choices_joined(row, ", ");
	fail_usage(err, "--%s takes one of %s%s, not '%s'", row->name, choices,
	           row->also_takes == option_names_counter ? " or an event of --counters" : "",
	           value);
	struct suggestion suggestion = {.word = value};
	const char *choice;
	for (size_t i = 0; (choice = option_choice_at(row, i, NULL)); i++)
		suggestion_consider(&suggestion, choice);
	for (size_t i = 0; row->also_takes == option_names_counter && i < COUNTER_EVENTS; i++)
		suggestion_consider(&suggestion, counter_table[i].name);
	return suggestion.best && fail_hint(err, "did you mean '%s'?", suggestion.best);
}

static bool check_value(const struct option_row *row, const char *value, struct error *err)
{
	uint64_t number;
	double percent;
	size_t index;
	const char *wanted = NULL;
	if (row->type == OPTION_CHOICE && !find_choice(row, value, &index) &&
	    !(row->also_takes && row->also_takes(value)))
		return refuse_choice(row, value, err);
	if (row->type == OPTION_COUNT && !parse_count(value, &number))
		wanted = "a whole number";
	if (row->type == OPTION_DURATION && !parse_duration(value, &number))
		wanted = "a time with its unit, such as 1.5s or 200ms";
	if (row->type == OPTION_PERCENT && !parse_percent(value, &percent))
		wanted = "a percentage, such as 10%";
	if (wanted)
		return fail_usage(err, "--%s takes %s, not '%s'", row->name, wanted, value);
	return *value || fail_usage(err, "--%s needs a value that is not empty", row->name);
}

static bool refuse_option(const struct invocation *inv, const struct option_list *list,
                          const char *word, struct error *err)
{
	CLEANUP(free_cleanup) char *option = xstrndup(word, strcspn(word, "="));
	fail_usage(err, "%s has no option '%s'", inv->command->name, option);
	const struct foreign_flag *flag = inv->command->gprof_flags;
	for (; flag && flag->letter; flag++) {
		if (option[1] == flag->letter && !option[2])
			return fail_hint(err, "for gprof's -%c, %s", flag->letter, flag->advice);
	}
	struct suggestion suggestion = {.word = option + strspn(option, "-")};
	for (size_t i = 0; i < list->count; i++)
		suggestion_consider(&suggestion, list->items[i].name);
	return suggestion.best && fail_hint(err, "did you mean '--%s'?", suggestion.best);
}

/* The row that a word such as --name, --name=value, -n or -nvalue names. */
static const struct option_row *match_option(const struct option_list *list, const char *word,
                                             const char **attached)
{
	if (word[1] == '-') {
		size_t length = strcspn(word, "=");
		CLEANUP(free_cleanup) char *name = xstrndup(word + 2, length - 2);
		*attached = word[length] ? word + length + 1 : NULL;
		return find_row(list, name);
	}
	const struct option_row *row = find_letter(list, word[1]);
	*attached = word[2] ? word + 2 : NULL;
	/* "-flat" is a mistyped --flat, not -f lat. */
	if (row && *attached && (row->type == OPTION_FLAG || find_row(list, word + 1)))
		return NULL;
	return row;
}

static bool add_option(struct invocation *inv, const struct option_row *row, const char *value,
                       struct error *err)
{
	if (row->type == OPTION_FLAG && value)
		return fail_usage(err, "--%s takes no value", row->name);
	if (row->type != OPTION_FLAG && !value)
		return fail_usage(err, "--%s needs a value: --%s %s", row->name, row->name,
		                  option_value_name(row));
	if (value && !check_value(row, value, err))
		return false;
	*ARRAY_PUSH(inv->given) = (struct given_option){row->name, value};
	return true;
}

static bool split_arguments(struct invocation *inv, char *const *arguments, struct error *err)
{
	CLEANUP(option_list_cleanup) struct option_list list = options_of(inv->command);
	enum operand_kind kind = inv->command->operands;
	bool options_ended = false;
	inv->before_dashes = SIZE_MAX;
	for (; *arguments; arguments++) {
		char *word = *arguments;
		if (!options_ended && strcmp(word, "--") == 0) {
			options_ended = true;
			inv->before_dashes = inv->operand_count;
			continue;
		}
		bool is_option = !options_ended && word[0] == '-' && word[1];
		const char *value = NULL;
		const struct option_row *row = is_option ? match_option(&list, word, &value) : NULL;
		/* Compiler flags such as -fopenmp would pass for a short option with its value. */
		if (kind == OPERANDS_SOURCES && value && word[1] != '-')
			row = NULL;
		if (row) {
			if (!value && row->type != OPTION_FLAG && arguments[1])
				value = *++arguments;
			if (!add_option(inv, row, value, err))
				return false;
		} else if (is_option && kind != OPERANDS_SOURCES) {
			return refuse_option(inv, &list, word, err);
		} else {
			inv->operands[inv->operand_count++] = word;
			options_ended = options_ended || kind == OPERANDS_PROGRAM;
		}
	}
	if (inv->before_dashes == SIZE_MAX)
		inv->before_dashes = inv->operand_count;
	return true;
}

static bool read_shared_options(struct invocation *inv, struct error *err)
{
	inv->functions = option_values(inv, "function");
	inv->threads = option_values(inv, "thread");
	inv->processes = option_values(inv, "process");
	inv->hidden = option_values(inv, "hide");
	inv->from_ns = option_duration(inv, "from", 0);
	inv->to_ns = option_duration(inv, "to", UINT64_MAX);
	inv->depth = option_count(inv, "depth", SIZE_MAX);
	inv->sort = option_choice(inv, "sort", 0);
	inv->raw = option_given(inv, "raw");
	inv->json = option_given(inv, "json");
	inv->cpu_time = strcmp(option_text(inv, "time", "wall"), "cpu") == 0;
	if (inv->from_ns >= inv->to_ns)
		return fail_usage(err, "--to must be later than --from");
	return inv->depth > 0 || fail_usage(err, "--depth must be at least 1");
}

bool invocation_parse(struct invocation *inv, char *const *arguments, struct error *err)
{
	size_t count = 0;
	while (arguments[count])
		count++;
	inv->operands = xcalloc(count + 1, sizeof(char *));
	if (!split_arguments(inv, arguments, err) || !read_shared_options(inv, err))
		return false;
	if (inv->command->operands == OPERANDS_PROFILE && inv->operand_count > 1)
		return fail_usage(err, "%s takes one profile, but got '%s' and '%s'",
		                  inv->command->name, inv->operands[0], inv->operands[1]);
	return true;
}

void invocation_cleanup(struct invocation *inv)
{
	free(inv->given.items);
	free(inv->operands);
	free(inv->functions.items);
	free(inv->threads.items);
	free(inv->processes.items);
	free(inv->hidden.items);
}

static const struct given_option *last_given(const struct invocation *inv, const char *name)
{
	for (size_t i = inv->given.count; i--;) {
		if (strcmp(inv->given.items[i].name, name) == 0)
			return &inv->given.items[i];
	}
	return NULL;
}

bool option_given(const struct invocation *inv, const char *name)
{
	return last_given(inv, name) != NULL;
}

const char *option_text(const struct invocation *inv, const char *name, const char *fallback)
{
	const struct given_option *given = last_given(inv, name);
	return given && given->value ? given->value : fallback;
}

uint64_t option_count(const struct invocation *inv, const char *name, uint64_t fallback)
{
	uint64_t count;
	return parse_count(option_text(inv, name, ""), &count) ? count : fallback;
}

uint64_t option_duration(const struct invocation *inv, const char *name, uint64_t fallback_ns)
{
	uint64_t ns;
	return parse_duration(option_text(inv, name, ""), &ns) ? ns : fallback_ns;
}

double option_percent(const struct invocation *inv, const char *name, double fallback)
{
	double percent;
	return parse_percent(option_text(inv, name, ""), &percent) ? percent : fallback;
}

size_t option_choice(const struct invocation *inv, const char *name, size_t fallback)
{
	CLEANUP(option_list_cleanup) struct option_list list = options_of(inv->command);
	const struct option_row *row = find_row(&list, name);
	size_t index;
	return row && find_choice(row, option_text(inv, name, ""), &index) ? index : fallback;
}

struct word_list option_values(const struct invocation *inv, const char *name)
{
	struct word_list values = {0};
	for (size_t i = 0; i < inv->given.count; i++) {
		if (strcmp(inv->given.items[i].name, name) == 0)
			*ARRAY_PUSH(values) = inv->given.items[i].value;
	}
	return values;
}

size_t command_limit(const struct invocation *inv, size_t text_default)
{
	size_t limit = option_count(inv, "limit", inv->json ? 0 : text_default);
	return limit ? limit : SIZE_MAX;
}
