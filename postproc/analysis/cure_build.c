#include "analysis/cure_build.h"

#include <ctype.h>
#include <dwarf.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <string.h>

#include "symbols/binary.h"
#include "symbols/debug_info.h"
#include "text/safe.h"
#include "trace/run_words.h"
#include "util/cleanup.h"

#define WITH_OPTIMIZED_PROBES "INSTPROF_CFLAGS=\"$INSTPROF_CFLAGS " OPTIMIZED_PROBES_FLAG "\" "

enum {
	/* How far below its build file a binary is looked for, as in build/src/tools/. */
	MAX_BUILD_DEPTH = 4
};

/* What the binary says of its build */

/* Of the units that gcc gave source probes. clang notes no flags, and has source probes only when
 * something asks for them, so its builds are never repeated. */
struct origin {
	struct run_words compilers; /* Such as "GNU C17 12.2.0". */
	struct run_words flags;     /* Those that the user chose. gcc notes no -D or -I. */
};

static void origin_cleanup(struct origin *origin)
{
	run_words_cleanup(&origin->compilers);
	run_words_cleanup(&origin->flags);
}

static bool has_word(const struct run_words *words, const char *word)
{
	for (size_t i = 0; i < words->count; i++)
		if (strcmp(words->items[i], word) == 0)
			return true;
	return false;
}

static void add_once(struct run_words *words, const char *word)
{
	if (!has_word(words, word))
		*ARRAY_PUSH(*words) = xstrdup(word);
}

/* By the wrappers, or by a distribution's gcc. */
static bool is_added_unasked(const char *flag)
{
	static const char *const patterns[] = {"-g",
	                                       "-finstrument-functions*",
	                                       "-fno-optimize-sibling-calls",
	                                       "-mtune=generic",
	                                       "-march=x86-64",
	                                       "-fasynchronous-unwind-tables",
	                                       "-fstack-protector-strong",
	                                       "-fstack-clash-protection",
	                                       "-fcf-protection*"};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], flag, 0) == 0)
			return true;
	return false;
}

static void add_producer(struct origin *origin, const char *producer)
{
	if (!producer || strstr(producer, "GNU C") != producer ||
	    !strstr(producer, " -finstrument-functions"))
		return;
	CLEANUP(free_cleanup) char *text = xstrdup(producer);
	char *flags = strstr(text, " -");
	*flags++ = '\0';
	add_once(&origin->compilers, text);
	for (const char *flag; (flag = strsep(&flags, " "));)
		if (!is_added_unasked(flag))
			add_once(&origin->flags, flag);
}

/* Empty where it cannot be known. */
static struct origin origin_read(const char *path)
{
	struct origin origin = {0};
	CLEANUP(binary_cleanup) struct binary *binary = binary_open(path);
	if (!binary)
		return origin;
	binary_load_symbols(binary, path);
	CLEANUP(debug_info_close) struct debug_info info = {0};
	if (binary->by_clang ||
	    !debug_info_open(&info, binary->debug_path ? &binary->debug_file : &binary->file,
	                     binary->debug_path ?: path, path))
		return origin;
	Dwarf_Die die;
	Dwarf_Attribute attribute;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(info.dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		add_producer(&origin,
		             dwarf_formstring(dwarf_attr(&die, DW_AT_producer, &attribute)));
	/* Filters come from the wrappers' options, which gcc never sees. */
	CLEANUP(free_cleanup) char *rules = binary_rules(binary);
	if (*rules)
		add_once(&origin.flags, "--instprof-");
	return origin;
}

/* Whether the wrappers, called from this environment, would run that compiler. */
static bool is_default_compiler(const char *compiler)
{
	FILE *answer = popen(strstr(compiler, "C++") ? "${INSTPROF_CXX:-c++} -dumpfullversion 2>&1"
	                                             : "${INSTPROF_CC:-cc} -dumpfullversion 2>&1",
	                     "re");
	if (!answer)
		return false;
	char version[32] = " ";
	bool answered = fscanf(answer, "%30s", version + 1) == 1;
	return pclose(answer) == 0 && answered && strstr(compiler, version);
}

static bool keeps_compilers(const struct origin *origin)
{
	for (size_t i = 0; i < origin->compilers.count; i++)
		if (!is_default_compiler(origin->compilers.items[i]))
			return false;
	return origin->compilers.count;
}

/* What the build files say */

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_-.", c));
}

/* As a whole word, but for a library's version. */
static bool speaks_of(const char *text, const struct profile_module *module)
{
	const char *suffix = strstr(module->name, ".so");
	CLEANUP(free_cleanup)
	char *name = xstrndup(module->name, suffix ? suffix - module->name : NAME_MAX);
	for (const char *at = text; *name && (at = strstr(at, name)); at++) {
		char next = at[strlen(name)];
		if ((at == text || !is_name_character(at[-1])) &&
		    (!is_name_character(next) || (suffix && next == '.')))
			return true;
	}
	return false;
}

/* Without its comments. NULL if it cannot be read. */
static char *read_build_file(const char *path)
{
	CLEANUP(free_cleanup) char *text = NULL;
	CLEANUP(file_cleanup) FILE *file = fopen(path, "re");
	size_t room = 0;
	if (!file || getdelim(&text, &room, '\0', file) <= 0)
		return NULL;
	for (char *at = text; (at = strchr(at, '#')); at++)
		if (at == text || isspace((unsigned char)at[-1]))
			memset(at, ' ', strcspn(at, "\n"));
	return TAKE(text);
}

