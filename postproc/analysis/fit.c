/* Fits each class by least squares on relative errors, so that small sizes count as much as large
 * ones, and names a class only when every other fits significantly worse. */
#include "analysis/fit.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/memory.h"

#define FEWEST_SIZES 4
/* A cost is called constant only over sizes that span this factor. */
#define FLAT_SPAN 4.0
/* A curve further than this from a typical point describes nothing. */
#define WORST_ERROR 0.2
/* Neighbouring sizes err together, so no number of them is better evidence than this many. */
#define MOST_EVIDENCE 12.0
/* However well they line up, points are taken to scatter this much: counts through rounding and
 * lesser terms, times through caches and the clock. */
#define COUNT_SCATTER 0.001
#define TIME_SCATTER 0.03
/* Times drift together, so a curve that rises by less than this factor is called constant. */
#define TIME_FLAT_RISE 1.3
/* Below this rise over the sizes, an exponential can mimic any polynomial. */
#define EXPONENTIAL_RISE 8.0

static const struct {
	const char *name;
	double power;             /* Roughly its slope on a log-log plot. */
	enum growth_class lesser; /* The term that commonly comes with it in an exact count. */
} classes[] = {
        [GROWTH_CONSTANT] = {"1", 0, GROWTH_UNDECIDED},
        [GROWTH_LOG] = {"log n", 0.1, GROWTH_UNDECIDED},
        [GROWTH_LINEAR] = {"n", 1, GROWTH_UNDECIDED},
        [GROWTH_N_LOG_N] = {"n log n", 1.1, GROWTH_LINEAR},
        [GROWTH_QUADRATIC] = {"n^2", 2, GROWTH_LINEAR},
        [GROWTH_CUBIC] = {"n^3", 3, GROWTH_QUADRATIC},
        [GROWTH_EXPONENTIAL] = {"c^n", INFINITY, GROWTH_UNDECIDED},
};

/* Any power of n, which shows up data that falls between the classes. */
#define FREE_POWER GROWTH_UNDECIDED

struct series {
	const struct fit_point *points;
	size_t count;
	double scatter;
};

/* coefficients[0] + coefficients[1] * the class + coefficients[2] * its lesser term. */
struct curve {
	struct fit fit;
	size_t terms, parameters;
	double squares; /* Summed relative errors; infinite for a curve that is ruled out. */
};

const char *growth_class_name(enum growth_class growth)
{
	return growth < GROWTH_UNDECIDED ? classes[growth].name : NULL;
}

/* Scaled to about 1 at the largest size, which keeps the sums in range. */
static double term(const struct fit *fit, enum growth_class growth, double size)
{
	double share = size / fit->largest_size;
	double logarithm = log(fmax(size, 1)) / log(fit->largest_size);
	switch (growth) {
	case GROWTH_LOG:
		return logarithm;
	case GROWTH_N_LOG_N:
		return share * logarithm;
	case GROWTH_EXPONENTIAL:
		return pow(fit->base, size - fit->largest_size);
	case FREE_POWER:
		return pow(share, fit->base);
	default:
		return pow(share, classes[growth].power);
	}
}

static void fill_terms(const struct fit *fit, double size, double terms[FIT_TERMS])
{
	bool has_lesser = fit->growth != FREE_POWER && classes[fit->growth].lesser != FREE_POWER;
	terms[0] = 1;
	terms[1] = term(fit, fit->growth, size);
	terms[2] = has_lesser ? term(fit, classes[fit->growth].lesser, size) : 0;
}

double fit_cost(const struct fit *fit, double size)
{
	double terms[FIT_TERMS];
	double cost = 0;
	fill_terms(fit, size, terms);
	for (size_t i = 0; i < FIT_TERMS; i++)
		cost += fit->coefficients[i] * terms[i];
	return cost;
}

/* Errors are relative to this. A count of 0 must not weigh infinitely. */
static double scale_of(const struct fit_point *point)
{
	return fmax(point->cost, 1);
}

/* Solves the normal equations, which are symmetric and positive and so need no pivoting. */
static bool solve(long double rows[FIT_TERMS][FIT_TERMS + 1], size_t count, double *solution)
{
	for (size_t i = 0; i < count; i++) {
		if (!(rows[i][i] > 0))
			return false;
		for (size_t other = 0; other < count; other++) {
			long double factor = other == i ? 0 : rows[other][i] / rows[i][i];
			for (size_t k = 0; k <= FIT_TERMS; k++)
				rows[other][k] -= factor * rows[i][k];
		}
	}
	for (size_t i = 0; i < count; i++)
		solution[i] = (double)(rows[i][FIT_TERMS] / rows[i][i]);
	return true;
}

