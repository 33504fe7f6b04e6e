/* instprof-gcc-ar and its kin. For link-time optimization CMake wants the archiver that matches the
 * compiler, takes "instprof-" for a toolchain's prefix, and looks under these names alone. */
#include <errno.h>
#include <string.h>

#include "compiler.h"
#include "message.h"
#include "process.h"

/* Returns the path that the compiler prints for a -print-...-name= flag. */
static const char *ask_for_path(const struct compiler *compiler, const char *flag)
{
	struct words question = compiler_bare_command(compiler);
	words_add(&question, flag);
	const char *answer = process_ask(&question, LIST("LC_ALL=C")).text;
	return xstrndup(answer, strcspn(answer, "\n"));
}

int main(int argc, char **argv)
{
	const char *name = program_invocation_short_name;
	const char *tool = strstr(name, "ranlib") ? "ranlib" : "ar";
	bool llvm = strstr(name, "llvm");
	struct compiler compiler;
	struct error err;
	if (!compiler_choose(&(struct words){0}, false, &compiler, &err))
		return message_failure(&err);

	struct words command = {0};
	words_add(&command, ask_for_path(&compiler, xasprintf("-print-prog-name=%s%s",
	                                                      llvm ? "llvm-" : "", tool)));
	if (!llvm)
		WORDS_ADD(&command, "--plugin",
		          ask_for_path(&compiler, "-print-file-name=liblto_plugin.so"));
	/* After an option, ar takes its operation letters only with a dash. */
	if (!llvm && strcmp(tool, "ar") == 0 && argc > 1 && !strchr("-@", argv[1][0]))
		argv[1] = xasprintf("-%s", argv[1]);
	words_add_list(&command, (const char *const *)argv + (argc > 0));
	process_replace(&command);
}
