/* Chrome's trace JSON. Begin and end events keep their nesting even when times are equal, which
 * complete events do not. */
#include <inttypes.h>

#include "export/timeline.h"
#include "report/counters.h"
#include "text/json.h"
#include "text/safe.h"
#include "util/cleanup.h"
#include "util/memory.h"

/* About 250 MB, half of the longest string that a browser can parse. */
enum {
	VIEWER_SLICES = 2 * 1000 * 1000
};

struct chrome {
	FILE *out;
	ARRAY(char *)
	quoted_names; /* By function; made once, as there may be millions of events. */
	char ids[64]; /* The current thread's, as members of an event. */
	bool started;
};

static char *quoted(const char *text)
{
	struct text_builder builder;
	json_string(&(struct json){.out = text_builder_open(&builder), .compact = true}, NULL,
	            text);
	return text_builder_finish(&builder);
}

static void put_name(struct chrome *trace, const char *kind, const char *name)
{
	CLEANUP(free_cleanup) char *text = quoted(name);
	fprintf(trace->out, "%s\n{\"ph\":\"M\",%s,\"name\":\"%s\",\"args\":{\"name\":%s}}",
	        trace->started ? "," : "", trace->ids, kind, text);
	trace->started = true;
}

static void on_thread(void *context, const struct timeline_thread *thread)
{
	struct chrome *trace = context;
	snprintf(trace->ids, sizeof(trace->ids), "\"pid\":%d,\"tid\":%d", thread->pid, thread->tid);
	put_name(trace, "process_name", thread->process_name);
	put_name(trace, "thread_name", thread->name);
}

#define MICROSECONDS_FORMAT "%" PRIu64 ".%03u"
#define MICROSECONDS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

static void on_begin(void *context, uint32_t function, const char *name, uint64_t time_ns)
{
	struct chrome *trace = context;
	ARRAY_RESERVE(trace->quoted_names, (size_t)function + 1);
	char **text = &trace->quoted_names.items[function];
	if (!*text)
		*text = quoted(name);
	fprintf(trace->out, ",\n{\"ph\":\"B\",%s,\"ts\":" MICROSECONDS_FORMAT ",\"name\":%s}",
	        trace->ids, MICROSECONDS(time_ns), *text);
}

/* As one more member of the open event. */
static void put_details(FILE *out, const struct profile *profile, const struct replay_call *call)
{
	struct json json = {.out = out, .compact = true, .depth = 1, .after_item = true};
	json_begin_object(&json, "args");
	if (call->values) {
		CLEANUP(free_cleanup) char *text = values_text(call->values, ALL_VALUES);
		json_string(&json, "values", text);
	}
	for (size_t i = 0; call->counts && i < profile->counter_count; i++) {
		CLEANUP(free_cleanup) char *key = call_counter_key(&profile->counters[i]);
		json_uint(&json, key, call->counts->of[i].inclusive);
	}
	json_end_object(&json);
}

static void on_end(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct chrome *trace = context;
	fprintf(trace->out, ",\n{\"ph\":\"E\",%s,\"ts\":" MICROSECONDS_FORMAT, trace->ids,
	        MICROSECONDS(call->end_ns));
	if (call->values || call->counts)
		put_details(trace->out, profile, call);
	putc('}', trace->out);
}

bool export_chrome(struct export_request *request, struct error *err)
{
	if (!timeline_prepare(request, VIEWER_SLICES, err))
		return false;
	struct chrome trace = {.out = request->out};
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", request->out);
	bool written = timeline_write(
	        request, &(struct timeline_sink){&trace, on_thread, on_begin, on_end}, err);
	fputs("\n]}\n", request->out);
	for (size_t i = 0; i < trace.quoted_names.capacity; i++)
		free(trace.quoted_names.items[i]);
	free(trace.quoted_names.items);
	return written;
}
