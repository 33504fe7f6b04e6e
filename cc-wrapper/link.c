/* Adds the runtime to a link. It goes before the user's inputs: glibc has empty hooks of the same
 * names, and a linker that has seen those first takes them and drops the runtime. */
#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "filter/elf_file.h"
#include "message.h"
#include "plan.h"
#include "util/cleanup.h"
#include "util/install_paths.h"

#define SHARED_RUNTIME "libinstprof.so"

/* A folder that the user names is a build tree's runtime/, or an installed LIBDIR/instprof/. */
static const char *runtime_file(const struct plan *plan, const char *name)
{
	const char *dir = plan->options.runtime_dir;
	return dir ? xasprintf("%s/%s", dir, name) : install_path(INSTALL_PRIVATE, name);
}

static const char *shared_runtime_dir(const struct plan *plan)
{
	const char *dir = plan->options.runtime_dir;
	if (!dir)
		return install_path(INSTALL_SHARED, NULL);
	if (access(runtime_file(plan, SHARED_RUNTIME), F_OK) == 0)
		return dir;
	return xstrndup(dir, strrchr(dir, '/') - dir);
}

bool link_runtime_fits(const struct plan *plan)
{
	CLEANUP(fd_cleanup) int fd = open(runtime_file(plan, "instprof-module.o"), O_RDONLY);
	Elf32_Ehdr header; /* The fields needed are at the same offsets in both classes. */
	/* A missing runtime is another fault, which the link reports. */
	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header))
		return true;
	const unsigned char *bytes = (const unsigned char *)&header.e_machine;
	bool big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	unsigned machine = bytes[big_endian] | bytes[!big_endian] << 8;
	unsigned pointer_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	return pointer_size == plan->facts.pointer_size && facts_target_is(&plan->facts, machine);
}

/* As a linker argument, a file escapes an earlier -x and does not count as an input, which would
 * change the names of gcc's auxiliary outputs. -Wl, would split a path at its commas. */
static void add_linker_argument(struct words *flags, const char *argument)
{
	if (strchr(argument, ','))
		WORDS_ADD(flags, "-Xlinker", argument);
	else
		words_add(flags, xasprintf("-Wl,%s", argument));
}

void link_add(struct plan *plan, const char *argument)
{
	add_linker_argument(&plan->before, argument);
}

static bool fail_missing(const char *path, struct error *err)
{
	fail_errno(err, "cannot read the runtime's %s", path);
	return fail_hint(err, "instprof is not completely built or installed");
}

static bool add_file(struct plan *plan, const char *path, struct error *err)
{
	if (access(path, R_OK) != 0)
		return fail_missing(path, err);
	link_add(plan, path);
	return true;
}

static bool loader_searches(const char *dir)
{
	return matches_any(dir, LIST("/lib", "/lib64", "/lib/*-linux-gnu", "/usr/lib", "/usr/lib64",
	                             "/usr/lib/*-linux-gnu"));
}

/* libtool passes a C++ library's list of exports with this flag, whose real effect is to strip the
 * names of all other functions. */
static void drop_symbol_stripping(struct words *arguments)
{
	struct words kept = {0};
	for (size_t i = 0; i < arguments->count; i++) {
		const char *rest = after_prefix(arguments->items[i], "-Wl,-retain-symbols-file");
		if (!rest)
			words_add(&kept, arguments->items[i]);
		else if (!*rest)
			i++;
	}
	*arguments = kept;
}

static void wrap_jumps(struct plan *plan)
{
	words_add(&plan->before, "-Wl,--wrap=longjmp,--wrap=_longjmp,--wrap=siglongjmp,"
	                         "--wrap=__longjmp_chk,--wrap=__cxa_begin_catch");
}

/* The program's own copy of the unwinder hides the runtime's _Unwind_SetIP. */
static bool wrap_unwinder(struct plan *plan, struct error *err)
{
	link_add(plan, "--wrap=_Unwind_SetIP");
	if (!plan->compiler.is_cxx_driver ||
	    request_has(&plan->request, LIST("-nostdlib*", "-nodefaultlibs")))
		return true;
	/* A shared C++ library is out of that flag's reach. */
	link_add(plan, "--wrap=__gxx_personality_v0");
	return add_file(plan, runtime_file(plan, "instprof-personality.o"), err);
}

/* An embedded runtime would be a second copy in the process, hidden by any version script. */
static bool add_to_shared_object(struct plan *plan, struct error *err)
{
	drop_symbol_stripping(&plan->request.arguments);
	wrap_jumps(plan);
	const char *dir = shared_runtime_dir(plan);
	if (!add_file(plan, runtime_file(plan, "instprof-module.o"), err))
		return false;
	words_add(&plan->before, "-Wl,--push-state,--no-as-needed");
	if (!add_file(plan, xasprintf("%s/" SHARED_RUNTIME, dir), err))
		return false;
	words_add(&plan->before, "-Wl,--pop-state");
	if (!loader_searches(dir))
		add_linker_argument(&plan->after, xasprintf("-rpath=%s", dir));
	return true;
}

