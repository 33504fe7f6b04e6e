/* Quantities as people read and type them. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so `format_count(n).text` can be an argument. It lasts to the end of the
 * statement. Always ASCII. */
struct quantity {
	char text[32];
};

struct quantity format_duration(uint64_t ns);       /* 12 ns, 1.23 us, 45.6 ms, 789 s */
struct quantity format_duration_change(int64_t ns); /* +1.23 ms, -45 ns */
struct quantity format_count(uint64_t count);       /* 1,234,567 */
struct quantity format_count_change(int64_t count); /* +1,234 */
struct quantity format_bytes(uint64_t bytes);       /* 512 B, 1.50 MiB */
struct quantity format_date(int64_t unix_ns);       /* 2026-03-01 14:05:09 +0100, or "unknown" */
/* 0.1, 1073741824, 1e+300: the shortest text that reads back as the same double, or float. A whole
 * number that fits 64 bits has all its digits. */
struct quantity format_number(long double number, bool is_float);
/* 12.3%, or "-" when the whole is 0. */
struct quantity format_share(uint64_t part, uint64_t whole);
/* "" or "s". */
const char *plural(uint64_t count);

/* Each takes the whole text or returns false. */
bool parse_count(const char *text, uint64_t *count);
bool parse_duration(const char *text, uint64_t *ns);   /* 1.5s, 200ms, 30us, 5ns, 2m, 1h, 0 */
bool parse_percent(const char *text, double *percent); /* 10%, 2.5 */
