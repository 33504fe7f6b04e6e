/* Asks the real compiler what it is, and remembers the answer: a name such as `cc` or `mpicc` does
 * not tell, and asking takes longer than the wrapper may add to a compile. */
#pragma once
#include "compiler.h"

enum family {
	FAMILY_UNKNOWN,
	FAMILY_GCC,
	FAMILY_CLANG
};

struct facts {
	enum family family; /* Unknown too when the compiler refused the question. */
	unsigned major_version;
	unsigned machine; /* The target's EM_ number; EM_NONE for one that is not told apart. */
	unsigned pointer_size;
	struct words include_dirs; /* Where it looks for <headers>. */
	const char *identity;      /* Changes whenever the compiler does. */
};

/* `cxx` says which language's include folders are wanted. */
struct facts facts_of(const struct compiler *compiler, const struct words *target_flags, bool cxx);

/* Whether the target is, as far as can be told, the processor with that EM_ number. */
bool facts_target_is(const struct facts *facts, unsigned machine);

/* The N of the target's glibc 2.N, or 0. Read each time, since libc changes without the compiler.
 */
unsigned facts_glibc_minor(const struct facts *facts);
