#include "export/sqlite_calls.h"

#include "analysis/matching.h"
#include "analysis/tag.h"
#include "export/focus.h"
#include "export/sqlite_counters.h"
#include "model/values.h"
#include "text/safe.h"
#include "util/cleanup.h"
#include "util/hash.h"

struct open_call {
	int64_t id; /* 0 when -f or --depth leaves it out. */
	size_t level;
	bool continued;
	bool has_row;
	char *tag;
};

/* A call whose fiber is suspended. It keeps its row when it comes back. */
struct parked_call {
	uint64_t key[2]; /* Its node and first start. */
	struct open_call call;
	UT_hash_handle hh;
};

struct call_writer {
	const struct export_request *request;
	struct database *database;
	struct database_table *calls, *arguments;
	struct selection selection;
	ARRAY(struct open_call) open;
	struct parked_call *parked;
	int64_t last_id;
};

static void call_writer_free(struct call_writer *writer)
{
	struct parked_call *parked = writer->parked;
	HASH_CLEAR(hh, writer->parked);
	while (parked) {
		struct parked_call *next = parked->hh.next;
		free(parked->call.tag);
		free(parked);
		parked = next;
	}
	for (size_t i = 0; i < writer->open.count; i++)
		free(writer->open.items[i].tag);
	free(writer->open.items);
	selection_cleanup(&writer->selection);
}

static unsigned hash_call(const struct replay_call *call)
{
	return (call->first_start_ns ^ (uint64_t)call->node << 32) * 0x9E3779B97F4A7C15U >> 32;
}

static void park(struct call_writer *writer, struct open_call open, const struct replay_call *call)
{
	struct parked_call *parked = xcalloc(1, sizeof(*parked));
	*parked = (struct parked_call){.key = {call->node, call->first_start_ns}, .call = open};
	HASH_ADD_BYHASHVALUE(hh, writer->parked, key, sizeof(parked->key), hash_call(call), parked);
}

static bool unpark(struct call_writer *writer, const struct replay_call *call)
{
	const uint64_t key[] = {call->node, call->first_start_ns};
	struct parked_call *parked;
	HASH_FIND_BYHASHVALUE(hh, writer->parked, key, sizeof(key), hash_call(call), parked);
	if (!parked)
		return false;
	HASH_DEL(writer->parked, parked);
	*ARRAY_PUSH(writer->open) = parked->call;
	free(parked);
	return true;
}

static struct open_call *innermost(const struct call_writer *writer)
{
	return writer->open.count ? &writer->open.items[writer->open.count - 1] : NULL;
}

static bool on_enter(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct call_writer *writer = context;
	if (call->resumed && unpark(writer, call))
		return true;
	const struct open_call *caller = innermost(writer);
	size_t level = focus_level(writer->request, caller ? caller->level : 0,
	                           selection_has(&writer->selection, profile, call->function));
	bool wanted = level && level <= writer->request->depth;
	*ARRAY_PUSH(writer->open) = (struct open_call){
	        .id = wanted ? ++writer->last_id : 0, .level = level, .continued = call->inherited};
	return true;
}

#define CALL_COLUMNS                                                                               \
	"id INTEGER PRIMARY KEY, function INTEGER REFERENCES functions, "                          \
	"parent INTEGER REFERENCES calls, thread INTEGER REFERENCES threads, "                     \
	"start_ns INTEGER, duration_ns INTEGER, end_ns INTEGER, exclusive_ns INTEGER, "            \
	"off_cpu_ns INTEGER, path INTEGER REFERENCES paths, depth INTEGER, last_id INTEGER, "      \
	"continued INTEGER, unfinished INTEGER, tag TEXT"
/* `value` has no type, so that numbers stay numbers and text stays text. */
#define ARGUMENT_COLUMNS "call INTEGER REFERENCES calls, name TEXT, value, type TEXT, cut INTEGER"

static void column_value(struct database_table *table, const struct value *value)
{
	bool is_integer = value->kind == VALUE_SIGNED || value->kind == VALUE_BOOL ||
	                  (value->kind == VALUE_UNSIGNED && value->bits <= INT64_MAX);
	if (value->enumerator || value->kind == VALUE_TEXT) {
		column_exact_text(table, value->enumerator ?: value->text);
	} else if (is_integer) {
		column_int(table, (int64_t)value->bits);
	} else if (value->kind == VALUE_FLOAT) {
		column_real(table, value->real);
	} else {
		/* A pointer, or a number that SQLite would round. */
		CLEANUP(free_cleanup)
		char *text = value_is_number(value) ? value_text(value) : NULL;
		column_text(table, text);
	}
}

