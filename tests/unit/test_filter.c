/* Patterns, rule text, and the runtime's partial names against the full demangler. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* util/error.h has its own. */

#include "filter/filter.h"
#include "filter/mangling.h"
#include "filter/suggest.h"
#include "symbols/demangle.h"
#include "text/safe.h"
#include "util/cleanup.h"
#include "util/memory.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

struct match_case {
	const char *pattern, *text;
	bool matches;
};

static struct glob glob(const char *text)
{
	return (struct glob){text, strlen(text)};
}

static void check_matches(bool (*matches)(struct glob, const char *),
                          const struct match_case *cases)
{
	for (; cases->pattern; cases++) {
		bool right = matches(glob(cases->pattern), cases->text) == cases->matches;
		assert_string_equal(right ? "" : cases->pattern, "");
	}
}

TEST(patterns_match_whole_names)
{
	static const struct match_case cases[] = {
	        {"a", "main", false},
	        {"ma", "main", false},
	        {"*a*", "main", true},
	        {"*ab", "aabab", true},
	        {"std::*::size", "std::vector<a::b>::size", true},
	        {"f[0-9]", "f7", true},
	        {"f[!0-9]", "f7", false},
	        {"?算", "计算", true},
	        {"caf[éè]", "café", true},
	        {"*::operator[]", "A::operator[]", true},
	        {"operator\\*", "operator*=", false},
	        {"f(int (&) [3])", "f(int (&) [3])", true},
	        {"*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
	         false},
	        {0},
	};
	check_matches(glob_matches, cases);
}

TEST(unknown_runs_are_decided_safely)
{
	static const struct match_case sure[] = {
	        {"v<*>::size", "v<\1>::size", true},
	        {"v<?>::size", "v<\1>::size", false},
	        {"v<int>::size", "v<\1>::size", false},
	        {0},
	};
	static const struct match_case possible[] = {
	        {"v<int>::size", "v<\1>::size", true},
	        {"w<int>::size", "v<\1>::size", false},
	        {"v", "v(\1", false},
	        {0},
	};
	check_matches(glob_surely_matches, sure);
	check_matches(glob_may_match, possible);
}

TEST(an_import_is_also_named_as_in_the_source)
{
	static const struct match_case cases[] = {
	        {"open", "open64", true},     {"open", "__open64_2", true},
	        {"read", "__read_chk", true}, {"strto*", "__isoc23_strtol", true},
	        {"open", "openat", false},    {"cxa_throw", "__cxa_throw", false},
	        {"exit", "_exit", false},     {0},
	};
	check_matches(glob_names_import, cases);
}

TEST(path_rules_cover_whole_folders)
{
	static const struct match_case cases[] = {
	        {"/src/lib", "/src/lib/a.c", true},
	        {"/src/lib/", "/src/library/a.c", false},
	        {"/lib", "/src/lib/a.c", false},
	        {"./lib", "/src/lib/a.c", true},
	        {"ib", "/src/lib/a.c", false},
	        {"*.h", "/src/a.h", true},
	        {"/a[1]", "/a[1]/b.c", true},
	        {"/", "/a.c", true},
	        {0},
	};
	check_matches(glob_covers_path, cases);
}

/* The rules of a filter that has matched nothing yet, as rule text. Free it. */
static char *filter_text(const struct filter *filter)
{
	char *text = xcalloc(RULES_MAX_BYTES, 1);
	size_t cursor = 0, used = 0;
	enum rule_kind kind;
	for (const char *pattern; (pattern = filter_next_unmatched(filter, &cursor, &kind));)
		rules_append(text, RULES_MAX_BYTES, &used, kind,
		             (struct glob){pattern, strlen(pattern)});
	return text;
}

TEST(untidy_text_reads_like_clean_text)
{
	static const char text[] = "\ufeff# comment\r\n\r\n  exclude\tf*  # why\r\nbare\u00a0\r"
	                           "ONLY main::{lambda()#1}::operator()\noperator new\n"
	                           "exclude-path my dir\nexclude a \\#b\\ \nexclude f*";
	struct error err;
	CLEANUP(filter_cleanup) struct filter *filter = filter_create();
	assert_true(filter_add_text(filter, text, strlen(text), "f", &err));
	CLEANUP(free_cleanup) char *clean = filter_text(filter);
	assert_string_equal(clean,
	                    "exclude f*\nexclude bare\nonly main::{lambda()#1}::operator()\n"
	                    "exclude operator new\nexclude-path my dir\nexclude a \\#b\\ \n");
}

TEST(bad_lines_are_named)
{
	static const char *const lines[] = {"exlude f", "exclude", "only # f",
	                                    "f[a",      "f\\",     "f\033"};
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		struct error err;
		CLEANUP(free_cleanup) char *text = xasprintf("good\r\n\r\n%s", lines[i]);
		CLEANUP(filter_cleanup) struct filter *filter = filter_create();
		assert_false(filter_add_text(filter, text, strlen(text), "f", &err));
		assert_non_null(strstr(err.message, "f: line 3: "));
	}
}

