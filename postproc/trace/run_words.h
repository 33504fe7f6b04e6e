/* The words that repeat a run, which a profile keeps for the advice that its views give. */
#pragma once
#include <stddef.h>

#include "util/error.h"
#include "util/memory.h"

/* These files hold each word with its null byte. `instprof run` removes its program, so it keeps
 * what it was given to compile and run. */
#define SOURCES_FILE "sources"
/* What a collector was asked for: the folder, the input, the flags, `--` and the command. */
#define REQUEST_FILE "request"

/* An input that cannot be opened again, such as a pipe. */
#define PASSING_INPUT "-"

struct run_words {
	char **items;
	size_t count, capacity;
};

bool run_words_save(const char *profile, const char *name, const struct run_words *words,
                    struct error *err);
/* Empty for a profile that was made in another way. */
struct run_words run_words_load(const char *profile, const char *name);
void run_words_cleanup(struct run_words *words);

/* Use with CLEANUP(run_request_cleanup). */
struct run_request {
	char *directory; /* NULL when the profile has no request. */
	char *input;     /* The file on standard input, PASSING_INPUT, or empty for a device. */
	struct run_words flags;   /* As `--name` or `--name=value`, INSTPROF_OPTIONS' among them. */
	struct run_words command; /* Empty for `attach`. */
};

/* With our own folder and input. `command` ends with NULL, or is NULL. */
bool run_request_save(const char *profile, const struct run_words *flags,
                      const char *const *command, struct error *err);
struct run_request run_request_load(const char *profile);
void run_request_cleanup(struct run_request *request);