static struct curve fit_curve(const struct series *series, enum growth_class growth, size_t terms,
                              double base)
{
	const struct fit_point *last = &series->points[series->count - 1];
	struct curve curve = {.fit = {.growth = growth, .base = base, .largest_size = last->size},
	                      .terms = terms,
	                      .parameters = terms,
	                      .squares = INFINITY};
	long double rows[FIT_TERMS][FIT_TERMS + 1] = {0};
	for (const struct fit_point *point = series->points; point <= last; point++) {
		double values[FIT_TERMS];
		long double weight = 1 / ((long double)scale_of(point) * scale_of(point));
		fill_terms(&curve.fit, point->size, values);
		for (size_t i = 0; i < terms; i++) {
			for (size_t k = 0; k < terms; k++)
				rows[i][k] += weight * values[i] * values[k];
			rows[i][FIT_TERMS] += weight * values[i] * point->cost;
		}
	}
	if (!solve(rows, terms, curve.fit.coefficients))
		return curve;
	/* A class that contributes little is only bending its lesser term into shape. */
	double least_lead = terms == FIT_TERMS ? last->cost / 5 : 0;
	if (terms > 1 && !(curve.fit.coefficients[1] > least_lead))
		return curve;
	/* An exponential that a large constant cancels is only a line with a bend in it. */
	if (growth == GROWTH_EXPONENTIAL &&
	    -curve.fit.coefficients[0] > 3 * scale_of(series->points))
		return curve;

	double squares = 0;
	for (const struct fit_point *point = series->points; point <= last; point++)
		squares +=
		        pow((fit_cost(&curve.fit, point->size) - point->cost) / scale_of(point), 2);
	if (isfinite(squares))
		curve.squares = squares;
	curve.fit.error = sqrt(curve.squares / (double)series->count);
	return curve;
}

/* Searches for the base or power between two bounds, on ever finer logarithmic grids. */
static struct curve fit_searching(const struct series *series, enum growth_class growth, double low,
                                  double high)
{
	enum {
		ROUNDS = 6,
		STEPS = 12
	};
	struct curve best = {.squares = INFINITY};
	double best_value = low;
	for (int round = 0; round < ROUNDS; round++) {
		double step = pow(high / low, 1.0 / STEPS);
		for (int i = 0; i <= STEPS; i++) {
			double value = low * pow(step, i);
			struct curve curve = fit_curve(series, growth, 2,
			                               growth == FREE_POWER ? value : exp(value));
			if (curve.squares < best.squares) {
				best = curve;
				best_value = value;
			}
		}
		low = fmax(low, best_value / step);
		high = fmin(high, best_value * step);
	}
	best.parameters = 3;
	return best;
}

static struct curve fit_class(const struct series *series, enum growth_class growth)
{
	if (growth != GROWTH_EXPONENTIAL)
		return fit_curve(series, growth, growth == GROWTH_CONSTANT ? 1 : 2, 0);
	/* No cost that can be counted or timed rises by more than 2^64. */
	double span = series->points[series->count - 1].size - series->points[0].size;
	return fit_searching(series, growth, log(EXPONENTIAL_RISE) / span, log(0x1p64) / span);
}

/* An F test, with a threshold that rises as the points left over to judge the scatter run out. */
static bool clearly_worse(const struct series *series, const struct curve *curve,
                          const struct curve *than)
{
	if (series->count <= than->parameters)
		return false;
	double freedom = (double)(series->count - than->parameters);
	double variance = fmax(than->squares / freedom, series->scatter * series->scatter);
	double evidence = fmin(1, MOST_EVIDENCE / (double)series->count);
	return evidence * (curve->squares - than->squares) / variance >
	       6 + 30 / (freedom * freedom);
}

/* More parameters have to earn their place. */
static const struct curve *best_of(const struct series *series, const struct curve *curves)
{
	const struct curve *best = &curves[GROWTH_CONSTANT];
	for (size_t parameters = 2; parameters <= FIT_TERMS; parameters++) {
		const struct curve *closest = NULL;
		for (const struct curve *curve = curves; curve < curves + GROWTH_UNDECIDED; curve++)
			if (curve->parameters == parameters &&
			    (!closest || curve->squares < closest->squares))
				closest = curve;
		if (closest && clearly_worse(series, best, closest))
			best = closest;
	}
	return best;
}

