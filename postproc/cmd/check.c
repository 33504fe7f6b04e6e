/* instprof check: which parts of a binary have probes, and whether they will record. */
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>

#include "cmd/command.h"
#include "symbols/probe_survey.h"
#include "text/json.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	DEFAULT_LIMIT = 20
};

enum kind {
	KIND_NONE,
	KIND_SOURCE,
	KIND_OPTIMIZED,
	KIND_MIXED,
	KIND_UNKNOWN
};

static const struct {
	const char *name, *meaning;
} kinds[] = {
        [KIND_NONE] = {"none", "no probes"},
        [KIND_SOURCE] = {"source", "source probes"},
        [KIND_OPTIMIZED] = {"optimized", "optimized probes"},
        [KIND_MIXED] = {"mixed", "both source and optimized probes"},
        [KIND_UNKNOWN] = {"unknown", "built for probes, which cannot be counted in it"},
};

struct module {
	char *path;
	struct probe_survey survey;
};

/* The named file, then the libraries of its own that it loads. */
struct modules {
	struct module *items;
	size_t count, capacity;
};

static void modules_cleanup(struct modules *modules)
{
	for (size_t i = 0; i < modules->count; i++) {
		free(modules->items[i].path);
		probe_survey_free(&modules->items[i].survey);
	}
	free(modules->items);
}

static bool add_module(struct modules *modules, const char *path, struct error *err)
{
	struct probe_survey survey;
	if (!probe_survey_read(path, &survey, err))
		return false;
	*ARRAY_PUSH(*modules) = (struct module){xstrdup(path), survey};
	return true;
}

/* Finding the binaries */

/* A bare name is a file here, or else a program on PATH. */
static char *find_file(const char *name)
{
	const char *folders = getenv("PATH");
	if (strchr(name, '/') || access(name, F_OK) == 0 || !folders)
		return xstrdup(name);
	while (*folders) {
		int length = (int)strcspn(folders, ":");
		CLEANUP(free_cleanup) char *path = xasprintf("%.*s/%s", length, folders, name);
		if (length && access(path, X_OK) == 0)
			return TAKE(path);
		folders += length + (folders[length] == ':');
	}
	return xstrdup(name);
}

/* In a libtool build the program is a script, which runs the binary of that name in .libs/. This
 * returns the binary, and sets the library path as the script would. */
static char *follow_libtool_script(const char *path)
{
	static const char assignment[] = "LD_LIBRARY_PATH=\"";
	char script[16384] = "";
	CLEANUP(fd_cleanup) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || read(fd, script, sizeof(script) - 1) < 0 || strncmp(script, "#!", 2) != 0 ||
	    !strstr(script, "temporary wrapper script for"))
		return xstrdup(path);
	char *folders = strstr(script, assignment);
	if (folders) {
		folders += strlen(assignment);
		folders[strcspn(folders, "$\"")] = '\0';
		CLEANUP(free_cleanup)
		char *all = xasprintf("%s%s", folders, getenv("LD_LIBRARY_PATH") ?: "/lib");
		setenv("LD_LIBRARY_PATH", all, true);
	}
	const char *name = basename(path);
	return xasprintf("%.*s.libs/%s", (int)(name - path), path, name);
}

static int note_loader(struct dl_phdr_info *info, size_t size, void *loader)
{
	(void)size;
	if (info->dlpi_addr == getauxval(AT_BASE))
		*(const char **)loader = info->dlpi_name;
	return 0;
}

/* Asks our own loader, as ldd does; it runs none of the program. Returns its listing, or NULL. */
static FILE *list_libraries(const char *path)
{
	const char *loader = NULL;
	dl_iterate_phdr(note_loader, &loader);
	CLEANUP(free_cleanup) char *absolute = realpath(path, NULL);
	CLEANUP(file_cleanup) FILE *listing = tmpfile();
	if (!loader || !absolute || !listing)
		return NULL;

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(listing), STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(listing), STDERR_FILENO);
	const char *arguments[] = {loader, "--list", absolute, NULL};
	pid_t pid;
	if (posix_spawn(&pid, loader, &actions, NULL, (char *const *)arguments, environ) == 0)
		waitpid(pid, NULL, 0);
	posix_spawn_file_actions_destroy(&actions);
	rewind(listing);
	return TAKE(listing);
}

static bool is_users_library(const char *path)
{
	return strncmp(path, "/lib", 4) != 0 && strncmp(path, "/usr/lib", 8) != 0 &&
	       strncmp(basename(path), "libinstprof", 11) != 0;
}

