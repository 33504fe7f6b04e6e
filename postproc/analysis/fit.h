/* Decides which growth class describes a series of costs, or that the data cannot tell. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum growth_class {
	GROWTH_CONSTANT,
	GROWTH_LOG,
	GROWTH_LINEAR,
	GROWTH_N_LOG_N,
	GROWTH_QUADRATIC,
	GROWTH_CUBIC,
	GROWTH_EXPONENTIAL,
	GROWTH_UNDECIDED,
};

enum fit_data {
	FIT_EXACT, /* Counts of calls. */
	FIT_NOISY, /* Times, and the events of --counters. */
};

struct fit_point {
	double size, cost;
};

#define FIT_TERMS 3

struct fit {
	enum growth_class growth;
	char reason[160]; /* Why it is undecided, and what would help; otherwise empty. */
	double error; /* The curve's typical distance from a point, as a fraction of its cost. */
	double base;  /* The c of c^n. */
	double smallest_size; /* Smaller ones were left out. */
	bool with_probes; /* Of times: fitted as measured, since the probes outweigh the work. */
	/* For fit_cost(). */
	double coefficients[FIT_TERMS], largest_size;
};

/* The points are sorted by size, and no size repeats. */
struct fit fit_growth(const struct fit_point *points, size_t count, enum fit_data data);

/* Being preempted bends a curve. So a loose fit to wall-clock times that the fit to CPU times
 * contradicts is returned as undecided. */
struct fit fit_cross_check(const struct fit *wall, const struct fit *cpu);

/* The curve of a fit that is decided. */
double fit_cost(const struct fit *fit, double size);

/* "1", "log n", "n", "n log n", "n^2", "n^3" or "c^n"; NULL for GROWTH_UNDECIDED. */
const char *growth_class_name(enum growth_class growth);
