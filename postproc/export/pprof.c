/* pprof's gzipped protocol buffer: a sample for each call path, with its calls, its exclusive time
 * and extra metrics and counters and, after `record --heap`, what it allocated. */
#include <string.h>
#include <zlib.h>

#include "analysis/analysis.h"
#include "export/full_names.h"
#include "export/protobuf.h"
#include "export/stacks.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "util/cleanup.h"

enum {
	FLUSH_BYTES = 64 * 1024,
	GZIP_WINDOW_BITS = 15 + 16,
	GZIP_MEMORY_LEVEL = 8,
};

/* From profile.proto. */
enum {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
	PPROF_TIME_NANOS = 9,
	PPROF_DURATION_NANOS = 10,
	PPROF_COMMENT = 13,
	PPROF_DEFAULT_SAMPLE_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	MAPPING_ID = 1,
	MAPPING_FILENAME = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILENAMES = 8,
	MAPPING_HAS_LINE_NUMBERS = 9,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILENAME = 4,
	FUNCTION_START_LINE = 5,
};

enum column {
	COLUMN_CALLS,
	COLUMN_TIME,
	COLUMN_ALLOCATIONS,
	COLUMN_ALLOCATED_BYTES,
	COLUMN_LEAKED_BLOCKS,
	COLUMN_LEAKED_BYTES,
	COLUMN_PEAK_BYTES,
	COLUMNS
};

/* pprof has options for the heap columns that go by Go's names. */
static const struct {
	const char *name, *unit;
} columns[COLUMNS] = {
        [COLUMN_CALLS] = {"calls", "count"},
        [COLUMN_TIME] = {"time", "nanoseconds"},
        [COLUMN_ALLOCATIONS] = {"alloc_objects", "count"},
        [COLUMN_ALLOCATED_BYTES] = {"alloc_space", "bytes"},
        [COLUMN_LEAKED_BLOCKS] = {"inuse_objects", "count"},
        [COLUMN_LEAKED_BYTES] = {"inuse_space", "bytes"},
        [COLUMN_PEAK_BYTES] = {"peak_space", "bytes"},
};

struct sample {
	uint64_t values[COLUMNS];
	uint64_t extra[SHOWN_METRICS]; /* By enum metric. They follow the columns. */
	uint64_t counters[MAX_COUNTERS];
};

struct pprof {
	FILE *out;
	const struct profile *profile;
	z_stream gzip;
	protobuf buffer;
	uint64_t string_count;
	size_t column_count;
};

