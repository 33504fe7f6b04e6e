/* Chooses the real compiler. */
#pragma once
#include "util/error.h"
#include "words.h"

struct compiler {
	struct words command; /* Launchers such as ccache, the compiler, and its flags. */
	size_t program;       /* Where the compiler itself stands in the command. */
	const char *path;     /* Its file. */
	bool is_cxx_driver;   /* It compiles .c and .h files as C++. */
	bool nested;          /* A wrapper further up has already added everything. */
};

/* Whether the word belongs to the `[ccache] gcc` that a build system puts before the arguments
 * when it uses the wrapper as a launcher. `launcher` holds the words that did so far. */
bool compiler_continues_launcher(const struct words *launcher, const char *word);

/* Takes the launcher's compiler, or else that of INSTPROF_CC or INSTPROF_CXX, or else the system's.
 * Marks the environment, so that wrappers which the compiler runs in turn can tell. */
bool compiler_choose(const struct words *launcher, bool cxx, struct compiler *out,
                     struct error *err);

/* The command without its launchers, for asking the compiler about itself. */
struct words compiler_bare_command(const struct compiler *compiler);
