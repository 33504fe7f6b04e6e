/* Safe text, units, short names, tables and the JSON writer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* util/error.h has its own. */
#include <string.h>

#include "text/json.h"
#include "text/names.h"
#include "text/safe.h"
#include "text/table.h"
#include "text/units.h"
#include "util/cleanup.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_text(allocated, expected)                                                           \
	do {                                                                                       \
		CLEANUP(free_cleanup) char *actual = (allocated);                                  \
		assert_string_equal(actual, expected);                                             \
	} while (0)

TEST(control_characters_are_spelled_out)
{
	assert_text(text_safe("a\033[31m\n\tb\177"), "a\\x1b[31m\\n\\tb\\x7f");
	assert_text(text_safe("\xc2\x9b"
	                      "2J"),
	            "\\u009b2J");
	assert_text(text_safe((const char[]){'\xe2', '\x80', '\xae', 0}), "\\u202e");
	assert_text(text_safe("函数 é"), "函数 é");
}

static char *recode(const char *text)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	while (*text)
		utf8_put(out, utf8_next(&text));
	return text_builder_finish(&builder);
}

TEST(invalid_utf8_is_repaired)
{
	assert_text(recode("a\xff\n"), "a\uFFFD\n");
	assert_text(recode("\xc0\x80"), "\uFFFD\uFFFD");           /* Overlong. */
	assert_text(recode("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD"); /* A surrogate. */
	assert_text(recode("\xe5\x87"), "\uFFFD\uFFFD");           /* Cut short. */
	assert_text(recode("\U0001F600"), "\U0001F600");
}

TEST(width_does_not_need_a_locale)
{
	assert_int_equal(text_width("函数"), 4);
	assert_int_equal(text_width("e\u0301t\u00e9"), 3);
	assert_int_equal(text_width("\033"), 4);
}

TEST(long_text_is_cut_in_the_middle)
{
	assert_text(text_fit("abcdefghij", 10), "abcdefghij");
	assert_text(text_fit("abcdefghijk", 9), "abc...ijk");
	for (size_t width = 0; width < 30; width++) {
		CLEANUP(free_cleanup)
		char *cut = text_fit("一二三a四五\033六七e\u0301八九十", width);
		assert_true(text_width(cut) <= width);
		assert_null(strstr(cut, "\uFFFD"));
	}
}

TEST(shell_words_are_quoted_when_needed)
{
	assert_text(text_shell_command((const char *[]){"./a.out", "", "it's $x"}, 3),
	            "./a.out '' 'it'\\''s $x'");
}

TEST(suggestions_are_close_or_absent)
{
	static const char *const cases[][2] = {
	        {"reprot", "report"}, {"rep", "report"}, {"tre", "tree"}, {"banana", NULL}};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct suggestion suggestion = {.word = cases[i][0]};
		suggestion_consider(&suggestion, "record");
		suggestion_consider(&suggestion, "report");
		suggestion_consider(&suggestion, "tree");
		assert_string_equal(suggestion.best ? suggestion.best : "",
		                    cases[i][1] ? cases[i][1] : "");
	}
}

TEST(quantities_are_scaled)
{
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(1234).text, "1.23 us");
	assert_string_equal(format_duration(9996).text, "10.0 us");
	assert_string_equal(format_duration(999600).text, "1.00 ms");
	assert_string_equal(format_duration(7200000000000).text, "7200 s");
	assert_string_equal(format_duration_change(-45600000).text, "-45.6 ms");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(format_count_change(INT64_MIN).text, "-9,223,372,036,854,775,808");
	assert_string_equal(format_bytes(1536).text, "1.50 KiB");
	assert_string_equal(format_share(1, 8).text, "12.5%");
	assert_string_equal(format_share(0, 0).text, "-");
}

TEST(quantities_are_parsed_strictly)
{
	uint64_t value;
	assert_true(parse_duration("1.5s", &value) && value == 1500000000);
	assert_true(parse_duration("0.29ms", &value) && value == 290000);
	assert_true(parse_duration("0", &value) && value == 0);
	static const char *const bad[] = {"",     "5",   "-1s",    "1e3s",        "nans",
	                                  "0x1s", "1sx", "1.2.3s", "99999999999h"};
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(parse_duration(bad[i], &value));
	assert_false(parse_count("-1", &value));
	assert_false(parse_count("18446744073709551616", &value));
}

