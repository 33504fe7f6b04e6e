/* Perfetto's own trace format: a track for each thread, and a packet for each end of a slice. */
#include "export/protobuf.h"
#include "export/timeline.h"
#include "report/counters.h"
#include "text/safe.h"
#include "util/cleanup.h"

enum {
	VIEWER_SLICES = 10 * 1000 * 1000, /* What fits in the 2 GB that a browser tab gets. */
	FLUSH_BYTES = 64 * 1024,
	SEQUENCE = 1,
};

/* From perfetto_trace.proto. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2,

	TRACK_UUID = 1,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	INTERNED_EVENT_NAME = 2,
	NAME_ID = 1,
	NAME_TEXT = 2,

	ANNOTATION_INTEGER = 4,
	ANNOTATION_TEXT = 6,
	ANNOTATION_NAME = 10,

	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_ID = 10,
	EVENT_TRACK_UUID = 11,
	SLICE_BEGIN = 1,
	SLICE_END = 2,
};

struct perfetto {
	FILE *out;
	protobuf buffer;
	ARRAY(bool) interned; /* By function. */
	uint64_t track;
	bool started;
};

static void flush(struct perfetto *trace)
{
	if (trace->buffer.count)
		fwrite(trace->buffer.items, 1, trace->buffer.count, trace->out);
	trace->buffer.count = 0;
}

static size_t begin_packet(struct perfetto *trace)
{
	if (trace->buffer.count >= FLUSH_BYTES)
		flush(trace);
	size_t packet = protobuf_begin(&trace->buffer, TRACE_PACKET);
	protobuf_number(&trace->buffer, PACKET_SEQUENCE_ID, SEQUENCE);
	protobuf_number(&trace->buffer, PACKET_SEQUENCE_FLAGS,
	                trace->started ? FLAG_NEEDS_STATE : FLAG_STATE_CLEARED | FLAG_NEEDS_STATE);
	trace->started = true;
	return packet;
}

static void describe_track(struct perfetto *trace, const struct timeline_thread *thread,
                           unsigned kind, uint64_t uuid)
{
	protobuf *buffer = &trace->buffer;
	size_t packet = begin_packet(trace);
	size_t track = protobuf_begin(buffer, PACKET_TRACK_DESCRIPTOR);
	protobuf_number(buffer, TRACK_UUID, uuid);
	size_t owner = protobuf_begin(buffer, kind);
	if (kind == TRACK_PROCESS) {
		protobuf_number(buffer, PROCESS_PID, (uint64_t)thread->pid);
		protobuf_string(buffer, PROCESS_NAME, thread->process_name);
	} else {
		protobuf_number(buffer, THREAD_PID, (uint64_t)thread->pid);
		protobuf_number(buffer, THREAD_TID, (uint64_t)thread->tid);
		protobuf_string(buffer, THREAD_NAME, thread->name);
	}
	protobuf_end(buffer, owner);
	protobuf_end(buffer, track);
	protobuf_end(buffer, packet);
}

static void on_thread(void *context, const struct timeline_thread *thread)
{
	struct perfetto *trace = context;
	trace->track = (uint64_t)thread->id + 1;
	describe_track(trace, thread, TRACK_PROCESS, UINT64_C(1) << 40 | (uint64_t)thread->pid);
	describe_track(trace, thread, TRACK_THREAD, trace->track);
}

static void annotate(protobuf *buffer, const struct value *value)
{
	CLEANUP(free_cleanup) char *name = text_safe(value->name);
	CLEANUP(free_cleanup) char *text = value_text(value);
	CLEANUP(free_cleanup) char *safe = text_safe(text);
	size_t annotation = protobuf_begin(buffer, EVENT_ANNOTATION);
	protobuf_string(buffer, ANNOTATION_NAME, name);
	if (!value->enumerator && (value->kind == VALUE_SIGNED ||
	                           (value->kind == VALUE_UNSIGNED && value->bits <= INT64_MAX)))
		protobuf_number(buffer, ANNOTATION_INTEGER, value->bits);
	else
		protobuf_string(buffer, ANNOTATION_TEXT, safe);
	protobuf_end(buffer, annotation);
}

static void annotate_all(protobuf *buffer, const struct call_values *values)
{
	struct value value;
	for (struct value_cursor cursor = values_arguments(values); value_next(&cursor, &value);)
		annotate(buffer, &value);
	if (values_result(values, &value))
		annotate(buffer, &value);
}

static void annotate_counts(protobuf *buffer, const struct profile *profile,
                            const struct call_counts *counts)
{
	for (size_t i = 0; i < profile->counter_count; i++) {
		CLEANUP(free_cleanup) char *name = call_counter_key(&profile->counters[i]);
		size_t annotation = protobuf_begin(buffer, EVENT_ANNOTATION);
		protobuf_string(buffer, ANNOTATION_NAME, name);
		protobuf_number(buffer, ANNOTATION_INTEGER, counts->of[i].inclusive);
		protobuf_end(buffer, annotation);
	}
}

static size_t begin_event(struct perfetto *trace, unsigned type, uint64_t time_ns)
{
	protobuf *buffer = &trace->buffer;
	protobuf_number(buffer, PACKET_TIMESTAMP, time_ns);
	size_t event = protobuf_begin(buffer, PACKET_TRACK_EVENT);
	protobuf_number(buffer, EVENT_TYPE, type);
	protobuf_number(buffer, EVENT_TRACK_UUID, trace->track);
	return event;
}

static void on_begin(void *context, uint32_t function, const char *name, uint64_t time_ns)
{
	struct perfetto *trace = context;
	protobuf *buffer = &trace->buffer;
	uint64_t name_id = (uint64_t)function + 1;
	size_t packet = begin_packet(trace);
	ARRAY_RESERVE(trace->interned, name_id);
	if (!trace->interned.items[function]) {
		trace->interned.items[function] = true;
		size_t data = protobuf_begin(buffer, PACKET_INTERNED_DATA);
		size_t entry = protobuf_begin(buffer, INTERNED_EVENT_NAME);
		protobuf_number(buffer, NAME_ID, name_id);
		protobuf_string(buffer, NAME_TEXT, name);
		protobuf_end(buffer, entry);
		protobuf_end(buffer, data);
	}
	size_t event = begin_event(trace, SLICE_BEGIN, time_ns);
	protobuf_number(buffer, EVENT_NAME_ID, name_id);
	protobuf_end(buffer, event);
	protobuf_end(buffer, packet);
}

static void on_end(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct perfetto *trace = context;
	protobuf *buffer = &trace->buffer;
	size_t packet = begin_packet(trace);
	size_t event = begin_event(trace, SLICE_END, call->end_ns);
	if (call->values)
		annotate_all(buffer, call->values);
	if (call->counts)
		annotate_counts(buffer, profile, call->counts);
	protobuf_end(buffer, event);
	protobuf_end(buffer, packet);
}

bool export_perfetto(struct export_request *request, struct error *err)
{
	struct perfetto trace = {.out = request->out};
	struct timeline_sink sink = {&trace, on_thread, on_begin, on_end};
	bool written = timeline_prepare(request, VIEWER_SLICES, err) &&
	               timeline_write(request, &sink, err);
	flush(&trace);
	protobuf_free(&trace.buffer);
	free(trace.interned.items);
	return written;
}
