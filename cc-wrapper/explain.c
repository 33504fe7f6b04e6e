/* Reads the messages of a failed link, and names the way out where instprof may be the cause. */
#include <string.h>

#include "format/probe_symbols.h"
#include "message.h"
#include "plan.h"

/* Returns the symbols that follow any of the phrases in the linker's messages. */
static struct words symbols_after(const char *messages, const char *const *phrases)
{
	struct words symbols = {0};
	struct words lines = words_split_at(messages, '\n');
	for (size_t i = 0; i < lines.count; i++) {
		for (const char *const *phrase = phrases; *phrase; phrase++) {
			const char *found = strstr(lines.items[i], *phrase);
			if (!found)
				continue;
			found += strlen(*phrase);
			found += strspn(found, " `'");
			words_add(&symbols, xstrndup(found, strcspn(found, "'")));
		}
	}
	return symbols;
}

static struct words undefined_symbols(const char *messages)
{
	return symbols_after(messages, LIST("undefined reference to", "undefined symbol:"));
}

static bool any_is_the_runtimes(const struct words *symbols)
{
	for (size_t i = 0; i < symbols->count; i++) {
		/* mold puts the names of the files before that of the symbol. */
		const char *space = strrchr(symbols->items[i], ' ');
		const char *name = space ? space + 1 : symbols->items[i];
		if (is_probe_symbol(name) || matches_any(name, LIST("instprof_*")))
			return true;
	}
	return false;
}

bool explain_misses_runtime(const char *messages)
{
	struct words undefined = undefined_symbols(messages);
	return any_is_the_runtimes(&undefined);
}

bool explain_refuses_tail_call(const char *messages)
{
	return strstr(messages, "cannot tail-call") != NULL;
}

/* Linkers name the file that wants a symbol on the symbol's line or on one beside it. */
static bool runtime_lacks_a_symbol(const char *messages, const struct words *undefined)
{
	return undefined->count &&
	       matches_any(messages, LIST("*/instprof-embed.o:*", "*/instprof-static.o:*",
	                                  "*/libinstprof.so:*"));
}

/* A source probe passes its function's address, even where every call was inlined. */
static void explain_inline_functions(const struct plan *plan, const struct words *undefined)
{
	bool clang = plan->facts.family == FAMILY_CLANG;
	for (size_t i = 0; i < undefined->count; i++) {
		const char *name = undefined->items[i];
		if (strcmp(name, "main") == 0 || (!clang && strpbrk(name, ":( ")))
			continue;
		message_note("if '%s' is an inline function with no external definition, source "
		             "probes are the cause: they take its address",
		             name);
		message_note("make it `static inline`, mark it __attribute__((no_instrument_"
		             "function)), or build with --instprof-probes=optimized");
		return;
	}
}

void explain_failed_link(const struct plan *plan, const char *messages)
{
	struct words undefined = undefined_symbols(messages);
	struct words doubled =
	        symbols_after(messages, LIST("multiple definition of", "duplicate symbol:"));
	if (any_is_the_runtimes(&doubled)) {
		message_note("the program defines the profiling hooks itself, and they would take "
		             "every call away from instprof");
		message_note("leave its __cyg_profile_func_enter and _exit out of this build, for "
		             "example under #ifndef INSTPROF");
	} else if (plan->request.lacks_libc && any_is_the_runtimes(&undefined)) {
		message_note("instprof's runtime needs the C library, which this link leaves out");
		message_note("add -lc, or compile the objects with --instprof-probes=none");
	} else if (runtime_lacks_a_symbol(messages, &undefined)) {
		message_note(
		        "this C library lacks something that instprof's runtime uses; it needs "
		        "glibc 2.28 or later");
	} else if (explain_refuses_tail_call(messages)) {
		message_note("gcc's source probes rule out `musttail`; compile and link with "
		             "--instprof-probes=optimized");
	} else if (plan->probes == PROBES_SOURCE) {
		explain_inline_functions(plan, &undefined);
	}
}