TEST(symbols_are_spelled_as_in_the_source)
{
	/* The last column is what the runtime knows, with ? for an unknown run. */
	static const struct {
		const char *symbol, *name, *signature, *partial;
	} cases[] = {
	        {"f.constprop.0.isra.0", "f", "f", "f"},
	        {"f.lto_priv.1", "f", "f", "f"},
	        {"f.part.0.cold", "f", "f", "f"},
	        {"inner.0", "inner", "inner", "inner"},
	        {"memcpy@@GLIBC_2.14", "memcpy", "memcpy", "memcpy"},
	        {"main._omp_fn.0", "main._omp_fn.0", "main._omp_fn.0", "main._omp_fn.0"},
	        {"_ZNK2ui5Label4drawEi.isra.0", "ui::Label::draw", "ui::Label::draw(int) const",
	         "ui::Label::draw"},
	        {"_ZN2uiL3padB5cxx11Ev", "ui::pad", "ui::pad()", "ui::pad"},
	        {"_ZN12_GLOBAL__N_15GuardD2Ev", "(anonymous namespace)::Guard::~Guard",
	         "(anonymous namespace)::Guard::~Guard()", "(anonymous namespace)::Guard::~Guard"},
	        {"_Z3maxIiET_S0_S0_", "max<int>", "max<int>(int, int)", "max<?>"},
	        {"_ZNSt6vectorIiSaIiEEixEm", "std::vector<int, std::allocator<int> >::operator[]",
	         "std::vector<int, std::allocator<int> >::operator[](unsigned long)",
	         "std::vector<?>::operator[]"},
	        {"_ZNSt5arrayIN1a1BELm3EEC2Ev", "std::array<a::B, 3ul>::array",
	         "std::array<a::B, 3ul>::array()", "std::array<?>::array"},
	        {"_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()",
	         "main::{lambda()#1}::operator()() const", "main?"},
	        {"_Z4stepv.resume", "step.resume", "step() [clone .resume]", "step?"},
	        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write",
	         "?"},
	        {"_ZN99short", "_ZN99short", "_ZN99short", "?"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		CLEANUP(spelling_free) struct spelling spelling = demangle(cases[i].symbol);
		assert_string_equal(spelling.name, cases[i].name);
		assert_string_equal(spelling.signature, cases[i].signature);
		char partial[128];
		symbol_partial_name(spelling.symbol, partial, sizeof(partial));
		for (char *at = partial; (at = strchr(at, GLOB_UNKNOWN));)
			*at = '?';
		assert_string_equal(partial, cases[i].partial);
	}
}

TEST(suggestions_spare_slow_namesakes)
{
	static const struct suggest_function functions[] = {
	        {{"main", "main", "main", NULL, NULL, 0, false}, 1, 9000000, true},
	        {{"V<int>::at", "V<int>::at()", "_ZN1VIiE2atEv", NULL, NULL, 0, false},
	         50000,
	         100000,
	         true},
	        {{"V<char>::at", "V<char>::at()", "_ZN1VIcE2atEv", NULL, NULL, 0, false},
	         10,
	         20,
	         true},
	        {{"mix", "mix(int)", "_Z3mixi", NULL, NULL, 0, false}, 40000, 80000, true},
	        {{"mix", "mix(char*)", "_Z3mixPc", NULL, NULL, 0, false}, 9989, 8000000, true},
	};
	struct suggest_input input = {functions, COUNT_OF(functions), 20, 9000000};
	struct text_builder builder;
	assert_int_equal(suggest_filter_write(&input, text_builder_open(&builder)), 2);
	CLEANUP(free_cleanup) char *text = text_builder_finish(&builder);
	assert_non_null(strstr(text, "90,010 of 100,000 calls (90.0%)"));

	struct error err;
	CLEANUP(filter_cleanup) struct filter *filter = filter_create();
	assert_true(filter_add_text(filter, text, strlen(text), "suggestion", &err));
	CLEANUP(free_cleanup) char *rules = filter_text(filter);
	assert_string_equal(rules, "exclude V<*>::at\nexclude _Z3mixi\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(patterns_match_whole_names),
	        cmocka_unit_test(unknown_runs_are_decided_safely),
	        cmocka_unit_test(an_import_is_also_named_as_in_the_source),
	        cmocka_unit_test(path_rules_cover_whole_folders),
	        cmocka_unit_test(untidy_text_reads_like_clean_text),
	        cmocka_unit_test(bad_lines_are_named),
	        cmocka_unit_test(symbols_are_spelled_as_in_the_source),
	        cmocka_unit_test(suggestions_spare_slow_namesakes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
