#include "catalog/records.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

#include "cpu.h"
#include "format/job.h"
#include "process/environment.h"
#include "process/image.h"
#include "process/warning.h"
#include "system/kernel.h"

enum {
	/* Large and sparse, since backing more of an extent needs no descriptor. */
	EXTENT_BYTES = 256 << 10,
	BACKING_STEP = 16 << 10,
	MAX_TEXT_BYTES = 16 << 10,
	MAX_COMMAND_BYTES = 128 << 10,
	WAITING_BYTES = 16 << 20, /* Only what is written takes memory. */
};

static struct {
	struct catalog_extent *extent;
	uint64_t offset;
	size_t backed;
} current;
PER_RECORDING(current);

/* A forked child goes on with its parent's numbering. */
static uint32_t next_id, next_module;
PER_RECORDING(next_id);
PER_RECORDING(next_module);

/* The records that await an image. A child takes a copy over as its own. */
static struct {
	char *records; /* NULL unless the image is put off. */
	size_t used;
	uint32_t first_id, first_module;
	bool needs_version_2;
} waiting;
PER_RECORDING(waiting);

static size_t backing_for(size_t bytes)
{
	size_t step = BACKING_STEP > run.page_bytes ? BACKING_STEP : run.page_bytes;
	return (bytes + step - 1) / step * step;
}

static bool add_extent(size_t span)
{
	size_t backed = backing_for(sizeof(struct catalog_extent) + span);
	uint64_t offset;
	struct extent *extent = image_map_extent(
	        EXTENT_CATALOG, backed > EXTENT_BYTES ? backed : EXTENT_BYTES, backed, &offset);
	if (!extent && !(extent = image_map_extent(EXTENT_CATALOG, backed, backed, &offset)))
		return false;
	image_add_extent(extent);
	if (current.extent)
		memory_unmap(current.extent, current.extent->extent.size);
	current.extent = (struct catalog_extent *)extent;
	current.offset = offset;
	current.backed = backed;
	return true;
}

/* Returns where the payload goes, or NULL. */
static void *record_begin(size_t payload_size)
{
	size_t span = record_span(payload_size);
	if (!own_image.header)
		return own_image.is_put_off && span <= WAITING_BYTES - waiting.used
		               ? waiting.records + waiting.used + sizeof(struct record_header)
		               : NULL;
	size_t end = current.extent ? sizeof(*current.extent) + current.extent->used + span : 0;
	bool has_room = true;
	if (!current.extent || end > current.extent->extent.size)
		has_room = add_extent(span);
	else if (end > current.backed &&
	         (has_room = image_back(&current.extent->extent, current.offset, current.backed,
	                                backing_for(end))))
		current.backed = backing_for(end);
	if (!has_room) {
		warn_fault("cannot note a function's name", errno);
		return NULL;
	}
	return (char *)(current.extent + 1) + current.extent->used + sizeof(struct record_header);
}

static void record_end(enum record_type type, void *payload, size_t size)
{
	size_t span = record_finish((struct record_header *)payload - 1, type, size);
	if (!own_image.header) {
		waiting.used += span;
		return;
	}
	/* Without the release, a reader could see the new length before the record. */
	atomic_fetch_add_explicit(&current.extent->used, span, memory_order_release);
}

static char *put_text(char *next, const char *text, size_t length)
{
	memcpy(next, text, length);
	next[length] = '\0';
	return next + length + 1;
}

/* A fixed part, followed by two texts unless they are NULL. */
static bool add_record(enum record_type type, const void *fixed, size_t fixed_size,
                       const char *first, const char *second)
{
	size_t first_length = first ? strnlen(first, MAX_TEXT_BYTES) : 0;
	size_t second_length = second ? strnlen(second, MAX_TEXT_BYTES) : 0;
	size_t size = fixed_size + (first && second ? first_length + second_length + 2 : 0);
	char *payload = record_begin(size);
	if (!payload)
		return false;
	memcpy(payload, fixed, fixed_size);
	if (first && second)
		put_text(put_text(payload + fixed_size, first, first_length), second,
		         second_length);
	record_end(type, payload, size);
	return true;
}

static void describe_process(struct process_record *record, const char *parent)
{
	*record = (struct process_record){
	        .nonce = own_image.header->nonce,
	        .launch_nonce = run.launch.record->nonce,
	        .start_ticks = own_image.start.ticks,
	        .start_monotonic_ns = own_image.start.monotonic_ns,
	        .start_unix_ns = clock_ns(CLOCK_REALTIME) -
	                         (clock_ns(CLOCK_MONOTONIC) - own_image.start.monotonic_ns),
	        .pid = own_image.pid,
	        .parent_pid = system_call(SYS_getppid),
	        .rank = job_identify(environment_get).rank,
	        .first_id = waiting.first_id,
	        .first_module = waiting.first_module,
	        .machine = CPU_ELF_MACHINE,
	        .clock = run.clock,
	        .settings = run.launch.record->settings,
	};
	host_name(record->host);
	text_copy(record->launch, ID_BYTES, run.launch.id);
	text_copy(record->forked_from, ID_BYTES, parent);
}

