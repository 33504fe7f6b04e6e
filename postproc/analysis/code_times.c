#include "analysis/code_times.h"

#include <string.h>

#include "model/symbol_table.h"
#include "text/names.h"
#include "util/cleanup.h"

#define LONGEST_INLINED_NAME 60

void code_cost_add(struct code_cost *sum, const struct code_cost *part)
{
	sum->ns += part->ns;
	sum->samples += part->samples;
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		sum->events[i] += part->events[i];
}

static struct code_cost cost_of(const struct profile_instruction *instruction)
{
	struct code_cost cost = {.ns = instruction->self_ns, .samples = instruction->samples};
	memcpy(cost.events, instruction->events, sizeof(cost.events));
	return cost;
}

static const struct symbol_module *source_of(const struct profile *profile, uint32_t module)
{
	return module < profile->module_count ? profile->modules[module].source : NULL;
}

static code_frames frames_at(const struct profile *profile, uint32_t module, uint64_t address)
{
	const struct symbol_module *source = source_of(profile, module);
	return source ? symbolizer_frames(profile->symbols->symbolizer, source, address)
	              : (code_frames){0};
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_time *a = left, *b = right;
	return strcmp(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line) ?:
	       a->is_inlined - b->is_inlined ?: strcmp(a->callee ?: "", b->callee ?: "");
}

static void merge_lines(struct line_times *times, size_t first)
{
	struct line_time *lines = times->list.items;
	if (first == times->list.count)
		return;
	qsort(lines + first, times->list.count - first, sizeof(*lines), compare_lines);
	size_t last = first;
	for (size_t i = first + 1; i < times->list.count; i++) {
		if (compare_lines(&lines[last], &lines[i]))
			lines[++last] = lines[i];
		else
			code_cost_add(&lines[last].cost, &lines[i].cost);
	}
	times->list.count = last + 1;
}

/* A recursion that was inlined into itself passes one call several times. */
static bool is_repeated(const struct line_times *times, size_t first, const struct line_time *line)
{
	for (size_t i = first; i < times->list.count; i++)
		if (!compare_lines(&times->list.items[i], line))
			return true;
	return false;
}

/* A template's instances then share a row. */
static const char *shorten(char **name)
{
	CLEANUP(free_cleanup) char *whole = *name;
	return *name = short_name(whole ?: "(unnamed)", LONGEST_INLINED_NAME);
}

/* False if the instruction's own line is unknown. */
static bool add_frames(struct line_times *times, const struct profile *profile,
                       const struct profile_instruction *instruction)
{
	code_frames frames = frames_at(profile, instruction->module, instruction->address);
	*ARRAY_PUSH(times->texts) = frames;
	size_t first = times->list.count;
	for (size_t i = 0; i < frames.count; i++) {
		struct line_time line = {.file = frames.items[i].file,
		                         .line = frames.items[i].line,
		                         .function = instruction->function,
		                         .is_inlined = i > 0,
		                         .cost = cost_of(instruction)};
		if (i)
			line.callee = shorten(&frames.items[i - 1].name);
		else if (instruction->unprobed != PROFILE_NONE)
			line.callee = profile->unprobed[instruction->unprobed].name;
		if (line.file && line.line && !is_repeated(times, first, &line))
			*ARRAY_PUSH(times->list) = line;
	}
	return frames.count && frames.items->file && frames.items->line;
}

struct code_cost line_times_add(struct line_times *times, const struct profile *profile,
                                uint32_t function)
{
	const struct profile_function *of = &profile->functions[function];
	size_t first = times->list.count;
	struct code_cost unknown = {0};
	for (uint32_t i = 0; i < of->instruction_count; i++) {
		const struct profile_instruction *instruction =
		        &profile->instructions[of->first_instruction + i];
		struct code_cost cost = cost_of(instruction);
		if (!add_frames(times, profile, instruction))
			code_cost_add(&unknown, &cost);
	}
	merge_lines(times, first);
	return unknown;
}

void line_times_cleanup(struct line_times *times)
{
	for (size_t i = 0; i < times->texts.count; i++)
		code_frames_free(&times->texts.items[i]);
	free(times->texts.items);
	free(times->list.items);
}

/* A listing, and where the rows of its instructions start. */
struct part {
	uint32_t module;
	code_listing listing;
	size_t first_row;
};

typedef ARRAY(struct part) part_list;

static struct instruction_time *find_row(const part_list *parts, instruction_times *times,
                                         uint32_t module, uint64_t address)
{
	for (size_t i = 0; i < parts->count; i++) {
		const struct part *part = &parts->items[i];
		for (size_t j = 0; part->module == module && j < part->listing.count; j++)
			if (address - part->listing.items[j].address < part->listing.items[j].size)
				return &times->items[part->first_row + j];
	}
	return NULL;
}

static void add_part(const struct profile *profile, part_list *parts, instruction_times *times,
                     uint32_t module, uint64_t address)
{
	const struct symbol_module *source = source_of(profile, module);
	if (!source || find_row(parts, times, module, address))
		return;
	code_listing listing = symbolizer_listing(profile->symbols->symbolizer, source, address);
	*ARRAY_PUSH(*parts) = (struct part){module, listing, times->count};
	for (size_t i = 0; i < listing.count; i++) {
		struct instruction_time row = {.address = listing.items[i].address,
		                               .text = TAKE(listing.items[i].text)};
		CLEANUP(code_frames_free)
		code_frames frames = frames_at(profile, module, row.address);
		if (frames.count && (row.line = frames.items->line))
			row.file = TAKE(frames.items->file);
		*ARRAY_PUSH(*times) = row;
	}
}

instruction_times instruction_times_of(const struct profile *profile, uint32_t function)
{
	const struct profile_function *of = &profile->functions[function];
	instruction_times times = {0};
	part_list parts = {0};
	if (of->kind == FUNCTION_CODE)
		add_part(profile, &parts, &times, of->module, of->address);
	for (uint32_t i = 0; i < of->instruction_count; i++) {
		const struct profile_instruction *hit =
		        &profile->instructions[of->first_instruction + i];
		add_part(profile, &parts, &times, hit->module, hit->address);
		struct instruction_time *row = find_row(&parts, &times, hit->module, hit->address);
		struct code_cost cost = cost_of(hit);
		if (row && hit->unprobed != PROFILE_NONE)
			row->unprobed_ns += hit->self_ns;
		else if (row)
			code_cost_add(&row->own, &cost);
	}
	for (size_t i = 0; i < parts.count; i++)
		code_listing_free(&parts.items[i].listing);
	free(parts.items);
	return times;
}

void instruction_times_free(instruction_times *times)
{
	for (size_t i = 0; i < times->count; i++) {
		free(times->items[i].text);
		free(times->items[i].file);
	}
	free(times->items);
}
