/* gmon.out for GNU gprof: a one-bin histogram for each function's exclusive weight, and an arc for
 * each edge. The program's functions keep their addresses. gprof knows of no others, so those get
 * made-up addresses, which a symbol file beside the output names. */
#include <inttypes.h>
#include <string.h>

#include "export/graph.h"
#include "system/clock.h"
#include "text/output_file.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "text/units.h"
#include "util/cleanup.h"
#include "util/memory.h"

enum {
	GMON_VERSION = 1,
	TAG_HISTOGRAM = 0,
	TAG_ARC = 1,
	BIN_BYTES = 2,
	DIMENSION_BYTES = 15,
	/* gprof adds up a bin's records in 32 bits. This also keeps their number small. */
	MAX_TICKS = 1 << 28,
	MADE_UP_SPACING = 16,
	/* Between the program's last probed function and the first made-up address. */
	MADE_UP_GAP = 1 << 30,
	MAX_NAME_BYTES = 900,
};

/* What a histogram counts. gprof shows ticks / rate, and calls that the dimension. */
struct tick {
	uint64_t weight;
	uint32_t rate;
	char dimension[DIMENSION_BYTES + 1], abbreviation;
};

struct gmon {
	const struct export_request *request;
	uint32_t program; /* A module, or PROFILE_NONE. */
	size_t address_bytes;
	uint64_t *addresses; /* By function. */
	uint64_t end_address;
	size_t made_up;
};

/* The executable in which most calls were made. */
static uint32_t find_program(const struct profile *profile)
{
	CLEANUP(free_cleanup) uint64_t *calls = xcalloc(profile->module_count, sizeof(*calls));
	for (size_t i = 0; i < profile->function_count; i++) {
		if (profile->functions[i].module < profile->module_count)
			calls[profile->functions[i].module] += profile->functions[i].totals.calls;
	}
	uint32_t best = PROFILE_NONE;
	for (uint32_t i = 0; i < profile->module_count; i++) {
		if (profile->modules[i].executable &&
		    (best == PROFILE_NONE || calls[i] > calls[best]))
			best = i;
	}
	return best;
}

static size_t address_bytes(const struct profile *profile)
{
	return profile->module_count && profile->modules[0].address_bits == 32 ? 4 : 8;
}

static bool is_in_program(const struct gmon *writer, const struct profile_function *function)
{
	return function->kind == FUNCTION_CODE && writer->program != PROFILE_NONE &&
	       function->module == writer->program;
}

static void assign_addresses(struct gmon *writer)
{
	const struct profile *profile = writer->request->profile;
	uint64_t next = 0;
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (is_in_program(writer, function) && function->address > next)
			next = function->address;
	}
	next = (next + MADE_UP_GAP) / MADE_UP_SPACING * MADE_UP_SPACING;
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		bool real = is_in_program(writer, function);
		writer->addresses[i] = real ? function->address : (next += MADE_UP_SPACING);
		writer->made_up += !real && graph_has_function(function);
	}
	writer->end_address = next + MADE_UP_SPACING;
}

/* In this machine's byte order, which the profile shares. */
static void put_number(FILE *out, uint64_t value, size_t size)
{
	size_t skipped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(value) - size : 0;
	fwrite((const char *)&value + skipped, 1, size, out);
}

static struct tick tick_of_time(uint64_t total_ns)
{
	uint64_t tick_ns = 1000;
	while (tick_ns < NS_PER_SECOND && total_ns / tick_ns > MAX_TICKS)
		tick_ns *= 10;
	return (struct tick){tick_ns, (uint32_t)(NS_PER_SECOND / tick_ns), "seconds", 's'};
}

/* No rate is below 1, so a tick of many events needs a dimension of its own. */
static struct tick tick_of_event(const struct profile_counter *event, uint64_t total)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T"};
	const struct counter_row *row = &counter_table[event->event];
	struct tick tick = {.weight = 1, .rate = 1, .abbreviation = 'e'};
	size_t power = 0;
	for (; total / tick.weight > MAX_TICKS; power++)
		tick.weight *= 1000;
	snprintf(tick.dimension, sizeof(tick.dimension), "%s%s", prefixes[power],
	         row->alias ?: row->name);
	return tick;
}

/* A bin holds 16 bits and an arc 32; gprof adds up repeated records. */
static void write_histogram(const struct gmon *writer, uint64_t address, uint64_t ticks,
                            const struct tick *tick)
{
	FILE *out = writer->request->out;
	uint64_t low = address / BIN_BYTES * BIN_BYTES;
	do {
		uint64_t part = ticks < UINT16_MAX ? ticks : UINT16_MAX;
		fputc(TAG_HISTOGRAM, out);
		put_number(out, low, writer->address_bytes);
		put_number(out, low + BIN_BYTES, writer->address_bytes);
		put_number(out, 1, sizeof(uint32_t));
		put_number(out, tick->rate, sizeof(uint32_t));
		fwrite(tick->dimension, 1, DIMENSION_BYTES, out);
		fputc(tick->abbreviation, out);
		put_number(out, part, sizeof(uint16_t));
		ticks -= part;
	} while (ticks);
}

