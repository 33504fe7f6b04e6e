#include "compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Holds one character for each wrapper above this process. */
#define NESTING_VARIABLE "INSTPROF_WRAPPED"
enum {
	MAX_NESTING = 4
};

static bool is_launcher(const char *word)
{
	return matches_any(basename(word),
	                   LIST("ccache", "sccache", "distcc", "icecc", "buildcache"));
}

static bool is_wrapper(const char *word)
{
	return matches_any(basename(word), LIST("instprof-cc", "instprof-c++"));
}

/* A link named `cc` may lead back here. */
static bool is_other_program(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
		return false;
	return !is_wrapper(realpath(path, NULL) ?: path);
}

static const char *find_program(const char *name)
{
	if (strchr(name, '/'))
		return is_other_program(name) ? name : NULL;
	struct words folders = words_split_at(getenv("PATH") ?: "/usr/bin:/bin", ':');
	for (size_t i = 0; i < folders.count; i++) {
		const char *path = xasprintf("%s/%s", folders.items[i], name);
		if (is_other_program(path))
			return path;
	}
	return NULL;
}

bool compiler_continues_launcher(const struct words *launcher, const char *word)
{
	const char *last = launcher->count ? launcher->items[launcher->count - 1] : NULL;
	if ((last && !is_launcher(last) && !is_wrapper(last)) || word[0] == '-' || word[0] == '@')
		return false;
	if (is_launcher(word) || is_wrapper(word))
		return true;
	const char *name = basename(word);
	return matches_any(name,
	                   LIST("*cc*", "*CC", "*++*", "*cxx*", "*clang*", "c[89]9", "ic*x")) &&
	       !matches_any(name, LIST("*.so", "*.so.*", "*.[aos]", "*.lo", "*.obj")) &&
	       find_program(word);
}

static void add_without_wrappers(struct words *command, const struct words *words)
{
	for (size_t i = 0; i < words->count; i++) {
		if (!is_wrapper(words->items[i]))
			words_add(command, words->items[i]);
	}
}

static size_t count_launchers(const struct words *command)
{
	size_t count = 0;
	while (count < command->count && is_launcher(command->items[count]))
		count++;
	return count;
}

/* The variable holds words, or one path that may have spaces in it. */
static struct words command_in(const char *variable)
{
	const char *value = getenv(variable);
	struct words words = {0};
	if (value && strchr(value, '/') && is_other_program(value))
		words_add(&words, value);
	else
		words = words_split(value);
	return words;
}

bool compiler_choose(const struct words *launcher, bool cxx, struct compiler *out,
                     struct error *err)
{
	const char *variable = cxx ? "INSTPROF_CXX" : "INSTPROF_CC";
	const char *nesting = getenv(NESTING_VARIABLE) ?: "";
	if (strlen(nesting) >= MAX_NESTING) {
		fail(err, "the real compiler keeps calling this wrapper");
		return fail_hint(err, "set %s to the full path of gcc or clang", variable);
	}
	struct compiler compiler = {.nested = *nesting};
	setenv(NESTING_VARIABLE, xasprintf("%s+", nesting), true);

	struct words *command = &compiler.command;
	add_without_wrappers(command, launcher);
	bool named_by_launcher = count_launchers(command) < command->count;
	/* When nested, the variable's compiler is the one that called back. */
	if (!named_by_launcher && !compiler.nested) {
		struct words chosen = command_in(variable);
		add_without_wrappers(command, &chosen);
	}
	compiler.program = count_launchers(command);
	if (compiler.program >= command->count)
		words_add(command, cxx ? "c++" : "cc");

	const char *name = command->items[compiler.program];
	compiler.path = find_program(name);
	if (!compiler.path) {
		fail(err, "cannot find the real compiler '%s'", name);
		return fail_hint(err, "install it, or name another in %s", variable);
	}
	/* ccache looks the name up by itself, and could find a link to the wrapper first. */
	command->items[compiler.program] = compiler.path;
	compiler.is_cxx_driver = matches_any(basename(name), LIST("*++*", "*cxx*", "*CC"));
	*out = compiler;
	return true;
}

struct words compiler_bare_command(const struct compiler *compiler)
{
	struct words command = {0};
	words_add_list(&command, compiler->command.items + compiler->program);
	return command;
}
