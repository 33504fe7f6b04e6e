/* instprof run: compile, record and report in one step. */
#include <ctype.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "cmd/command.h"
#include "cmd/record.h"
#include "collect/recording.h"
#include "text/teardown.h"
#include "text/terminal.h"
#include "trace/run_words.h"
#include "util/cleanup.h"
#include "util/install_paths.h"

/* The program is built in a folder of its own and then removed: the profile keeps its names. */
static char scratch_dir[PATH_MAX];
static char program[PATH_MAX];

static void remove_program(void)
{
	unlink(program);
	rmdir(scratch_dir);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	remove(path);
	return 0;
}

static void word_list_cleanup(struct word_list *words)
{
	free(words->items);
}

static bool has_suffix_among(const char *word, const char *const *suffixes)
{
	const char *dot = strrchr(word, '.');
	for (; word[0] != '-' && dot && *suffixes; suffixes++) {
		if (strcmp(dot + 1, *suffixes) == 0)
			return true;
	}
	return false;
}

static bool is_cxx_source(const char *word)
{
	return has_suffix_among(word, CHOICES("cc", "cp", "cpp", "cxx", "c++", "C", "CPP"));
}

static bool is_c_source(const char *word)
{
	return has_suffix_among(word, CHOICES("c"));
}

/* The program is named after the first source, so that runs of it compare in `instprof diff`. */
static bool choose_program_path(const struct invocation *inv, struct error *err)
{
	const char *first = NULL;
	for (size_t i = 0; i < inv->before_dashes && !first; i++) {
		if (is_c_source(inv->operands[i]) || is_cxx_source(inv->operands[i]))
			first = basename(inv->operands[i]);
	}
	if (!first) {
		fail_usage(err, "name at least one C or C++ source file");
		return fail_hint(err, "`instprof record` runs a program that is already built");
	}

	const char *base = getenv("TMPDIR");
	base = base && *base ? base : "/tmp";
	snprintf(scratch_dir, sizeof(scratch_dir), "%s/instprof-run-XXXXXX", base);
	if (!mkdtemp(scratch_dir))
		return fail_errno(err, "cannot make a folder in %s", base);
	teardown_add(remove_program);
	int length = snprintf(program, sizeof(program), "%s/%.*s", scratch_dir,
	                      (int)(strrchr(first, '.') - first), first);
	return length < (int)sizeof(program) || fail(err, "%s: the name is too long", first);
}