static void compress_buffer(struct pprof *writer, int mode)
{
	unsigned char compressed[FLUSH_BYTES];
	writer->gzip.next_in = writer->buffer.items;
	writer->gzip.avail_in = (uInt)writer->buffer.count;
	do {
		writer->gzip.next_out = compressed;
		writer->gzip.avail_out = sizeof(compressed);
		deflate(&writer->gzip, mode);
		fwrite(compressed, 1, sizeof(compressed) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
	writer->buffer.count = 0;
}

static size_t begin_record(struct pprof *writer, unsigned field)
{
	if (writer->buffer.count >= FLUSH_BYTES)
		compress_buffer(writer, Z_NO_FLUSH);
	return protobuf_begin(&writer->buffer, field);
}

/* Between records only. Returns the string's index. */
static uint64_t add_string(struct pprof *writer, const char *text)
{
	CLEANUP(free_cleanup) char *safe = text_safe(text ? text : "");
	if (!*safe && writer->string_count)
		return 0;
	protobuf_string(&writer->buffer, PPROF_STRING, safe);
	return writer->string_count++;
}

static void write_sample_type(struct pprof *writer, const char *name, const char *unit,
                              bool is_default)
{
	protobuf *buffer = &writer->buffer;
	uint64_t name_index = add_string(writer, name), unit_index = add_string(writer, unit);
	size_t type = begin_record(writer, PPROF_SAMPLE_TYPE);
	protobuf_number(buffer, TYPE_NAME, name_index);
	protobuf_number(buffer, TYPE_UNIT, unit_index);
	protobuf_end(buffer, type);
	if (is_default)
		protobuf_number(buffer, PPROF_DEFAULT_SAMPLE_TYPE, name_index);
}

static void write_header(struct pprof *writer, const struct profile *profile, enum measure weight)
{
	protobuf *buffer = &writer->buffer;
	add_string(writer, "");
	for (enum column column = 0; column < writer->column_count; column++)
		write_sample_type(writer, columns[column].name, columns[column].unit,
		                  column == COLUMN_TIME && weight == MEASURE_EXCLUSIVE);
	FOR_EACH_EXTRA_METRIC(metric, profile)
		write_sample_type(writer, profile->metrics[metric].name,
		                  metric_unit_name(profile->metrics[metric].unit), false);
	for (size_t i = 0; i < profile->counter_count; i++)
		write_sample_type(writer, profile->counters[i].name,
		                  metric_unit_name(profile_counter_unit(&profile->counters[i])),
		                  weight == MEASURE_COUNTER + i);
	protobuf_number(buffer, PPROF_TIME_NANOS, (uint64_t)profile->start_unix_ns);
	protobuf_number(buffer, PPROF_DURATION_NANOS, profile->duration_ns);
	for (size_t i = 0; i < profile->warning_count; i++)
		protobuf_number(buffer, PPROF_COMMENT,
		                add_string(writer, profile->warnings[i].message));
}

/* pprof takes the first mapping for the program. */
static void write_mappings(struct pprof *writer, const struct profile *profile, bool executable)
{
	protobuf *buffer = &writer->buffer;
	for (size_t i = 0; i < profile->module_count; i++) {
		if (profile->modules[i].executable != executable)
			continue;
		uint64_t path = add_string(writer, profile->modules[i].path);
		size_t mapping = begin_record(writer, PPROF_MAPPING);
		protobuf_number(buffer, MAPPING_ID, i + 1);
		protobuf_number(buffer, MAPPING_FILENAME, path);
		protobuf_number(buffer, MAPPING_HAS_FUNCTIONS, true);
		protobuf_number(buffer, MAPPING_HAS_FILENAMES, true);
		protobuf_number(buffer, MAPPING_HAS_LINE_NUMBERS, true);
		protobuf_end(buffer, mapping);
	}
}

/* Each function has one location, with the same id. */
static void write_function(struct pprof *writer, const struct profile *profile, uint64_t id,
                           const char *full_name, const struct profile_function *function)
{
	protobuf *buffer = &writer->buffer;
	uint64_t name = add_string(writer, full_name);
	/* pprof rewrites a name that equals its system name. */
	uint64_t symbol =
	        add_string(writer, strcmp(function->symbol, full_name) ? function->symbol : "");
	uint64_t file = add_string(writer, function->file);
	size_t record = begin_record(writer, PPROF_FUNCTION);
	protobuf_number(buffer, FUNCTION_ID, id);
	protobuf_number(buffer, FUNCTION_NAME, name);
	protobuf_number(buffer, FUNCTION_SYSTEM_NAME, symbol);
	protobuf_number(buffer, FUNCTION_FILENAME, file);
	protobuf_number(buffer, FUNCTION_START_LINE, function->line);
	protobuf_end(buffer, record);

	record = begin_record(writer, PPROF_LOCATION);
	protobuf_number(buffer, LOCATION_ID, id);
	if (function->module < profile->module_count)
		protobuf_number(buffer, LOCATION_MAPPING, (uint64_t)function->module + 1);
	size_t line = protobuf_begin(buffer, LOCATION_LINE);
	protobuf_number(buffer, LINE_FUNCTION, id);
	protobuf_number(buffer, LINE_NUMBER, function->line);
	protobuf_end(buffer, line);
	protobuf_end(buffer, record);
}

static void write_sample(struct pprof *writer, const uint32_t *frames, size_t depth,
                         const struct sample *sample)
{
	protobuf *buffer = &writer->buffer;
	size_t record = begin_record(writer, PPROF_SAMPLE);
	size_t list = protobuf_begin(buffer, SAMPLE_LOCATIONS);
	while (depth)
		protobuf_varint(buffer, (uint64_t)frames[--depth] + 1);
	protobuf_end(buffer, list);
	list = protobuf_begin(buffer, SAMPLE_VALUES);
	for (size_t i = 0; i < writer->column_count; i++)
		protobuf_varint(buffer, sample->values[i]);
	FOR_EACH_EXTRA_METRIC(metric, writer->profile)
		protobuf_varint(buffer, sample->extra[metric]);
	for (size_t i = 0; i < writer->profile->counter_count; i++)
		protobuf_varint(buffer, sample->counters[i]);
	protobuf_end(buffer, list);
	protobuf_end(buffer, record);
}

static struct sample *gather_samples(const struct export_request *request,
                                     const struct stacks *stacks, const struct heap_results *heap)
{
	CLEANUP(free_cleanup)
	struct stack_cost *costs = stacks_costs(stacks, request, MEASURE_EXCLUSIVE);
	struct sample *samples = xcalloc(stacks->list.count, sizeof(*samples));
	for (size_t i = 0; i < stacks->list.count; i++) {
		samples[i].values[COLUMN_CALLS] = costs[i].calls;
		samples[i].values[COLUMN_TIME] = costs[i].own;
	}
	FOR_EACH_EXTRA_METRIC(metric, request->profile) {
		for (uint32_t node = PROFILE_ROOT + 1; node < request->profile->node_count;
		     node++) {
			uint32_t owner = focus_owner(&stacks->focus, node, metric);
			if (owner != PROFILE_NONE)
				samples[stacks->of_node[owner]].extra[metric] +=
				        request->profile->nodes[node].totals.exclusive[metric];
		}
	}
	for (size_t i = 0; i < request->profile->counter_count; i++) {
		CLEANUP(free_cleanup)
		struct stack_cost *counts = stacks_costs(stacks, request, MEASURE_COUNTER + i);
		for (size_t stack = 0; stack < stacks->list.count; stack++)
			samples[stack].counters[i] = counts[stack].own;
	}
	for (uint32_t node = 0; heap && node < request->profile->node_count; node++) {
		uint32_t stack = stacks_owner(stacks, node);
		if (stack == PROFILE_NONE)
			continue;
		uint64_t *values = samples[stack].values;
		values[COLUMN_ALLOCATIONS] += heap->nodes[node].allocations;
		values[COLUMN_ALLOCATED_BYTES] += heap->nodes[node].bytes;
		values[COLUMN_LEAKED_BLOCKS] += heap->nodes[node].leaked_blocks;
		values[COLUMN_LEAKED_BYTES] += heap->nodes[node].leaked_bytes;
		values[COLUMN_PEAK_BYTES] += heap->nodes[node].peak_bytes;
	}
	return samples;
}

/* Calls that --lean only counted may have no known path. */
static void write_pathless_calls(struct pprof *writer, const struct profile *profile)
{
	CLEANUP(free_cleanup)
	uint64_t *on_paths = xcalloc(profile->function_count, sizeof(uint64_t));
	for (size_t i = 1; i < profile->node_count; i++)
		on_paths[profile->nodes[i].function] += profile->nodes[i].totals.calls;
	for (uint32_t id = 0; id < profile->function_count; id++) {
		uint64_t calls = profile->functions[id].totals.calls;
		if (calls > on_paths[id])
			write_sample(
			        writer, &id, 1,
			        &(struct sample){.values[COLUMN_CALLS] = calls - on_paths[id]});
	}
}

static void write_samples(struct pprof *writer, const struct export_request *request,
                          const struct heap_results *heap)
{
	const struct profile *profile = request->profile;
	CLEANUP(stacks_free) struct stacks stacks = stacks_create(request);
	CLEANUP(free_cleanup) struct sample *samples = gather_samples(request, &stacks, heap);
	for (uint32_t stack = 1; stack < stacks.list.count; stack++)
		write_sample(writer, stacks_frames(&stacks, stack), stacks.list.items[stack].depth,
		             &samples[stack]);
	if (!focus_is_narrowed(request) && !profile->folded)
		write_pathless_calls(writer, profile);
	if (samples[0].values[COLUMN_ALLOCATIONS]) {
		uint32_t outside = (uint32_t)profile->function_count;
		write_function(writer, profile, outside + 1, "(outside probed code)",
		               &(struct profile_function){.symbol = "", .module = PROFILE_NONE});
		write_sample(writer, &outside, 1, &samples[0]);
	}
}

bool export_pprof(struct export_request *request, struct error *err)
{
	if (!request->load(request, &(struct export_load){0}, err))
		return false;
	/* A listener makes the replay serial, so only a heap profile gets one. */
	CLEANUP(analysis_cleanup) struct analysis *analysis = analysis_create(ANALYSIS_HEAP, NULL);
	const struct heap_results *heap = NULL;
	bool with_heap = request->profile->with_heap;
	if (with_heap && request->partial) {
		print_note("heap figures need every thread's whole run, so --thread, --from and "
		           "--to leave them out");
	} else if (with_heap) {
		if (!request->load(request,
		                   &(struct export_load){.listener = analysis_listener(analysis)},
		                   err))
			return false;
		heap = analysis_finish(analysis, request->profile)->heap;
	}

	const struct profile *profile = request->profile;
	struct pprof writer = {.out = request->out,
	                       .profile = profile,
	                       .column_count = heap ? COLUMNS : COLUMN_TIME + 1};
	if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
	                 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	write_header(&writer, profile, request->weight);
	write_mappings(&writer, profile, true);
	write_mappings(&writer, profile, false);
	CLEANUP(labels_cleanup) struct labels names = full_names_create(profile);
	for (size_t i = 0; i < profile->function_count; i++)
		write_function(&writer, profile, i + 1, names.of[i], &profile->functions[i]);
	write_samples(&writer, request, heap);
	compress_buffer(&writer, Z_FINISH);
	deflateEnd(&writer.gzip);
	protobuf_free(&writer.buffer);
	return true;
}
