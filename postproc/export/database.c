#include "export/database.h"

#include <dlfcn.h>
#include <errno.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

#include "text/safe.h"
#include "util/cleanup.h"

/* Loaded on demand, since linking it would slow the start of every command. */
#define LIBRARY "libsqlite3.so.0"
#define LIBRARY_FUNCTIONS(X)                                                                       \
	X(bind_double)                                                                             \
	X(bind_int64)                                                                              \
	X(bind_null)                                                                               \
	X(bind_text)                                                                               \
	X(close)                                                                                   \
	X(column_count)                                                                            \
	X(errmsg)                                                                                  \
	X(exec)                                                                                    \
	X(finalize)                                                                                \
	X(open_v2)                                                                                 \
	X(prepare_v2)                                                                              \
	X(reset)                                                                                   \
	X(step)

struct library {
#define DECLARE(name) __typeof__(sqlite3_##name) *(name);
	LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct database_table {
	struct database *database;
	sqlite3_stmt *insert;
	int columns, filled;
};

struct database {
	struct library sqlite;
	sqlite3 *connection;
	FILE *out;
	const char *place; /* Where it is being written, for messages. */
	int scratch;       /* A nameless file that is copied to `out` at the end, or -1. */
	ARRAY(struct database_table *) tables;
	char *failure;
};

static bool load_library(struct library *sqlite, struct error *err)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW);
	bool whole = handle;
#define FIND(name) whole = whole && (sqlite->name = dlsym(handle, "sqlite3_" #name));
	LIBRARY_FUNCTIONS(FIND)
#undef FIND
	if (whole)
		return true;
	fail(err, "the sqlite format needs SQLite's library: %s", dlerror());
	fail_hint(err, "on Debian, install libsqlite3-0");
	return false;
}

static void check(struct database *database, int status)
{
	if (status != SQLITE_OK && status != SQLITE_DONE && !database->failure)
		database->failure = xstrdup(database->sqlite.errmsg(database->connection));
}

static void execute(struct database *database, const char *sql)
{
	if (!database->failure)
		check(database, database->sqlite.exec(database->connection, sql, NULL, NULL, NULL));
}

/* The next reader would apply the old database's journal to the new one. */
static bool require_no_journal(const char *path, struct error *err)
{
	static const char *const endings[] = {"-journal", "-wal"};
	CLEANUP(free_cleanup) char *real = realpath(path, NULL);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		CLEANUP(free_cleanup) char *journal = xasprintf("%s%s", real ?: path, endings[i]);
		struct stat status;
		if (stat(journal, &status) == 0 && status.st_size) {
			fail(err, "%s: a program has unfinished changes to this database", path);
			return fail_hint(err, "close that program, or remove %s", journal);
		}
	}
	return true;
}