/* Interposed functions that came after glibc 2.28, by the release that brought them. */
static const struct {
	unsigned minor;
	const char *pattern;
} newer_functions[] = {{34, "execveat"}, {39, "pidfd_spawn*"}};

static bool libc_lacks(unsigned glibc_minor, const char *function)
{
	for (size_t i = 0; i < COUNT_OF(newer_functions); i++) {
		if (matches_any(function, LIST(newer_functions[i].pattern)))
			return glibc_minor < newer_functions[i].minor;
	}
	return false;
}

static bool add_newer_interposers(struct plan *plan, struct error *err)
{
	unsigned minor = facts_glibc_minor(&plan->facts);
	for (size_t i = 0; i < COUNT_OF(newer_functions) && newer_functions[i].minor <= minor;
	     i++) {
		const char *name = xasprintf("instprof-glibc-2.%u.o", newer_functions[i].minor);
		if (!add_file(plan, runtime_file(plan, name), err))
			return false;
	}
	return true;
}

static bool add_to_static_executable(struct plan *plan, struct error *err)
{
	const char *path = runtime_file(plan, "wrapped.txt");
	const char *text = read_text_file(path);
	if (!text)
		return fail_missing(path, err);
	struct words lines = words_split_at(text, '\n');
	struct words flags = {0};
	words_add(&flags, "-Wl");
	unsigned minor = facts_glibc_minor(&plan->facts);
	for (size_t i = 0; i < lines.count; i++) {
		if (lines.items[i][0] != '#' && !libc_lacks(minor, lines.items[i]))
			words_add(&flags, lines.items[i]);
	}
	words_add(&plan->before, words_join(&flags, ",--wrap="));
	/* gcc leaves out of a static program the table by which the runtime and samples unwind. */
	link_add(plan, "--eh-frame-hdr");
	const char *runtime = runtime_file(plan, "instprof-static.o");
	if (!add_file(plan, runtime, err))
		return false;
	static_libc_demand(plan, runtime);
	return true;
}

static bool add_to_dynamic_executable(struct plan *plan, struct error *err)
{
	/* The runtime sees jumps and catches by defining their functions, but a sanitizer or a C++
	 * library that is linked statically brings definitions which win. */
	if (request_has(&plan->request, LIST("-fsanitize=*", "-static-lib*", "*libstdc++.a",
	                                     "*libc++*.a", "*-Bstatic*")))
		wrap_jumps(plan);
	if (request_has(&plan->request, LIST("-static-libgcc")) && !wrap_unwinder(plan, err))
		return false;
	/* A linker with a sysroot looks only under it for what a probed library needs. */
	add_linker_argument(&plan->after, xasprintf("-rpath-link=%s", shared_runtime_dir(plan)));
	link_add(plan, "--export-dynamic-symbol=instprof_*");
	return add_file(plan, runtime_file(plan, "instprof-embed.o"), err) &&
	       add_newer_interposers(plan, err);
}

bool link_add_runtime(struct plan *plan, struct error *err)
{
	const struct request *request = &plan->request;
	/* The final link adds it; here it would end up defined twice. */
	if (request->product == PRODUCT_RELOCATABLE)
		return true;
	link_add(plan, "--build-id");
	/* libtool links C++ libraries with -nostdlib, and names the standard libraries itself. */
	if (request->product == PRODUCT_SHARED)
		return add_to_shared_object(plan, err);
	if (request->lacks_libc)
		return true;
	return request->is_static ? add_to_static_executable(plan, err)
	                          : add_to_dynamic_executable(plan, err);
}

static bool asks_for_ibt(const struct request *request)
{
	bool asks = request_has(request, LIST("-fhardened"));
	for (size_t i = 0; i < request->arguments.count; i++) {
		const char *value = after_prefix(request->arguments.items[i], "-fcf-protection");
		if (value)
			asks = matches_any(value, LIST("", "=full", "=branch"));
	}
	return asks;
}

static bool has_ibt_mark(const struct elf_file *file)
{
	struct elf_note note;
	for (struct elf_note_cursor cursor = {0}; elf_file_next_note(file, &cursor, &note);) {
		struct {
			uint32_t type, size, bits;
		} property;
		for (size_t at = 0;
		     note.type == NT_GNU_PROPERTY_TYPE_0 && at + sizeof(property) <= note.size;
		     at += 8 + (property.size + 7ULL) / 8 * 8) {
			memcpy(&property, note.content + at, sizeof(property));
			if (property.type == GNU_PROPERTY_X86_FEATURE_1_AND)
				return property.bits & GNU_PROPERTY_X86_FEATURE_1_IBT;
		}
	}
	return false;
}

void link_warn_of_lost_mark(const struct plan *plan)
{
	CLEANUP(elf_file_unmap) struct elf_file runtime = {0};
	if (plan->facts.machine == EM_X86_64 && plan->request.product != PRODUCT_RELOCATABLE &&
	    asks_for_ibt(&plan->request) &&
	    elf_file_map(&runtime, runtime_file(plan, "instprof-embed.o")) &&
	    !has_ibt_mark(&runtime))
		message_warning(
		        "the program will lack the IBT mark of -fcf-protection; to keep it, build "
		        "instprof with a libzstd.a that has the mark");
}