static void write_arc(const struct gmon *writer, const struct profile_edge *edge)
{
	FILE *out = writer->request->out;
	for (uint64_t calls = edge->totals.calls; calls;) {
		uint64_t part = calls < UINT32_MAX ? calls : UINT32_MAX;
		fputc(TAG_ARC, out);
		put_number(out, writer->addresses[edge->caller], writer->address_bytes);
		put_number(out, writer->addresses[edge->callee], writer->address_bytes);
		put_number(out, part, sizeof(uint32_t));
		calls -= part;
	}
}

static void write_records(const struct gmon *writer)
{
	const struct export_request *request = writer->request;
	const struct profile *profile = request->profile;
	static const char spare[12];
	fputs("gmon", request->out);
	put_number(request->out, GMON_VERSION, sizeof(uint32_t));
	fwrite(spare, 1, sizeof(spare), request->out);

	const struct profile_counter *event = export_counted_event(request);
	uint64_t total = export_self_weight(request, &profile->totals);
	struct tick tick = event ? tick_of_event(event, total) : tick_of_time(total);
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		uint64_t ticks =
		        (export_self_weight(request, &function->totals) + tick.weight / 2) /
		        tick.weight;
		if (graph_has_function(function))
			write_histogram(writer, writer->addresses[i], ticks, &tick);
	}
	for (size_t i = 0; i < profile->edge_count; i++) {
		if (graph_has_edge(profile, &profile->edges[i]))
			write_arc(writer, &profile->edges[i]);
	}
}

/* gprof reads a name up to the first space, into a small buffer, and demangles it. */
static void write_symbol(FILE *out, uint64_t address, const struct profile_function *function)
{
	bool whole = function->kind == FUNCTION_CODE && strlen(function->symbol) <= MAX_NAME_BYTES;
	const char *text = whole ? function->symbol : function->name;
	CLEANUP(free_cleanup) char *name = text_safe(*text ? text : "(unnamed)");
	size_t length = strnlen(name, MAX_NAME_BYTES);
	while ((name[length] & 0xc0) == 0x80)
		length--;
	for (char *space = name; (space = strchr(space, ' '));)
		*space = '_';
	fprintf(out, "%016" PRIx64 " T %.*s\n", address, (int)length, name);
}

static bool write_symbol_file(const struct gmon *writer, struct error *err)
{
	const struct export_request *request = writer->request;
	const struct profile *profile = request->profile;
	CLEANUP(free_cleanup) char *path = xasprintf("%s.syms", request->out_path);
	CLEANUP(output_file_discard) struct output_file file = {0};
	if (!output_file_open(&file, path, err))
		return false;
	for (size_t i = 0; i < profile->function_count; i++) {
		if (graph_has_function(&profile->functions[i]))
			write_symbol(file.stream, writer->addresses[i], &profile->functions[i]);
	}
	/* gprof gives the last symbol no time. */
	fprintf(file.stream, "%016" PRIx64 " T _end_of_profile\n", writer->end_address);
	if (!output_file_commit(&file, err))
		return false;

	const char *program = writer->program == PROFILE_NONE
	                              ? "PROGRAM"
	                              : profile->modules[writer->program].path;
	const char *words[] = {"gprof", "-S", path, program, request->out_path};
	CLEANUP(free_cleanup) char *command = text_shell_command(words, COUNT_OF(words));
	print_note("read it with: %s", command);
	if (writer->made_up)
		print_note("without -S, gprof misses %zu function%s from outside the program",
		           writer->made_up, plural(writer->made_up));
	return true;
}

bool export_gmon(struct export_request *request, struct error *err)
{
	if (!graph_load(request, err))
		return false;
	const struct profile *profile = request->profile;
	CLEANUP(free_cleanup)
	uint64_t *addresses = xcalloc(profile->function_count, sizeof(uint64_t));
	struct gmon writer = {.request = request,
	                      .program = find_program(profile),
	                      .address_bytes = address_bytes(profile),
	                      .addresses = addresses};
	assign_addresses(&writer);
	write_records(&writer);
	/* After a failed write the old output stays, so its symbol file must too. */
	if (fflush(request->out) != 0 || ferror(request->out))
		return fail_errno(err, "%s: cannot write",
		                  request->out_path ? request->out_path : "output");
	if (request->out_path)
		return write_symbol_file(&writer, err);
	if (writer.made_up)
		print_warning(
		        "gprof will miss %zu function%s from outside the program; use -o FILE to "
		        "get a symbol file that names them",
		        writer.made_up, plural(writer.made_up));
	return true;
}