/* Exact counts often are a sum such as n log n + 4n, which fits neither class alone. */
static void add_lesser_terms(const struct series *series, struct curve *curves)
{
	const struct curve *simple = best_of(series, curves);
	struct curve fuller[GROWTH_UNDECIDED];
	bool needed = false;
	for (enum growth_class growth = 0; growth < GROWTH_UNDECIDED; growth++) {
		fuller[growth] = classes[growth].lesser == GROWTH_UNDECIDED
		                         ? curves[growth]
		                         : fit_curve(series, growth, FIT_TERMS, 0);
		needed |= clearly_worse(series, simple, &fuller[growth]);
	}
	/* All classes get the extra term or none does, so that they compete on equal terms. */
	for (enum growth_class growth = 0; needed && growth < GROWTH_UNDECIDED; growth++)
		if (fuller[growth].squares < curves[growth].squares)
			curves[growth] = fuller[growth];
}

static PRINTF_LIKE(1) struct fit undecided(const char *format, ...)
{
	struct fit fit = {.growth = GROWTH_UNDECIDED};
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(fit.reason, sizeof(fit.reason), format, arguments);
	va_end(arguments);
	return fit;
}

static double rise_of(const struct series *series, const struct fit *fit)
{
	return fit_cost(fit, fit->largest_size) / fmax(fit_cost(fit, series->points[0].size), 1);
}

/* The closest curve of another class that the points do not rule out, or NULL. */
static const struct curve *find_rival(const struct series *series, const struct curve *curves,
                                      const struct curve *best)
{
	const struct curve *rival = NULL;
	for (const struct curve *curve = curves; curve < curves + GROWTH_UNDECIDED; curve++)
		if (curve != best && !clearly_worse(series, curve, best) &&
		    (!rival || curve->squares < rival->squares))
			rival = curve;
	return rival;
}

static struct fit fit_all(const struct fit_point *points, size_t count, enum fit_data data)
{
	if (count < FEWEST_SIZES)
		return undecided("it takes at least %d different sizes, and there %s %zu",
		                 FEWEST_SIZES, count == 1 ? "is" : "are", count);

	struct series series = {points, count, data == FIT_EXACT ? COUNT_SCATTER : TIME_SCATTER};
	struct curve curves[GROWTH_UNDECIDED];
	for (enum growth_class growth = 0; growth < GROWTH_UNDECIDED; growth++)
		curves[growth] = fit_class(&series, growth);
	if (data == FIT_EXACT)
		add_lesser_terms(&series, curves);
	const struct curve *best = best_of(&series, curves);
	if (data == FIT_NOISY && rise_of(&series, &best->fit) < TIME_FLAT_RISE)
		best = &curves[GROWTH_CONSTANT];

	if (best->fit.growth != GROWTH_CONSTANT && best->fit.growth != GROWTH_EXPONENTIAL) {
		struct curve power = fit_searching(&series, FREE_POWER, 0.05, 8);
		if (clearly_worse(&series, best, &power) &&
		    fabs(power.fit.base - classes[best->fit.growth].power) > 0.3 &&
		    power.fit.error <= WORST_ERROR)
			return undecided("it grows like n^%.1f, which is none of the classes",
			                 power.fit.base);
	}
	if (!(best->fit.error <= WORST_ERROR))
		return undecided("no class comes close; the cost may depend on more than the size");

	if (best->fit.growth == GROWTH_CONSTANT) {
		if (points[count - 1].size < FLAT_SPAN * points[0].size)
			return undecided("the sizes are too close together; try a wider range");
		return best->fit;
	}
	const struct curve *rival = find_rival(&series, curves, best);
	if (rival)
		return undecided("%s and %s fit about equally well; try a wider range of sizes",
		                 classes[best->fit.growth].name, classes[rival->fit.growth].name);
	return best->fit;
}

/* The times of the smallest sizes are often those of cold caches and of the clock, and growth is a
 * matter of large sizes anyway. So they may be left out, though never most of the points. */
struct fit fit_growth(const struct fit_point *points, size_t count, enum fit_data data)
{
	enum {
		STEPS = 3
	};
	struct fit whole = fit_all(points, count, data);
	for (size_t step = 1;
	     data == FIT_NOISY && whole.growth == GROWTH_UNDECIDED && step <= STEPS; step++) {
		size_t skipped = (count * step + 8) / 9;
		if (count < skipped + FEWEST_SIZES + 1)
			break;
		struct fit fit = fit_all(points + skipped, count - skipped, data);
		fit.smallest_size = points[skipped].size;
		if (fit.growth != GROWTH_UNDECIDED)
			return fit;
	}
	return whole;
}

struct fit fit_cross_check(const struct fit *wall, const struct fit *cpu)
{
	if (wall->growth == GROWTH_UNDECIDED || cpu->growth == GROWTH_UNDECIDED ||
	    wall->growth == cpu->growth || wall->error <= 2 * TIME_SCATTER)
		return *wall;
	return undecided("time off the CPU disturbs it; try an idle machine, or more samples");
}