static void add_libraries(struct modules *modules, const char *program)
{
	CLEANUP(file_cleanup) FILE *listing = list_libraries(program);
	CLEANUP(free_cleanup) char *line = NULL;
	size_t size = 0;
	while (listing && getline(&line, &size, listing) > 0) {
		static const char complaint[] = "error while loading shared libraries: ";
		const char *cause = strstr(line, complaint);
		/* The loader also refuses a binary of another processor, whose name it gives. */
		if (cause && (cause += strlen(complaint))[0] != '/')
			print_warning("its libraries are not checked: %.*s",
			              (int)strcspn(cause, "\n"), cause);
		/* "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)" */
		char *arrow = strstr(line, " => ");
		char *path = arrow ? arrow + strlen(" => ") : line + 1;
		char *address = strrchr(path, '(');
		if (line[0] != '\t' || !address || address == path || !strchr(path, '/'))
			continue;
		address[-1] = '\0';
		struct error err;
		if (is_users_library(path) && !add_module(modules, path, &err))
			print_warning("%s", err.message);
	}
}

/* Judging them */

static size_t probed_functions(const struct probe_tally *tally)
{
	return tally->probed[PROBE_CYG] + tally->probed[PROBE_FENTRY];
}

/* clang calls the same hook before and after inlining, but the wrapper has its source probes
 * carry rules for the system's headers. */
static enum kind tally_kind(const struct probe_survey *survey, const struct probe_tally *tally)
{
	if (!tally->probed[PROBE_CYG])
		return tally->probed[PROBE_FENTRY] ? KIND_OPTIMIZED : KIND_NONE;
	if (survey->by_clang && !tally->with_inlined_probes &&
	    !strstr(survey->rules, "# system headers\n"))
		return KIND_OPTIMIZED;
	return tally->probed[PROBE_FENTRY] ? KIND_MIXED : KIND_SOURCE;
}

static enum kind module_kind(const struct probe_survey *survey)
{
	enum kind kind = tally_kind(survey, &survey->tally);
	bool could_look = survey->has_symbols && survey->code_read;
	bool has_hooks = survey->refers_to[PROBE_CYG] || survey->refers_to[PROBE_FENTRY];
	if (kind == KIND_NONE && !could_look && (has_hooks || survey->has_runtime))
		return KIND_UNKNOWN;
	return kind;
}

static bool lacks_probes(const struct probe_source *source)
{
	return source->tally.functions && !probed_functions(&source->tally);
}

/* Returns the next step, or NULL when all is well. */
static const char *advice(const struct probe_survey *survey)
{
	if (survey->foreign_hooks)
		return "it defines __cyg_profile_func_enter itself, which takes the calls away "
		       "from "
		       "instprof; leave that definition out";
	if (module_kind(survey) == KIND_NONE && survey->tally.probed[PROBE_MCOUNT])
		return "its -pg probes are gprof's; rebuild from clean with CC=instprof-cc "
		       "CXX=instprof-c++ and without -pg";
	if (module_kind(survey) == KIND_NONE && survey->has_runtime)
		return "it was linked by the wrapper, but its objects were not compiled by it; "
		       "run `make clean` and build again";
	if (module_kind(survey) == KIND_NONE)
		return "rebuild it from clean with CC=instprof-cc CXX=instprof-c++";
	if (!survey->has_runtime && !survey->relocatable)
		return survey->dynamic ? "it records only under `instprof record`; link it with "
		                         "instprof-cc too (in CMake, CMAKE_C_LINKER_LAUNCHER)"
		                       : "it cannot record; link it with instprof-cc too";
	if (!survey->has_symbols)
		return "it is stripped, so names need its separate debug file";
	if (!survey->has_lines && !survey->relocatable)
		return "build it with -g to see its source files";
	return NULL;
}

/* Printing */

static void print_unprobed_sources(FILE *out, const struct probe_survey *survey, size_t limit)
{
	size_t count = 0;
	for (size_t i = 0; i < survey->source_count; i++)
		count += lacks_probes(&survey->sources[i]);
	if (!count) {
		if (survey->source_count)
			text_line(out, "  every source file with debug information has probes");
		return;
	}
	styled_line(out, STYLE_WARN, "  %zu source file%s without probes:", count, plural(count));
	for (size_t i = 0, shown = 0; i < survey->source_count && shown < limit; i++) {
		if (lacks_probes(&survey->sources[i])) {
			text_line(out, "    %s", survey->sources[i].path);
			shown++;
		}
	}
	if (count > limit)
		text_line(out, "    and %zu more; --limit 0 lists all", count - limit);
	text_line(out, "  hint: unless a filter left them out, their objects are from an earlier "
	               "build; run `make clean` and build again");
}

