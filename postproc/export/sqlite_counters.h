/* The events of --counters in the SQLite export. */
#pragma once
#include "export/database.h"
#include "model/profile.h"

/* Ends a list of columns with two for each counter, and fills them. */
void sqlite_declare_counters(FILE *sql, const struct profile *profile);
void sqlite_put_counters(struct database_table *table, const struct profile *profile,
                         const struct counter_amounts amounts[MAX_COUNTERS]);

/* The table `counters`, which says how far each can be trusted. */
void sqlite_write_counters(struct database *database, const struct profile *profile);
