#include "text/units.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/memory.h"

/* Three significant digits, in the first unit that keeps the number under 1000. */
static struct quantity scaled(uint64_t amount, double step, const char *const *units, size_t count)
{
	double value = (double)amount;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < count; unit++)
		value /= step;
	int decimals = unit == 0 ? 0 : (value < 99.95) + (value < 9.995);
	struct quantity quantity;
	snprintf(quantity.text, sizeof(quantity.text), "%.*f %s", decimals, value, units[unit]);
	return quantity;
}

static struct quantity with_sign(int64_t amount, struct quantity (*format)(uint64_t))
{
	struct quantity size = format(amount < 0 ? -(uint64_t)amount : (uint64_t)amount);
	if (amount == 0)
		return size;
	struct quantity quantity;
	snprintf(quantity.text, sizeof(quantity.text), "%c%.30s", amount < 0 ? '-' : '+',
	         size.text);
	return quantity;
}

struct quantity format_duration(uint64_t ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	return scaled(ns, 1000, units, COUNT_OF(units));
}

struct quantity format_duration_change(int64_t ns)
{
	return with_sign(ns, format_duration);
}

struct quantity format_number(long double number, bool is_float)
{
	struct quantity quantity;
	if (!isfinite(number) || (fabsl(number) <= 0x1p64L && floorl(number) == number)) {
		snprintf(quantity.text, sizeof(quantity.text), "%.0Lf", number);
		return quantity;
	}
	/* %g drops trailing zeros, so fewer digits are shorter only for a subnormal number. */
	bool is_subnormal = fabsl(number) < (is_float ? FLT_MIN : DBL_MIN);
	for (int digits = is_subnormal ? 1
	                  : is_float   ? FLT_DIG
	                               : DBL_DIG;
	     digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(quantity.text, sizeof(quantity.text), "%.*g", digits, (double)number);
		if ((is_float ? strtof(quantity.text, NULL) : strtod(quantity.text, NULL)) ==
		    number)
			break;
	}
	return quantity;
}

struct quantity format_bytes(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	return scaled(bytes, 1024, units, COUNT_OF(units));
}

struct quantity format_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct quantity quantity = {0};
	char *next = quantity.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return quantity;
}

struct quantity format_count_change(int64_t count)
{
	return with_sign(count, format_count);
}

struct quantity format_date(int64_t unix_ns)
{
	struct quantity date = {"unknown"};
	time_t seconds = unix_ns / 1000000000;
	struct tm local;
	if (unix_ns > 0 && localtime_r(&seconds, &local))
		strftime(date.text, sizeof(date.text), "%F %T %z", &local);
	return date;
}

struct quantity format_share(uint64_t part, uint64_t whole)
{
	struct quantity quantity = {"-"};
	if (whole)
		snprintf(quantity.text, sizeof(quantity.text), "%.1f%%",
		         100.0 * (double)part / (double)whole);
	return quantity;
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

bool parse_count(const char *text, uint64_t *count)
{
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return false;
	*count = value;
	return true;
}

/* Reads plain decimal notation and returns what follows it, or NULL. */
static const char *parse_decimal(const char *text, double *value)
{
	char *end;
	*value = strtod(text, &end);
	size_t length = strspn(text, "0123456789.");
	if (length == 0 || end != text + length)
		return NULL;
	return end + strspn(end, " ");
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"ns", 1},  {"us", 1e3}, {"\u00b5s", 1e3}, {"ms", 1e6},
	             {"s", 1e9}, {"m", 60e9}, {"min", 60e9},    {"h", 3600e9}};
	double value;
	const char *unit = parse_decimal(text, &value);
	if (unit && !*unit && value == 0)
		unit = "ns";
	for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
		if (strcmp(unit, units[i].name) == 0 && value * units[i].ns < 0x1p63) {
			*ns = (uint64_t)llround(value * units[i].ns);
			return true;
		}
	}
	return false;
}

bool parse_percent(const char *text, double *percent)
{
	const char *rest = parse_decimal(text, percent);
	return rest && (!*rest || strcmp(rest, "%") == 0);
}