static void begin_numbering(void)
{
	if (waiting.records)
		return;
	waiting.first_id = next_id = next_id ?: EVENT_FIRST_ID;
	waiting.first_module = next_module = next_module ?: 1;
}

bool catalog_put_off(void)
{
	begin_numbering();
	waiting.records = waiting.records ?: memory_map(-1, 0, WAITING_BYTES);
	return waiting.records != NULL;
}

static void need_version_2(void)
{
	if (own_image.header)
		own_image.header->version = FORMAT_VERSION_2;
	else
		waiting.needs_version_2 = true;
}

static bool store_waiting(void)
{
	if (waiting.needs_version_2)
		need_version_2();
	for (size_t at = 0; at < waiting.used;) {
		const struct record_header *header = (const void *)(waiting.records + at);
		if (!add_record(header->type, header + 1, header->size, NULL, NULL))
			return false;
		at += record_span(header->size);
	}
	char *records = waiting.records;
	waiting = (__typeof__(waiting)){0};
	memory_unmap(records, WAITING_BYTES);
	return true;
}

bool catalog_create(const char *parent)
{
	/* The parent's extent stays mapped: its size could be read only while the parent grows it.
	 */
	current.extent = NULL;
	begin_numbering();
	char *command = memory_map(-1, 0, MAX_COMMAND_BYTES);
	if (!command)
		return false;
	size_t command_size = environment_command(command, MAX_COMMAND_BYTES);
	struct path directory;
	path_set_absolute(&directory, "");
	size_t rules_length = strlen(run.launch.rules);
	size_t size =
	        sizeof(struct process_record) + directory.length + rules_length + 2 + command_size;

	struct process_record *record = record_begin(size);
	if (record) {
		describe_process(record, parent);
		char *next = put_text((char *)(record + 1), directory.text, directory.length);
		memcpy(put_text(next, run.launch.rules, rules_length), command, command_size);
		for (size_t i = 0; i < command_size; i++)
			record->argument_count += !command[i];
		record_end(RECORD_PROCESS, record, size);
	}
	memory_unmap(command, MAX_COMMAND_BYTES);
	return record && store_waiting();
}

uint32_t catalog_add_module(const struct module_record *module, const char *path, const char *key)
{
	struct module_record record = *module;
	record.id = next_module;
	return add_record(RECORD_MODULE, &record, sizeof(record), path, key) ? next_module++ : 0;
}

static uint32_t add_numbered(enum record_type type, const void *fixed, size_t size,
                             const char *first, const char *second)
{
	if (next_id >= EVENT_FIRST_NOTE || !add_record(type, fixed, size, first, second))
		return 0;
	return next_id++;
}

uint32_t catalog_add_address(enum record_type type, const void *address,
                             const struct module *module, const struct module *probe_module,
                             uint32_t flags)
{
	struct address_record record = {
	        .id = next_id,
	        .module = module ? module->id : 0,
	        .address = (uintptr_t)address - (module ? module->bias : 0),
	        .probe_module = probe_module ? probe_module->id : 0,
	        .flags = flags,
	};
	return add_numbered(type, &record, sizeof(record), NULL, NULL);
}

uint32_t catalog_add_zone(const struct zone_source *zone, const struct module *module)
{
	struct zone_record record = {next_id, module ? module->id : 0, zone->line, 0};
	return add_numbered(RECORD_ZONE, &record, sizeof(record), zone->name ? zone->name : "",
	                    zone->file ? zone->file : "");
}

uint32_t catalog_add_library_function(struct import import, const struct module *caller,
                                      const void *slot)
{
	struct library_record record = {.id = next_id,
	                                .module = import.home ? import.home->id : 0,
	                                .caller_module = caller->id,
	                                .slot = (uintptr_t)slot - caller->bias};
	uint32_t id =
	        add_numbered(RECORD_LIBRARY_FUNCTION, &record, sizeof(record), import.name, "");
	if (id)
		need_version_2();
	return id;
}

bool catalog_add_recipe(uint32_t function, const struct recipe *recipe)
{
	uint64_t *payload = record_begin(sizeof(*payload) + recipe->size);
	if (!payload)
		return false;
	need_version_2();
	*payload = function;
	memcpy(payload + 1, recipe, recipe->size);
	record_end(RECORD_RECIPE, payload, sizeof(*payload) + recipe->size);
	return true;
}

bool catalog_add_timing(uint32_t function, bool timed)
{
	struct timing_record record = {function, timed};
	return add_record(RECORD_TIMING, &record, sizeof(record), NULL, NULL);
}

void catalog_add_cut(uint32_t function, enum cut_cause cause)
{
	struct cut_record record = {function, cause};
	add_record(RECORD_CUT, &record, sizeof(record), NULL, NULL);
}

void catalog_add_own_code(struct own_code_record code)
{
	add_record(RECORD_OWN_CODE, &code, sizeof(code), NULL, NULL);
}

void catalog_add_trampolines(const struct trampolines *trampolines)
{
	struct trampolines_record record = {(uintptr_t)trampolines->code, trampolines->base,
	                                    trampolines->module->id, trampolines->code_bytes,
	                                    trampolines->variant};
	add_record(RECORD_TRAMPOLINES, &record, sizeof(record), NULL, NULL);
}