/* A structure has a row for each member, named as --where would. */
static void write_value(struct database_table *table, int64_t call, const char *name,
                        const struct value *value)
{
	if (value->kind != VALUE_STRUCT) {
		column_int(table, call);
		column_text(table, name);
		column_value(table, value);
		column_text(table, value->type);
		column_int(table, value->is_cut);
		return;
	}
	struct value_cursor members = value->members;
	for (struct value member; value_next(&members, &member);) {
		CLEANUP(free_cleanup) char *inner = xasprintf("%s.%s", name, member.name);
		write_value(table, call, inner, &member);
	}
}

/* These rows are never replaced: the arguments go with the call's first row, and the result with
 * its last. */
static void write_values(struct database_table *table, const struct open_call *open,
                         const struct replay_call *call)
{
	struct value value;
	struct value_cursor cursor = values_arguments(call->values);
	while (!open->has_row && value_next(&cursor, &value))
		write_value(table, open->id, value.name, &value);
	if (!call->suspended && values_result(call->values, &value))
		write_value(table, open->id, "result", &value);
}

/* Its columns depend on the profile, which the replay is the first to see. */
static struct database_table *calls_table(struct call_writer *writer, const struct profile *profile)
{
	if (writer->calls)
		return writer->calls;
	struct text_builder builder;
	FILE *sql = text_builder_open(&builder);
	fputs(CALL_COLUMNS, sql);
	sqlite_declare_counters(sql, profile);
	CLEANUP(free_cleanup) char *columns = text_builder_finish(&builder);
	return writer->calls = database_table(writer->database, "calls", columns);
}

/* A suspended call may never come back, so it is written each time that it leaves. */
static void write_call(struct call_writer *writer, const struct profile *profile,
                       struct open_call *open, const struct replay_call *call)
{
	struct database_table *table = calls_table(writer, profile);
	const struct open_call *caller = innermost(writer);
	int64_t parent = caller ? caller->id : 0;
	column_int(table, open->id);
	column_int(table, call->function);
	column_optional(table, parent, parent);
	column_int(table, call->thread);
	column_int(table, call->first_start_ns);
	column_int(table, call->duration_ns);
	column_int(table, call->end_ns);
	column_int(table, call->exclusive_ns);
	column_int(table, call->off_cpu_ns);
	column_int(table, call->node);
	column_int(table, call->depth);
	column_int(table, writer->last_id);
	column_int(table, open->continued);
	column_int(table, call->unfinished || call->suspended);
	column_text(table, open->tag);
	sqlite_put_counters(table, profile, replay_call_counts(call).of);
	if (call->values)
		write_values(writer->arguments, open, call);
	open->has_row = true;
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct call_writer *writer = context;
	struct open_call open = writer->open.items[--writer->open.count];
	if (open.id && call->duration_ns >= writer->request->min_time_ns)
		write_call(writer, profile, &open, call);
	if (call->suspended)
		park(writer, open, call);
	else
		free(open.tag);
	return !database_failed(writer->database);
}

static bool on_note(void *context, const struct profile *profile, const struct replay_note *note)
{
	(void)profile;
	struct open_call *open = innermost(context);
	char *tag = open ? note_tag(note) : NULL;
	if (tag) {
		free(open->tag);
		open->tag = tag;
	}
	return true;
}

bool sqlite_write_calls(struct export_request *request, struct database *database,
                        struct error *err)
{
	CLEANUP(call_writer_free)
	struct call_writer writer = {
	        .request = request,
	        .database = database,
	        .selection = {.patterns = request->functions.items,
	                      .pattern_count = request->functions.count},
	};
	writer.arguments = database_table(database, "arguments", ARGUMENT_COLUMNS);
	struct replay_listener listener = {
	        .context = &writer, .enter = on_enter, .leave = on_leave, .note = on_note};
	if (request->load(request, &(struct export_load){.listener = &listener}, err)) {
		calls_table(&writer, request->profile);
		return true;
	}
	/* A replay that a full disk cut short may seem to hold no call. */
	return database_failed(database) && database_finish(database, err);
}
