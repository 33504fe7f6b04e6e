/* The SVG flame graph's geometry, figures and escaping. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "html/flame.h"
#include "text/safe.h"
#include "util/cleanup.h"

/* Last, since it defines fail() as a macro. */
#include <cmocka.h>

static char *drawn(const struct flame *flame)
{
	struct text_builder builder;
	flame_write_svg(flame, text_builder_open(&builder));
	return text_builder_finish(&builder);
}

static uint32_t add(struct flame *flame, uint32_t parent, const char *name, enum flame_side side,
                    uint64_t weight)
{
	uint32_t frame = flame_child(flame, parent, name);
	flame_add(flame, frame, side, weight);
	return frame;
}

static void assert_frame(const char *svg, const char *title, double left, double width)
{
	const char *line = strstr(svg, title);
	assert_non_null(line);
	while (line[-1] != '\n')
		line--;
	assert_float_equal(strtod(strstr(line, "x=\"") + 3, NULL), left, 1e-3);
	assert_float_equal(strtod(strstr(line, "width=\"") + 7, NULL), width, 1e-3);
}

static void frames_merge_by_name_and_nest(void **state)
{
	(void)state;
	CLEANUP(flame_cleanup) struct flame *flame = flame_create("title", FLAME_BYTES);
	uint32_t root = add(flame, FLAME_ROOT, "main", FLAME_NEW, 100);
	add(flame, add(flame, root, "b", FLAME_NEW, 100), "a", FLAME_NEW, 100);
	add(flame, root, "a", FLAME_NEW, 200);
	add(flame, root, "a", FLAME_NEW, 300);
	CLEANUP(free_cleanup) char *svg = drawn(flame);
	assert_frame(svg, "main (800 B, 100.0%)", 0, 100);
	assert_frame(svg, "a (500 B, 62.5%)", 0, 62.5);
	assert_frame(svg, "b (200 B, 25.0%)", 62.5, 25);
	assert_frame(svg, "a (100 B, 12.5%)", 62.5, 12.5);
}

static void a_difference_keeps_what_vanished(void **state)
{
	(void)state;
	CLEANUP(flame_cleanup) struct flame *flame = flame_create("title", FLAME_NANOSECONDS);
	add(flame, FLAME_ROOT, "faster", FLAME_OLD, 400);
	add(flame, FLAME_ROOT, "faster", FLAME_NEW, 100);
	add(flame, FLAME_ROOT, "removed", FLAME_OLD, 100);
	add(flame, FLAME_ROOT, "written", FLAME_NEW, 500);
	CLEANUP(free_cleanup) char *svg = drawn(flame);
	assert_frame(svg, "all (500 ns to 600 ns, +20.0%)", 0, 100);
	assert_frame(svg, "faster (400 ns to 100 ns, -75.0%)", 0, 40);
	assert_frame(svg, "removed (100 ns, gone)", 40, 10);
	assert_frame(svg, "written (500 ns, new)", 50, 50);

	unsigned long shrank = strtoul(strchr(strstr(svg, "faster ("), '#') + 1, NULL, 16);
	unsigned long grew = strtoul(strchr(strstr(svg, "written ("), '#') + 1, NULL, 16);
	assert_true(shrank >> 16 < (shrank & 0xff));
	assert_true(grew >> 16 > (grew & 0xff));
}

static void deep_and_tiny_paths_fold(void **state)
{
	(void)state;
	CLEANUP(flame_cleanup) struct flame *flame = flame_create("title", FLAME_COUNT);
	uint32_t frame = FLAME_ROOT;
	for (int depth = 0; depth < 200000; depth++)
		frame = add(flame, frame, "dive", FLAME_NEW, 1);
	add(flame, FLAME_ROOT, "speck", FLAME_NEW, 1);
	CLEANUP(free_cleanup) char *svg = drawn(flame);
	assert_frame(svg, "all (200,001, 100.0%)", 0, 100);
	assert_null(strstr(svg, "speck"));
	assert_non_null(strstr(svg, "199,602 call paths are too small or too deep"));
}

static void names_are_escaped_even_without_weight(void **state)
{
	(void)state;
	CLEANUP(flame_cleanup)
	struct flame *flame = flame_create("a<b>&\033\xef\xbf\xbf", FLAME_BYTES);
	CLEANUP(free_cleanup) char *svg = drawn(flame);
	assert_non_null(strstr(svg, "a&#60;b&#62;&#38;\\x1b"));
	assert_null(strstr(svg, "\xef\xbf\xbf"));
	assert_frame(svg, "all (0 B", 0, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(frames_merge_by_name_and_nest),
	        cmocka_unit_test(a_difference_keeps_what_vanished),
	        cmocka_unit_test(deep_and_tiny_paths_fold),
	        cmocka_unit_test(names_are_escaped_even_without_weight),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