TEST(names_keep_what_tells_them_apart)
{
	static const struct {
		struct name_parts parts;
		const char *label;
	} cases[] = {
	        {{"Box<std::pair<long, long> >::get", "Box<std::pair<long, long> >::get()", NULL,
	          NULL, 0},
	         "Box<...>::get"},
	        {{"Box<int>::put", "Box<int>::put()", NULL, NULL, 0}, "Box<int>::put"},
	        {{"as<std::pair<int, long> >", "as<std::pair<int, long> >()", NULL, NULL, 0},
	         "as<std::pair<int, long> >"},
	        {{"as<std::pair<long, int> >", "as<std::pair<long, int> >()", NULL, NULL, 0},
	         "as<std::pair<long, int> >"},
	        {{"draw", "draw(int)", NULL, NULL, 0}, "draw(int)"},
	        {{"draw", "draw(double)", NULL, NULL, 0}, "draw(double)"},
	        {{"operator<< <std::char_traits<char> >",
	          "operator<< <std::char_traits<char> >(int)", NULL, NULL, 0},
	         "operator<< <...>"},
	        {{"(anonymous namespace)::step", "(anonymous namespace)::step()", NULL, NULL, 0},
	         "step"},
	        {{"helper", "helper", "/src/a.c", "prog", 1}, "helper (a.c)"},
	        {{"helper", "helper", "/src/b.c", "prog", 1}, "helper (b.c:1)"},
	        {{"helper", "helper", "/src/b.c", "prog", 9}, "helper (b.c:9)"},
	        {{"twin", "twin", NULL, "prog", 0}, "twin #1"},
	        {{"twin", "twin", NULL, "prog", 0}, "twin #2"},
	        {{"zone <with a long remark>", "zone <with a long remark>", NULL, NULL, 0},
	         "zone <with a long remark>"},
	        {{"company::product::detail::Lexer::scan_string",
	          "company::product::detail::Lexer::scan_string()", NULL, NULL, 0},
	         "..::Lexer::scan_string"},
	        {{"ns::output_string_adapter<char>::write_characters",
	          "ns::output_string_adapter<char>::write_characters()", NULL, NULL, 0},
	         "..::write_characters"},
	        {{"main::{lambda(int)#3}::operator()",
	          "main::{lambda(int)#3}::operator()(int) const", "a.cpp", NULL, 36},
	         "main::{lambda:36}"},
	        {{"main::$_0::operator()", "main::$_0::operator()() const", "a.cpp", NULL, 40},
	         "main::{lambda:40}"},
	        {{"Db::Sort(a::B) const::{lambda(auto:1&)#2}::operator()<long>", "", NULL, NULL, 0},
	         "Db::Sort::{lambda#2}"},
	        {{"a_long_namespace::Text::operator std::string", "", NULL, NULL, 0},
	         "..::Text::operator std::string"},
	        {{"leveldb::Bytewise::Compare", "leveldb::Bytewise::Compare(leveldb::Slice const&)",
	          NULL, NULL, 0},
	         "..::Compare(Slice const&)"},
	        {{"leveldb::Bytewise::Compare", "leveldb::Bytewise::Compare(int)", NULL, NULL, 0},
	         "leveldb::Bytewise::Compare(int)"},
	};
	struct name_parts parts[COUNT_OF(cases)];
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		parts[i] = cases[i].parts;
	char **labels = short_names(parts, COUNT_OF(parts), 32);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_string_equal(labels[i], cases[i].label);
		for (size_t k = 0; k < COUNT_OF(cases); k++)
			assert_int_equal(
			        label_names(labels[i], &parts[k]),
			        i == k || (strstr(labels[i], "twin") && strstr(labels[k], "twin")));
	}
	short_names_free(labels, COUNT_OF(parts));
}

