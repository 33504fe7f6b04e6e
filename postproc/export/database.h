/* Writes a new SQLite database to a stream, row by row, in constant memory. Keeps libsqlite3 out of
 * other modules. The first error sticks: later calls do nothing, and database_finish() reports it.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"

struct database;
struct database_table;

/* `path` is the file that `out` will replace; NULL if it goes elsewhere. Both are borrowed. */
bool database_open(FILE *out, const char *path, struct database **result, struct error *err);
bool database_failed(const struct database *database);
bool database_finish(struct database *database, struct error *err);
void database_cleanup(struct database **database);

/* `name` and `columns` are SQL. The table belongs to the database. A row replaces an earlier one
 * with the same primary key. */
struct database_table *database_table(struct database *database, const char *name,
                                      const char *columns);
/* Writes any text as a column's name. */
void database_put_name(FILE *sql, const char *name);

/* Each fills the next column; the last one adds the row. */
void column_int(struct database_table *table, int64_t value);
void column_real(struct database_table *table, double value);
void column_null(struct database_table *table);
/* As safe text. NULL is null. */
void column_text(struct database_table *table, const char *text);
/* Control characters stay. Only bytes that are no UTF-8 are replaced. */
void column_exact_text(struct database_table *table, const char *text);
/* Null unless `known`. */
void column_optional(struct database_table *table, bool known, int64_t value);
