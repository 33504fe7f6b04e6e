/* How a subcommand describes itself and receives its command line. cmd/NAME.c defines
 * `const struct command NAME_command`; parsing, help, completions and man pages follow from it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"
#include "util/exit_status.h"
#include "util/memory.h"

/* A value is checked against its type before the command runs. */
enum option_type {
	OPTION_FLAG,
	OPTION_TEXT,
	OPTION_FILE,
	OPTION_DIRECTORY,
	OPTION_COUNT,
	OPTION_DURATION,
	OPTION_PERCENT,
	OPTION_CHOICE,
};

struct option_row {
	const char *name; /* Without the dashes. */
	char letter;      /* The short form, or 0. */
	enum option_type type;
	const char *value; /* Its name in help, such as "FILE". */
	const char *help;
	/* For OPTION_CHOICE, either a list that ends with NULL, or a function that returns NULL
	 * past the last choice and sets *summary if it has one. */
	const char *const *choices;
	const char *(*choice_at)(size_t index, const char **summary);
	bool (*also_takes)(const char *value); /* Beside the choices. May be NULL. */
};

/* For also_takes: an event of --counters. */
bool option_names_counter(const char *name);

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Options that mean the same under every command. */
enum shared_option {
	SHARED_FUNCTION = 1 << 0, /* -f, --function */
	SHARED_THREAD = 1 << 1,
	SHARED_PROCESS = 1 << 2,
	SHARED_WINDOW = 1 << 3, /* --from, --to */
	SHARED_HIDE = 1 << 4,
	SHARED_RAW = 1 << 5,
	SHARED_DEPTH = 1 << 6,
	SHARED_LIMIT = 1 << 7,
	SHARED_SORT = 1 << 8,
	SHARED_TIME = 1 << 9, /* --time cpu|wall */
	SHARED_JSON = 1 << 10,
	SHARED_OUTPUT = 1 << 11,          /* -o, --output */
	SHARED_SORT_BY_COUNTER = 1 << 20, /* --sort also takes an event of --counters. */
	/* Those that command_load() applies. */
	SHARED_SELECTION =
	        SHARED_THREAD | SHARED_PROCESS | SHARED_WINDOW | SHARED_HIDE | SHARED_RAW,
};

struct example {
	const char *line; /* A whole shell command. */
	const char *effect;
};

enum operand_kind {
	OPERANDS_PROFILE,  /* At most one. */
	OPERANDS_PROFILES, /* Any number. */
	OPERANDS_FILES,    /* Any number. */
	OPERANDS_PROGRAM,  /* A program and its arguments: options end at the first operand. */
	OPERANDS_PROCESS,  /* A process id. */
	OPERANDS_SOURCES,  /* Files and compiler flags: unknown options become operands. */
};

struct invocation;

/* A flag that users bring from another tool. */
struct foreign_flag {
	char letter;
	const char *advice;
};

struct command {
	const char *name;
	const char *summary;            /* One line, with no full stop. */
	const char *usage;              /* What follows the name, such as "[OPTIONS] [PROFILE]". */
	const char *description;        /* Paragraphs separated by "\n"; help wraps them. */
	const struct example *examples; /* Ends with {0}. */

	/* With OPERANDS_PROGRAM and OPERANDS_SOURCES, failures exit with STATUS_OWN_FAILURE. */
	enum operand_kind operands;
	unsigned shared;                  /* enum shared_option */
	const char *const *sort_keys;     /* For SHARED_SORT; the first is the default. */
	const struct option_row *options; /* Ends with {0}. May be NULL. */
	/* Rows that come from another table. Returns false past the last. May be NULL. */
	bool (*more_options)(size_t index, struct option_row *row);
	const struct foreign_flag *gprof_flags; /* Ends with a zero row; may be NULL. */
	bool paged;                             /* command_load() starts the pager. */

	bool (*run)(struct invocation *inv, struct error *err);
};

/* The words last as long as the invocation. */
struct word_list {
	const char **items;
	size_t count, capacity;
};

struct given_option {
	const char *name;
	const char *value; /* NULL for a flag. */
};

struct invocation {
	const struct command *command;
	ARRAY(struct given_option) given; /* Every option, in order. */
	char **operands;                  /* Ends with NULL. */
	size_t operand_count;
	size_t before_dashes; /* How many operands came before "--"; all if there was none. */

	struct word_list functions, threads, processes, hidden;
	uint64_t from_ns, to_ns; /* 0 and UINT64_MAX unless given. */
	size_t depth;            /* SIZE_MAX unless given. */
	size_t sort;             /* An index into sort_keys. */
	bool raw, json, cpu_time;

	/* Standard output, or under SHARED_OUTPUT the file of -o, which is put in place only if
	 * the command succeeds. Write errors are reported after run() returns. */
	FILE *out;
	/* A command may set this to choose its exit status, whether it succeeds or fails. */
	int status;
};

/* Options by long name. When one is repeated, the last counts. */
bool option_given(const struct invocation *inv, const char *name);
const char *option_text(const struct invocation *inv, const char *name, const char *fallback);
uint64_t option_count(const struct invocation *inv, const char *name, uint64_t fallback);
uint64_t option_duration(const struct invocation *inv, const char *name, uint64_t fallback_ns);
double option_percent(const struct invocation *inv, const char *name, double fallback);
/* The index of the choice. */
size_t option_choice(const struct invocation *inv, const char *name, size_t fallback);
/* Every value of a repeated option. The caller frees `items`. */
struct word_list option_values(const struct invocation *inv, const char *name);

/* How many rows to show: --limit (0 is all), or else all in JSON and text_default in text. */
size_t command_limit(const struct invocation *inv, size_t text_default);

/* Runs a command, prints its failure and returns its exit status. `arguments` follow the command's
 * name and end with NULL. One command may run another this way. */
int command_execute(const struct command *command, char *const *arguments);

/* The command table. These return NULL for an unknown name, and past the last command. */
const struct command *command_find(const char *name);
const struct command *command_at(size_t index);
