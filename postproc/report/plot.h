/* Draws a series of costs and its fitted curve in text. */
#pragma once
#include <stdio.h>

#include "analysis/fit.h"
#include "model/metric.h"

/* The points are sorted by size, and there are at least two. */
void plot_print(FILE *out, const struct fit_point *points, size_t count, const struct fit *fit,
                const char *title, enum metric_unit unit);
