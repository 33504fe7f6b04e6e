/* Draws a series of costs and its fitted curve in text. */
#include "report/plot.h"

#include <math.h>
#include <string.h>

#include "text/units.h"

enum {
	COLUMNS = 60,
	ROWS = 12,
	LABEL_WIDTH = 14
};

/* An axis that spans more than this factor is logarithmic. */
#define WIDE_SPAN 50

struct axis {
	double low, high;
	bool logarithmic;
};

static struct axis axis_for(double low, double high, bool from_zero)
{
	bool logarithmic = high > WIDE_SPAN * fmax(low, 1);
	if (logarithmic)
		return (struct axis){fmax(low, 1), high, true};
	return (struct axis){from_zero ? 0 : low, fmax(high, 1), false};
}

/* From 0 to 1 along the axis. */
static double position_of(struct axis axis, double value)
{
	if (axis.logarithmic)
		return log(fmax(value, axis.low) / axis.low) / log(axis.high / axis.low);
	return (value - axis.low) / (axis.high - axis.low);
}

static double value_at(struct axis axis, double position)
{
	if (axis.logarithmic)
		return axis.low * pow(axis.high / axis.low, position);
	return axis.low + position * (axis.high - axis.low);
}

static void mark(char grid[ROWS][COLUMNS], double across, double up, char symbol)
{
	double column = round(across * (COLUMNS - 1)), row = round(up * (ROWS - 1));
	if (column >= 0 && column < COLUMNS && row >= 0 && row < ROWS)
		grid[(int)row][(int)column] = symbol;
}

static struct quantity label(double value, enum metric_unit unit)
{
	uint64_t whole = value < 0x1p64 ? (uint64_t)round(value) : UINT64_MAX;
	return unit == UNIT_NANOSECONDS ? format_duration(whole) : format_count(whole);
}

void plot_print(FILE *out, const struct fit_point *points, size_t count, const struct fit *fit,
                const char *title, enum metric_unit unit)
{
	double least = INFINITY, most = 0;
	for (size_t i = 0; i < count; i++) {
		least = fmin(least, points[i].cost);
		most = fmax(most, points[i].cost);
	}
	struct axis sizes = axis_for(points[0].size, points[count - 1].size, false);
	struct axis costs = axis_for(least, most, true);

	char grid[ROWS][COLUMNS];
	memset(grid, ' ', sizeof(grid));
	for (int column = 0; fit->growth != GROWTH_UNDECIDED && column < COLUMNS; column++) {
		double across = (double)column / (COLUMNS - 1);
		mark(grid, across, position_of(costs, fit_cost(fit, value_at(sizes, across))), '.');
	}
	for (size_t i = 0; i < count; i++)
		mark(grid, position_of(sizes, points[i].size), position_of(costs, points[i].cost),
		     'o');

	fprintf(out, "%*s%s\n", LABEL_WIDTH, title, costs.logarithmic ? " (log scale)" : "");
	for (int row = ROWS - 1; row >= 0; row--) {
		int length = COLUMNS;
		while (length && grid[row][length - 1] == ' ')
			length--;
		struct quantity cost = label(row ? costs.high : costs.low, unit);
		fprintf(out, "%*s |%.*s\n", LABEL_WIDTH, row % (ROWS - 1) ? "" : cost.text, length,
		        grid[row]);
	}
	memset(grid[0], '-', COLUMNS);
	fprintf(out, "%*s +%.*s\n", LABEL_WIDTH, "", COLUMNS, grid[0]);
	fprintf(out, "%*s  %-*s%-*s%*s\n", LABEL_WIDTH, "", COLUMNS / 3,
	        label(sizes.low, UNIT_COUNT).text, COLUMNS / 3,
	        sizes.logarithmic ? "  size (log scale)" : "        size", COLUMNS / 3,
	        label(sizes.high, UNIT_COUNT).text);
}