static bool connect_to(struct database *database, const char *path)
{
	/* SQLite would take a relative path that starts with "file:" for a URI. */
	CLEANUP(free_cleanup) char *real = realpath(path, NULL);
	if (!real || access(real, R_OK | W_OK) != 0)
		return false;
	check(database,
	      database->sqlite.open_v2(real, &database->connection,
	                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
	return true;
}

/* Writing straight into the stream's file saves a copy, and the room for it. */
static bool connect_to_draft(struct database *database)
{
	CLEANUP(free_cleanup) char *link = xasprintf("/proc/self/fd/%d", fileno(database->out));
	return connect_to(database, link);
}

static bool connect_to_scratch(struct database *database, struct error *err)
{
	/* /tmp is often in memory. */
	const char *folder = getenv("TMPDIR");
	if (!folder || !*folder)
		folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	database->place = folder;
	CLEANUP(free_cleanup) char *path = xasprintf("%s/instprof-XXXXXX", folder);
	database->scratch = mkstemp(path);
	bool connected = database->scratch >= 0 && connect_to(database, path);
	if (!connected) {
		fail_errno(err, "%s: cannot make a temporary file", folder);
		fail_hint(err, "add -o FILE, or set TMPDIR");
	}
	if (database->scratch >= 0)
		unlink(path);
	return connected;
}

bool database_open(FILE *out, const char *path, struct database **result, struct error *err)
{
	CLEANUP(database_cleanup) struct database *database = xcalloc(1, sizeof(*database));
	*database = (struct database){.out = out, .place = path, .scratch = -1};
	if (!load_library(&database->sqlite, err) || (path && !require_no_journal(path, err)))
		return false;
	if (!(path && connect_to_draft(database)) && !connect_to_scratch(database, err))
		return false;
	/* A failed export is thrown away whole, so it needs no journal. */
	execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
	*result = TAKE(database);
	return true;
}

bool database_failed(const struct database *database)
{
	return database->failure;
}

static bool copy_scratch(const struct database *database, struct error *err)
{
	char block[1 << 16];
	ssize_t size = 0;
	while (!ferror(database->out) && (size = read(database->scratch, block, sizeof(block))) > 0)
		fwrite(block, 1, size, database->out);
	return size >= 0 || fail_errno(err, "%s: cannot read a temporary file", database->place);
}

bool database_finish(struct database *database, struct error *err)
{
	execute(database, "COMMIT");
	if (database->failure)
		return fail(err, "%s: cannot write: %s", database->place, database->failure);
	return database->scratch < 0 || copy_scratch(database, err);
}

void database_cleanup(struct database **pointer)
{
	struct database *database = *pointer;
	if (!database)
		return;
	for (size_t i = 0; i < database->tables.count; i++) {
		database->sqlite.finalize(database->tables.items[i]->insert);
		free(database->tables.items[i]);
	}
	if (database->connection)
		database->sqlite.close(database->connection);
	fd_cleanup(&database->scratch);
	free(database->tables.items);
	free(database->failure);
	free(database);
}

/* NULL after a failure. */
static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
	sqlite3_stmt *statement = NULL;
	if (!database->failure)
		check(database,
		      database->sqlite.prepare_v2(database->connection, sql, -1, &statement, NULL));
	return statement;
}

static int count_columns(struct database *database, const char *table)
{
	CLEANUP(free_cleanup) char *sql = xasprintf("SELECT * FROM %s", table);
	sqlite3_stmt *statement = prepare(database, sql);
	int count = database->sqlite.column_count(statement);
	database->sqlite.finalize(statement);
	return count;
}

struct database_table *database_table(struct database *database, const char *name,
                                      const char *columns)
{
	CLEANUP(free_cleanup) char *create = xasprintf("CREATE TABLE %s(%s)", name, columns);
	execute(database, create);
	struct database_table *table = xcalloc(1, sizeof(*table));
	*table = (struct database_table){database, .columns = count_columns(database, name)};
	*ARRAY_PUSH(database->tables) = table;

	struct text_builder builder;
	FILE *sql = text_builder_open(&builder);
	fprintf(sql, "INSERT OR REPLACE INTO %s VALUES (?", name);
	for (int i = 1; i < table->columns; i++)
		fputs(", ?", sql);
	putc(')', sql);
	CLEANUP(free_cleanup) char *insert = text_builder_finish(&builder);
	table->insert = prepare(database, insert);
	return table;
}

void database_put_name(FILE *sql, const char *name)
{
	CLEANUP(free_cleanup) char *safe = text_safe(name);
	putc('"', sql);
	for (const char *at = safe; *at; at++) {
		if (*at == '"')
			putc('"', sql);
		putc(*at, sql);
	}
	putc('"', sql);
}

static void end_column(struct database_table *table, int status)
{
	struct database *database = table->database;
	check(database, status);
	if (++table->filled < table->columns)
		return;
	table->filled = 0;
	check(database, database->sqlite.step(table->insert));
	database->sqlite.reset(table->insert);
}

#define BIND(table, type, ...)                                                                     \
	do {                                                                                       \
		if (!(table)->database->failure)                                                   \
			end_column(table,                                                          \
			           (table)->database->sqlite.bind_##type(                          \
			                   (table)->insert, (table)->filled + 1, ##__VA_ARGS__));  \
	} while (0)

void column_int(struct database_table *table, int64_t value)
{
	BIND(table, int64, value);
}

void column_real(struct database_table *table, double value)
{
	BIND(table, double, value);
}

void column_null(struct database_table *table)
{
	BIND(table, null);
}

void column_text(struct database_table *table, const char *text)
{
	if (text)
		BIND(table, text, text_safe(text), -1, free);
	else
		column_null(table);
}

void column_exact_text(struct database_table *table, const char *text)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	while (*text)
		utf8_put(out, utf8_next(&text));
	CLEANUP(free_cleanup) char *valid = text_builder_finish(&builder);
	BIND(table, text, TAKE(valid), -1, free);
}

void column_optional(struct database_table *table, bool known, int64_t value)
{
	if (known)
		column_int(table, value);
	else
		column_null(table);
}
