#include "facts.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "process.h"
#include "text/output_file.h"
#include "util/cleanup.h"

/* The variables by which compiler drivers such as mpicc choose the compiler behind them. */
static bool selects_compiler(const char *assignment)
{
	return matches_any(assignment, LIST("OMPI_C*", "MPICH_C*", "I_MPI_C*", "CCACHE_CC=*",
	                                    "CCACHE_COMPILER=*", "CCACHE_PATH=*", "PE_ENV=*"));
}

static char *identify(const struct compiler *compiler, const struct words *question)
{
	struct stat status = {0};
	stat(compiler->path, &status);
	const char *file = realpath(compiler->path, NULL) ?: compiler->path;
	struct words parts = {0};
	WORDS_ADD(&parts, INSTPROF_VERSION, file,
	          xasprintf("%lld %lld.%ld", (long long)status.st_size,
	                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
	words_append(&parts, question);
	if (!matches_any(basename(file), LIST("*gcc*", "*g++*", "*clang*")))
		words_add(&parts, getenv("PATH") ?: "");
	for (char **assignment = environ; *assignment; assignment++) {
		if (selects_compiler(*assignment))
			words_add(&parts, *assignment);
	}
	return text_digest(words_join(&parts, "\n"));
}

/* Returns the macro's value in the output of -dM, or 0. */
static unsigned macro_value(const char *answer, const char *name)
{
	const char *start = xasprintf("#define %s ", name);
	const char *found = strstr(answer, start);
	return found ? strtoul(found + strlen(start), NULL, 10) : 0;
}

static const struct {
	const char *macro;
	unsigned machine;
} machines[] = {
        {"__x86_64__", EM_X86_64}, {"__i386__", EM_386},  {"__aarch64__", EM_AARCH64},
        {"__arm__", EM_ARM},       {"__riscv", EM_RISCV}, {"__powerpc64__", EM_PPC64},
        {"__s390__", EM_S390},
};

static unsigned target_machine(const char *answer)
{
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		if (macro_value(answer, machines[i].macro))
			return machines[i].machine;
	}
	return EM_NONE;
}

bool facts_target_is(const struct facts *facts, unsigned machine)
{
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		if (machines[i].machine == machine)
			return facts->machine == machine;
	}
	return facts->machine == EM_NONE;
}

unsigned facts_glibc_minor(const struct facts *facts)
{
	for (size_t i = 0; i < facts->include_dirs.count; i++) {
		const char *text =
		        read_text_file(xasprintf("%s/features.h", facts->include_dirs.items[i]));
		unsigned minor;
		for (const char *at = text; at && (at = strstr(at, "#define")); at++) {
			if (sscanf(at, "#define __GLIBC_MINOR__ %u", &minor) == 1)
				return minor;
		}
	}
	return 0;
}

static struct words search_list(const char *answer)
{
	struct words dirs = {0};
	struct words lines = words_split_at(strstr(answer, "#include <...> search starts"), '\n');
	for (size_t i = 1; i < lines.count && lines.items[i][0] == ' '; i++)
		words_add(&dirs, lines.items[i] + 1);
	return dirs;
}

static struct facts ask(const struct words *question)
{
	/* The folders in these variables are the user's, not the system's. */
	const char *const *settings =
	        LIST("LC_ALL=C", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
	             "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES");
	struct outcome outcome = process_ask(question, settings);
	if (outcome.status != 0)
		return (struct facts){0};

	const char *answer = outcome.text;
	unsigned clang = macro_value(answer, "__clang_major__");
	unsigned gcc = macro_value(answer, "__GNUC__");
	return (struct facts){
	        .family = clang ? FAMILY_CLANG
	                  : gcc ? FAMILY_GCC
	                        : FAMILY_UNKNOWN,
	        .major_version = clang ?: gcc,
	        .machine = target_machine(answer),
	        .pointer_size = macro_value(answer, "__SIZEOF_POINTER__"),
	        .include_dirs = search_list(answer),
	};
}

/* The cache: a line of numbers, then a line for each include folder. */

static const char *cache_dir(void)
{
	const char *base = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	if (!base || base[0] != '/')
		base = home && home[0] == '/' ? xasprintf("%s/.cache", home) : NULL;
	if (!base)
		return NULL;
	const char *dir = xasprintf("%s/instprof", base);
	if (access(dir, F_OK) != 0) {
		mkdir(base, 0700);
		mkdir(dir, 0700);
	}
	return dir;
}

static bool load(const char *path, struct facts *out)
{
	struct words lines = words_split_at(read_text_file(path), '\n');
	struct facts facts = {0};
	unsigned family;
	size_t dir_count;
	if (!lines.count ||
	    sscanf(lines.items[0], "%u %u %u %u %zu", &family, &facts.major_version, &facts.machine,
	           &facts.pointer_size, &dir_count) != 5 ||
	    dir_count != lines.count - 1 || (family != FAMILY_GCC && family != FAMILY_CLANG))
		return false;
	facts.family = family;
	for (size_t i = 1; i < lines.count; i++) {
		/* A folder that has gone betrays an upgrade behind an unchanged driver. */
		if (access(lines.items[i], F_OK) != 0)
			return false;
		words_add(&facts.include_dirs, lines.items[i]);
	}
	*out = facts;
	return true;
}

/* A failure only costs the next command the same question. */
static void save(const char *path, const struct facts *facts)
{
	CLEANUP(output_file_discard) struct output_file file = {0};
	struct error ignored;
	if (!output_file_open(&file, path, &ignored))
		return;
	fprintf(file.stream, "%u %u %u %u %zu\n%s\n", facts->family, facts->major_version,
	        facts->machine, facts->pointer_size, facts->include_dirs.count,
	        words_join(&facts->include_dirs, "\n"));
	output_file_commit(&file, &ignored);
}

struct facts facts_of(const struct compiler *compiler, const struct words *target_flags, bool cxx)
{
	struct words question = compiler_bare_command(compiler);
	words_append(&question, target_flags);
	WORDS_ADD(&question, "-E", "-dM", "-v", "-x", cxx ? "c++" : "c", "/dev/null");
	const char *identity = identify(compiler, &question);
	const char *dir = cache_dir();
	const char *path = dir ? xasprintf("%s/compiler-%s", dir, identity) : NULL;

	struct facts facts;
	if (!path || !load(path, &facts)) {
		facts = ask(&question);
		if (path && facts.family != FAMILY_UNKNOWN)
			save(path, &facts);
	}
	facts.identity = identity;
	return facts;
}