static bool compile(const struct invocation *inv, struct error *err)
{
	bool cxx = false;
	for (size_t i = 0; i < inv->before_dashes; i++)
		cxx = cxx || is_cxx_source(inv->operands[i]);
	CLEANUP(free_cleanup)
	char *wrapper = install_path(INSTALL_PROGRAMS, cxx ? "instprof-c++" : "instprof-cc");

	CLEANUP(word_list_cleanup) struct word_list words = {0};
	*ARRAY_PUSH(words) = wrapper;
	for (size_t i = 0; i < inv->before_dashes; i++) {
		const char *word = inv->operands[i];
		/* The C++ driver would compile a C file as C++. */
		const char *const *forms =
		        cxx && is_c_source(word) ? CHOICES("-xc", word, "-xnone") : CHOICES(word);
		for (; *forms; forms++)
			*ARRAY_PUSH(words) = *forms;
	}
	const char *const last[] = {"-o", program, "-pthread", "-lm", NULL};
	for (size_t i = 0; i < COUNT_OF(last); i++)
		*ARRAY_PUSH(words) = last[i];

	pid_t pid;
	int status;
	errno = posix_spawn(&pid, wrapper, NULL, NULL, (char *const *)words.items, environ);
	if (errno || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fail_errno(err, "cannot run %s", wrapper);
	if (status != 0)
		return fail(err, "the compiler failed, so nothing was run");
	return access(program, X_OK) == 0 ||
	       fail(err, "with these flags the compiler makes no program");
}

static bool record(struct invocation *inv, struct recording_result *result, struct error *err)
{
	CLEANUP(word_list_cleanup) struct word_list command = {0};
	*ARRAY_PUSH(command) = program;
	for (size_t i = inv->before_dashes; i <= inv->operand_count; i++)
		*ARRAY_PUSH(command) = inv->operands[i];

	CLEANUP(recording_flags_free) struct word_list flags = recording_flags(inv);
	struct recording_request request = {
	        .command = (char *const *)command.items,
	        .output = option_text(inv, "output", NULL),
	        .flags = flags.items,
	        .flag_count = flags.count,
	};
	struct recording *recording;
	if (!recording_start(&request, &recording, &inv->status, err))
		return false;
	recording_finish(recording, result);
	return true;
}

static void keep_words(const struct invocation *inv, const char *profile)
{
	struct run_words words = {0};
	for (size_t i = 0; i < inv->operand_count; i++) {
		if (i == inv->before_dashes)
			*ARRAY_PUSH(words) = "--";
		*ARRAY_PUSH(words) = inv->operands[i];
	}
	struct error problem = {0};
	if (!run_words_save(profile, SOURCES_FILE, &words, &problem))
		print_warning("%s", problem.message);
	free(words.items);
}

/* The same path from the working folder, if it lies there. */
static char *shortened(char *path)
{
	CLEANUP(free_cleanup) char *here = getcwd(NULL, 0);
	size_t length = here ? strlen(here) : 0;
	if (!length || strncmp(path, here, length) != 0 || path[length] != '/')
		return path;
	/* A bare number would name a run. */
	return isdigit((unsigned char)path[length + 1]) ? path : path + length + 1;
}

/* Shows the views that the recording's flags asked for, and then the report. */
static bool show(const struct invocation *inv, char *profile)
{
	static const char *const views[] = {"locks", "heap", "report"};
	bool shown = true;
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		if (i + 1 < COUNT_OF(views) && !option_given(inv, views[i]))
			continue;
		putchar('\n');
		char *arguments[] = {"--", profile, NULL};
		shown = command_execute(command_find(views[i]), arguments) == STATUS_DONE && shown;
	}
	return shown;
}

static bool run_sources(struct invocation *inv, struct error *err)
{
	if (!choose_program_path(inv, err))
		return false;
	struct recording_result result = {0};
	bool recorded = compile(inv, err) && record(inv, &result, err);
	nftw(scratch_dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	if (!recorded)
		return false;

	CLEANUP(free_cleanup) char *profile = result.directory;
	keep_words(inv, profile);
	bool shown = !result.empty && show(inv, shortened(profile));
	inv->status = result.status || shown ? result.status : STATUS_OWN_FAILURE;
	return true;
}

const struct command run_command = {
        .name = "run",
        .summary = "Compile, record and report in one step",
        .usage = "[OPTIONS] FILE.c... [COMPILER FLAGS] [-- ARGUMENTS]",
        .description =
                "Builds the sources with instprof-cc or instprof-c++, records the program with the "
                "arguments after --, and prints the report. The program is then removed, and the "
                "profile stays for the other commands.\n"
                "Flags that are not listed here, such as -O2 or --instprof-probes=optimized, go to "
                "the compiler. -pthread and -lm are always given. The exit status is the "
                "program's.",
        .examples =
                (const struct example[]){
                        {"instprof run fib.c -- 30", "Profile fib.c with the argument 30"},
                        {"instprof run -O2 main.cpp util.c -lz", "Pass flags to the compiler"},
                        {0},
                },
        .operands = OPERANDS_SOURCES,
        .options =
                (const struct option_row[]){
                        {.name = "output",
                         .letter = 'o',
                         .type = OPTION_DIRECTORY,
                         .value = "DIR",
                         .help = "Record into this new or empty directory"},
                        {0},
                },
        .more_options = recording_option_at,
        .run = run_sources,
};
