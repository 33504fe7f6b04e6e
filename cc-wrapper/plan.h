/* One command of the wrapper: what is known about it, and the flags being added to it. */
#pragma once
#include "facts.h"
#include "request.h"

struct plan {
	struct options options;
	struct request request;
	struct compiler compiler;
	struct facts facts;
	enum probes probes; /* Never PROBES_DEFAULT. */
	bool only_cxx;      /* Every source is compiled as C++. */

	/* Flags before the user's can be overridden by them; flags after them cannot. */
	struct words before, after;
};

/* probes.c */

/* Warns when it has to fall back from what the user asked for. */
enum probes probes_choose(const struct plan *plan);
/* Whether the compiler knows `musttail`, and refuses it under the chosen probes. */
bool probes_may_block_tail_calls(const struct plan *plan);
/* The best kind that allows it. Warns. */
enum probes probes_choose_for_tail_calls(const struct plan *plan);
/* Adds the compiler's flags for probes and filters. */
void probes_add(struct plan *plan);

/* headers.c */

/* Makes <instprof.h> available and active. */
void headers_add_api(struct plan *plan);
/* Prefixes of the paths of the compiler's, libc's and the C++ library's headers, and of nothing
 * else. Folders end with a slash. Those of libc that declare built-in functions are optional. */
struct words headers_of_system(const struct facts *facts, bool with_libc_declarations);
/* Has each object carry the rule text in an ELF note. `macro` is one that rules.h knows. */
void headers_carry_rules(struct plan *plan, const char *macro, const char *rules);
/* Has each object say that it lacks probes by choice. */
void headers_mark_unprobed(struct plan *plan);
/* Works round libstdc++'s declarations that do not link under clang's source probes. */
void headers_add_libstdcxx_shim(struct plan *plan);
/* Keeps a ccache that runs the wrapper from reusing objects made with other options. */
void headers_inform_outer_ccache(struct plan *plan);

/* link.c */

/* Whether the runtime was built for the compiler's target. */
bool link_runtime_fits(const struct plan *plan);
bool link_add_runtime(struct plan *plan, struct error *err);
/* Adds a linker argument before the user's. */
void link_add(struct plan *plan, const char *argument);
/* The linker drops a protection without a word if one object lacks its mark. */
void link_warn_of_lost_mark(const struct plan *plan);

/* static_libc.c */

/* Has a static link take from libc what that object file refers to weakly. */
void static_libc_demand(struct plan *plan, const char *runtime);

/* modules.c */

bool compiles_module_unit(const struct request *request);

/* feature_test.c */

/* Whether the command is one with which a build system finds out what the compiler can do. */
bool is_feature_test(const struct request *request);

/* explain.c */

/* Whether a failed link's messages miss a symbol that the runtime defines. */
bool explain_misses_runtime(const char *messages);
/* Whether the compiler's messages refuse a `musttail` call. */
bool explain_refuses_tail_call(const char *messages);
/* Adds notes on the failures that the probes or the runtime can have caused. */
void explain_failed_link(const struct plan *plan, const char *messages);