TEST(huge_names_that_differ_in_the_middle_stay_distinct)
{
	CLEANUP(free_cleanup) char *first = xasprintf("%05500d1%05500d", 0, 0);
	CLEANUP(free_cleanup) char *second = xasprintf("%05500d2%05500d", 0, 0);
	struct name_parts parts[] = {{.name = first}, {.name = second}};
	char **labels = short_names(parts, 2, 40);
	assert_true(label_names(labels[0], &parts[0]) && !label_names(labels[0], &parts[1]));
	assert_string_not_equal(labels[0], labels[1]);
	assert_true(text_width(labels[0]) <= 40 && text_width(labels[1]) <= 40);
	short_names_free(labels, 2);
	char *alone = short_name("space::begin_of_a_long_name_that_has_an_end", 20);
	assert_non_null(strstr(alone, "an_end"));
	free(alone);
}

TEST(labels_serve_as_patterns)
{
	assert_text(label_as_pattern("..::Box<...>::as<...>"), "*::Box<*>::as<*>");
	assert_null(label_as_pattern("log(char const*, ...)"));
}

TEST(labels_in_boxes_keep_their_last_component)
{
	assert_string_equal(label_last_component("..::Box<a::b>::put(std::string)"),
	                    "put(std::string)");
	assert_text(label_fit("..::lexer<...>::scan_string", 24), "lexer<...>::scan_string");
	assert_text(label_fit("..::lexer<...>::scan_string", 12), "scan_string");
	assert_text(label_fit("..::lexer<...>::scan_string", 8), "scan_s..");
	assert_text(label_fit("函数函数", 5), "函..");
	assert_text(label_fit("scan", 1), ".");
}

TEST(lines_break_between_names)
{
	assert_int_equal(text_line_length("main > put(int, char) const > get", 20),
	                 strlen("main >"));
	assert_int_equal(text_line_length("in helper (a.c:1) #kqz", 20), strlen("in"));
	assert_int_equal(text_line_length("it took 1.20 ms", 13), strlen("it took"));
	assert_int_equal(text_line_length("a_long_word next", 4), strlen("a_long_word"));
}

TEST(tables_line_up)
{
	CLEANUP(table_cleanup) struct table *table = table_create();
	table_column(table, "name", ALIGN_LEFT);
	table_column(table, "", ALIGN_LEFT);
	table_column(table, "n", ALIGN_RIGHT);
	table_text(table, "函数名");
	table_skip(table, 1);
	table_cell(table, "%d", 10);
	table_text(table, "a\n");
	table_rule(table);
	table_note(table, STYLE_DIM, "a note wider than the table");
	struct text_builder builder;
	table_print(table, text_builder_open(&builder));
	assert_text(text_builder_finish(&builder),
	            "name     n\n函数名  10\na\\n\n----------\na note wider than the table\n");
}

TEST(json_is_escaped)
{
	struct text_builder builder;
	struct json json = {.out = text_builder_open(&builder), .compact = true};
	json_begin_document(&json);
	json_begin_array(&json, "a\"");
	json_string(&json, NULL, "</script>\\\033\xff é<");
	json_string(&json, NULL, NULL);
	json_double(&json, NULL, __builtin_nan(""));
	json_int(&json, NULL, -1);
	json_end_array(&json);
	json_end_object(&json);
	assert_text(text_builder_finish(&builder),
	            "{\"schema\":1,\"a\\\"\":[\"\\u003c/script>\\\\\\u001b\uFFFD "
	            "é<\",null,null,-1]}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(control_characters_are_spelled_out),
	        cmocka_unit_test(invalid_utf8_is_repaired),
	        cmocka_unit_test(width_does_not_need_a_locale),
	        cmocka_unit_test(long_text_is_cut_in_the_middle),
	        cmocka_unit_test(shell_words_are_quoted_when_needed),
	        cmocka_unit_test(suggestions_are_close_or_absent),
	        cmocka_unit_test(quantities_are_scaled),
	        cmocka_unit_test(quantities_are_parsed_strictly),
	        cmocka_unit_test(names_keep_what_tells_them_apart),
	        cmocka_unit_test(huge_names_that_differ_in_the_middle_stay_distinct),
	        cmocka_unit_test(labels_serve_as_patterns),
	        cmocka_unit_test(labels_in_boxes_keep_their_last_component),
	        cmocka_unit_test(lines_break_between_names),
	        cmocka_unit_test(tables_line_up),
	        cmocka_unit_test(json_is_escaped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
