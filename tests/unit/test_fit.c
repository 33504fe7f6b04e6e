/* Growth classes are told apart, and never guessed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/fit.h"

#define POINTS 9

static double constant(double n)
{
	return 7 + 0 * n;
}
static double nothing(double n)
{
	return 0 * n;
}
static double binary_search(double n)
{
	return floor(log2(n)) + 1;
}
static double linear(double n)
{
	return 3 * n + 40;
}
static double merge_sort(double n)
{
	return n * log2(n) + 1.74 * n;
}
static double mostly_linear(double n)
{
	return n * log2(n) + 12 * n;
}
static double quicksort(double n)
{
	return n * (n - 1) / 2 + 4 * n;
}
static double cubic(double n)
{
	return n * n * n + 30 * n * n;
}
static double fibonacci(double n)
{
	return round(2 * pow(1.6180339887, n + 1) / sqrt(5)) - 2;
}
static double between(double n)
{
	return pow(n, 1.5);
}

static unsigned short seed[3] = {1, 2, 3};

/* Sizes double from `first`, or with a step go up by it. Costs are off by up to `noise`. */
static struct fit fit_of(double (*cost)(double), double first, double step, double noise,
                         enum fit_data data)
{
	struct fit_point points[POINTS];
	for (int i = 0; i < POINTS; i++) {
		double size = step > 0 ? first + i * step : ldexp(first, i);
		points[i] = (struct fit_point){size,
		                               cost(size) * (1 + noise * (2 * erand48(seed) - 1))};
	}
	return fit_growth(points, POINTS, data);
}

static const struct {
	double (*cost)(double);
	double first, step;
	enum growth_class growth;
} known[] = {
        {constant, 16, 0, GROWTH_CONSTANT},
        {nothing, 16, 0, GROWTH_CONSTANT},
        {binary_search, 16, 0, GROWTH_LOG},
        {linear, 16, 0, GROWTH_LINEAR},
        {linear, 0, 100, GROWTH_LINEAR},
        {merge_sort, 16, 0, GROWTH_N_LOG_N},
        {merge_sort, 1000, 1000, GROWTH_N_LOG_N},
        {mostly_linear, 16, 0, GROWTH_N_LOG_N},
        {quicksort, 16, 0, GROWTH_QUADRATIC},
        {quicksort, 1, 1, GROWTH_QUADRATIC},
        {cubic, 4, 0, GROWTH_CUBIC},
        {fibonacci, 2, 3, GROWTH_EXPONENTIAL},
        {fibonacci, 20, 1, GROWTH_EXPONENTIAL},
};

static void exact_counts_get_their_class(void **state)
{
	(void)state;
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		struct fit fit = fit_of(known[i].cost, known[i].first, known[i].step, 0, FIT_EXACT);
		if (fit.growth != known[i].growth)
			fail_msg("row %zu: class %d; %s", i, fit.growth, fit.reason);
	}
	assert_float_equal(fit_of(fibonacci, 10, 2, 0, FIT_EXACT).base, 1.618, 0.005);
}

static void noise_seldom_misleads(void **state)
{
	(void)state;
	enum {
		TRIALS = 200
	};
	double (*const costs[])(double) = {constant, linear, merge_sort, quicksort, fibonacci};
	const enum growth_class classes[] = {GROWTH_CONSTANT, GROWTH_LINEAR, GROWTH_N_LOG_N,
	                                     GROWTH_QUADRATIC, GROWTH_EXPONENTIAL};
	for (enum fit_data data = FIT_EXACT; data <= FIT_NOISY; data++) {
		for (size_t i = 0; i < sizeof(costs) / sizeof(*costs); i++) {
			int right = 0, wrong = 0;
			for (int trial = 0; trial < TRIALS; trial++) {
				struct fit fit = costs[i] == fibonacci
				                         ? fit_of(costs[i], 10, 2, 0.1, data)
				                         : fit_of(costs[i], 64, 0, 0.1, data);
				right += fit.growth == classes[i];
				wrong += fit.growth != classes[i] && fit.growth != GROWTH_UNDECIDED;
			}
			if (right < TRIALS * 8 / 10 || wrong > TRIALS / 25)
				fail_msg("class %d, data %d: %d right, %d wrong", classes[i], data,
				         right, wrong);
		}
	}
}

static void assert_undecided(struct fit fit, const char *reason)
{
	assert_int_equal(fit.growth, GROWTH_UNDECIDED);
	if (!strstr(fit.reason, reason))
		fail_msg("\"%s\" lacks \"%s\"", fit.reason, reason);
}

static void weak_data_is_undecided(void **state)
{
	(void)state;
	const struct fit_point three[] = {{10, 10}, {100, 100}, {1000, 1000}};
	const struct fit_point erratic[] = {
	        {1, 900}, {10, 3}, {100, 70000}, {1000, 20}, {9999, 800}};
	assert_undecided(fit_growth(three, 3, FIT_EXACT), "at least 4");
	assert_undecided(fit_growth(erratic, 5, FIT_EXACT), "no class");
	assert_undecided(fit_of(linear, 100000, 1, 0, FIT_EXACT), "too close");
	assert_undecided(fit_of(linear, 1000, 5, 0, FIT_EXACT), "equally well");
	assert_undecided(fit_of(merge_sort, 1000, 150, 0.03, FIT_NOISY), "equally well");
	assert_undecided(fit_of(between, 16, 0, 0, FIT_EXACT), "n^1.5");
}

static void a_stray_time_is_not_a_class(void **state)
{
	(void)state;
	struct fit_point points[POINTS];
	for (int i = 0; i < POINTS; i++)
		points[i] = (struct fit_point){16 << i, merge_sort(16 << i)};
	struct fit sound = fit_growth(points, POINTS, FIT_NOISY);

	points[0].cost *= 40; /* A cold start. */
	struct fit cold = fit_growth(points, POINTS, FIT_NOISY);
	assert_int_equal(cold.growth, GROWTH_N_LOG_N);
	assert_float_equal(cold.smallest_size, 32, 0);

	points[POINTS - 1].cost *= 20; /* Preempted. */
	struct fit late = fit_growth(points, POINTS, FIT_NOISY);
	assert_int_equal(fit_cross_check(&late, &sound).growth, GROWTH_UNDECIDED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(exact_counts_get_their_class),
	        cmocka_unit_test(noise_seldom_misleads),
	        cmocka_unit_test(weak_data_is_undecided),
	        cmocka_unit_test(a_stray_time_is_not_a_class),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
