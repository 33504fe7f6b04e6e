#include "export/sqlite_counters.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/memory.h"

/* perf's full name for the event, without a dash, which a query would have to quote. Free it. */
static char *column_stem(const struct profile_counter *counter)
{
	char *name = xstrdup(counter_table[counter->event].name);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void sqlite_declare_counters(FILE *sql, const struct profile *profile)
{
	for (size_t i = 0; i < profile->counter_count; i++) {
		CLEANUP(free_cleanup) char *stem = column_stem(&profile->counters[i]);
		fprintf(sql, ", inclusive_%s INTEGER, exclusive_%s INTEGER", stem, stem);
	}
}

void sqlite_put_counters(struct database_table *table, const struct profile *profile,
                         const struct counter_amounts amounts[MAX_COUNTERS])
{
	for (size_t i = 0; i < profile->counter_count; i++) {
		column_int(table, amounts[i].inclusive);
		column_int(table, amounts[i].exclusive);
	}
}

void sqlite_write_counters(struct database *database, const struct profile *profile)
{
	struct database_table *table = database_table(
	        database, "counters", "name TEXT, exact INTEGER, step INTEGER, running_share REAL");
	for (size_t i = 0; i < profile->counter_count; i++) {
		const struct profile_counter *counter = &profile->counters[i];
		CLEANUP(free_cleanup) char *stem = column_stem(counter);
		column_text(table, stem);
		column_int(table, counter_is_exact(counter));
		column_int(table, counter->step);
		column_real(table, counter->running_share);
	}
}