static bool has_file(const char *folder, const char *name)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/%s", folder, name);
	return access(path, F_OK) == 0;
}

/* The first build file of the folder, or included by one, that asks for source probes. */
static char *find_source_probes_flag(const char *folder, const char *name)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (const char *at = folder; *at; at++)
		fprintf(out, *at == '/' ? "%c" : "\\%c", *at);
	fprintf(out, "/{%s,CMakeCache.txt,CMakeFiles/rules.ninja,CMakeFiles/*.dir/*.make}", name);
	CLEANUP(free_cleanup) char *pattern = text_builder_finish(&builder);
	CLEANUP(globfree) glob_t files = {0};
	glob(pattern, GLOB_BRACE, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		CLEANUP(free_cleanup) char *text = read_build_file(files.gl_pathv[i]);
		if (text && strstr(text, SOURCE_PROBES_FLAG))
			return xstrdup(files.gl_pathv[i]);
	}
	return NULL;
}

static bool matches(const char *text, const char *expression)
{
	regex_t compiled;
	if (regcomp(&compiled, expression, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
		out_of_memory();
	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return found;
}

/* Whether it invites settings from outside: by a condition, another file, or a variable for flags
 * that it does not set outright. */
static bool is_open(const char *makefile)
{
	if (matches(makefile, "^ *(ifn?(def|eq)|[-s]?include)[ \t(]"))
		return true;
	for (const char *at = makefile; (at = strchr(at, '$')); at++) {
		if (at[1] != '(' && at[1] != '{')
			continue;
		size_t length = 0;
		while (isalnum((unsigned char)at[2 + length]) || at[2 + length] == '_')
			length++;
		CLEANUP(free_cleanup) char *name = xstrndup(at + 2, length);
		CLEANUP(free_cleanup)
		char *setting = xasprintf("^ *((export|override) +)?%s[ \t]*:*=", name);
		if ((strcasestr(name, "FLAGS") || strcasestr(name, "LIBS")) &&
		    !matches(makefile, setting))
			return true;
	}
	return false;
}

/* Whether the makefile has all of the binary's flags, and no other level of optimization. */
static bool agrees_with(const char *makefile, const struct origin *origin)
{
	for (size_t i = 0; i < origin->flags.count; i++)
		if (!strstr(makefile, origin->flags.items[i]))
			return false;
	for (const char *at = makefile; (at = strstr(at, "-O")); at++) {
		CLEANUP(free_cleanup) char *level = xstrndup(at, strcspn(at, " \t\n\\\"')"));
		if ((at == makefile || strchr(" \t=", at[-1])) && !has_word(&origin->flags, level))
			return false;
	}
	return true;
}

/* make may have had variables from its command line or its environment, which nothing records.
 * CMake's makefiles take no flags from there, and those of `configure` hold what it was given. */
static bool make_repeats(const char *folder, const char *makefile, const struct origin *origin)
{
	return has_file(folder, "CMakeCache.txt") ||
	       (agrees_with(makefile, origin) &&
	        (has_file(folder, "config.status") || !is_open(makefile)));
}

/* A change of the variable makes no object stale, so both of these build everything again. */
static char *ninja_command(const char *folder, const char *text, const struct origin *origin)
{
	(void)text;
	(void)origin;
	CLEANUP(free_cleanup) char *where = text_shell_word(folder);
	return xasprintf("ninja -C %s -t clean && " WITH_OPTIMIZED_PROBES "ninja -C %s", where,
	                 where);
}

static char *make_command(const char *folder, const char *text, const struct origin *origin)
{
	if (!make_repeats(folder, text, origin))
		return NULL;
	CLEANUP(free_cleanup) char *where = text_shell_word(folder);
	const char *compilers =
	        strstr(text, "instprof-c") ? "" : " CC=instprof-cc CXX=instprof-c++";
	/* With -B, a generated makefile would also be generated again, perhaps without end. */
	if (strstr(text, "\nclean:"))
		return xasprintf("make -C %s clean && " WITH_OPTIMIZED_PROBES "make -C %s%s", where,
		                 where, compilers);
	return xasprintf(WITH_OPTIMIZED_PROBES "make -B -C %s%s", where, compilers);
}

static const struct build_system {
	const char *file;
	char *(*command)(const char *folder, const char *text, const struct origin *);
} build_systems[] = {
        {"build.ninja", ninja_command},
        {"GNUmakefile", make_command},
        {"makefile", make_command},
        {"Makefile", make_command},
};

struct cure_build cure_build_find(const struct profile_module *module)
{
	CLEANUP(free_cleanup) char *module_path = xstrdup(module->path);
	char *folder = module_path;
	for (int depth = 0; depth < MAX_BUILD_DEPTH; depth++) {
		folder = dirname(folder);
		for (size_t i = 0; i < COUNT_OF(build_systems); i++) {
			const struct build_system *system = &build_systems[i];
			CLEANUP(free_cleanup) char *path = xasprintf("%s/%s", folder, system->file);
			CLEANUP(free_cleanup) char *text = read_build_file(path);
			if (!text || !speaks_of(text, module))
				continue;
			CLEANUP(origin_cleanup) struct origin origin = origin_read(module->path);
			return (struct cure_build){
			        .file_to_change = find_source_probes_flag(folder, system->file),
			        .command = keeps_compilers(&origin)
			                           ? system->command(folder, text, &origin)
			                           : NULL};
		}
	}
	return (struct cure_build){0};
}

void cure_build_cleanup(struct cure_build *build)
{
	free(build->file_to_change);
	free(build->command);
}