static void print_module(FILE *out, const struct module *module, size_t limit)
{
	const struct probe_survey *survey = &module->survey;
	enum kind kind = module_kind(survey);
	size_t probed = probed_functions(&survey->tally);
	styled_printf(out, STYLE_BOLD, "%s: ", module->path);
	styled_printf(out, kind == KIND_NONE ? STYLE_BAD : STYLE_GOOD, "%s", kinds[kind].meaning);
	if (probed)
		text_printf(out, " in %s of %s function%s", format_count(probed).text,
		            format_count(survey->tally.functions).text,
		            plural(survey->tally.functions));
	putc('\n', out);
	if (!survey->relocatable)
		text_line(out, "  runtime: %s", survey->has_runtime ? "linked" : "not linked");
	if (kind != KIND_NONE)
		print_unprobed_sources(out, survey, limit);
	if (advice(survey))
		text_line(out, "  hint: %s", advice(survey));
}

static void write_module(struct json *json, const struct module *module)
{
	const struct probe_survey *survey = &module->survey;
	json_begin_object(json, NULL);
	json_string(json, "path", module->path);
	json_string(json, "probes", kinds[module_kind(survey)].name);
	json_bool(json, "runtime", survey->has_runtime);
	json_uint(json, "functions", survey->tally.functions);
	json_uint(json, "probed_functions", probed_functions(&survey->tally));
	json_string(json, "rules", survey->rules);
	json_string(json, "hint", advice(survey));
	json_begin_array(json, "files");
	for (size_t i = 0; i < survey->source_count; i++) {
		const struct probe_source *source = &survey->sources[i];
		json_begin_object(json, NULL);
		json_string(json, "path", source->path);
		json_string(json, "probes", kinds[tally_kind(survey, &source->tally)].name);
		json_uint(json, "functions", source->tally.functions);
		json_uint(json, "probed_functions", probed_functions(&source->tally));
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_modules(FILE *out, const struct modules *modules)
{
	struct json json = {.out = out};
	json_begin_document(&json);
	json_begin_array(&json, "modules");
	for (size_t i = 0; i < modules->count; i++)
		write_module(&json, &modules->items[i]);
	json_end_array(&json);
	json_end_object(&json);
}

static bool run_check(struct invocation *inv, struct error *err)
{
	if (inv->operand_count != 1)
		return fail_usage(err, "name one program, library or object file");
	CLEANUP(free_cleanup) char *named = find_file(inv->operands[0]);
	CLEANUP(free_cleanup) char *path = follow_libtool_script(named);
	CLEANUP(modules_cleanup) struct modules modules = {0};
	if (!add_module(&modules, path, err))
		return false;
	if (modules.items[0].survey.dynamic)
		add_libraries(&modules, path);

	inv->status = STATUS_FAILED;
	for (size_t i = 0; i < modules.count; i++) {
		const struct probe_survey *survey = &modules.items[i].survey;
		if (module_kind(survey) != KIND_NONE && !survey->foreign_hooks)
			inv->status = STATUS_DONE;
		if (!inv->json)
			print_module(inv->out, &modules.items[i],
			             command_limit(inv, DEFAULT_LIMIT));
	}
	if (inv->json)
		write_modules(inv->out, &modules);
	return true;
}

const struct command check_command = {
        .name = "check",
        .summary = "Tell whether a binary has probes, and which of its files have none",
        .usage = "[OPTIONS] PROGRAM",
        .description =
                "Reads a program, shared library or object file without running it. Says which "
                "kind of probes it has, whether the runtime is linked, and which source files "
                "have no probes. The libraries that it links from outside the system's folders "
                "are checked too.\n"
                "Exits with 1 when none of them has probes that instprof can record.",
        .examples =
                (const struct example[]){
                        {"instprof check ./prog", "Find objects left over from an earlier build"},
                        {"instprof check --json plugin.so", "List every source file of a plug-in"},
                        {0},
                },
        .operands = OPERANDS_FILES,
        .shared = SHARED_JSON | SHARED_LIMIT,
        .run = run_check,
};
