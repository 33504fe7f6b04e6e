#include "report/excess.h"

#include <string.h>
#include <sys/param.h>

#include "report/counters.h"
#include "report/profile_json.h"
#include "text/safe.h"
#include "util/cleanup.h"

enum {
	OWNERS_SHOWN = 5,
	OWNERS_IN_JSON = 20,
	/* Text leaves out what is under one part in this many of the excess. */
	WORTH_SHOWING = 50,
	WIDTH_IN_FILES = 110,
	FIGURE_WIDTH = 10,
	/* A share that rests on fewer samples may well be off by a third. */
	FEW_SAMPLES = 30,
	LEAST_UNPROBED_SAMPLES = 3,
};

static const struct {
	const char *title, *phrase, *key;
} uses[USES] = {
        [USE_WORK] = {"work", "at work", "work_ns"},
        [USE_BLOCKED] = {"waiting", "waiting off the CPU", "waiting_ns"},
        [USE_PREEMPTED] = {"preempted", "preempted and off the CPU", "preempted_ns"},
};

static bool worth_showing(const struct excess *excess, int64_t amount)
{
	return amount && amount >= use_amounts_sum(&excess->total) / WORTH_SHOWING;
}

/* Innermost first, with recursion folded. The first function is there whatever the width. */
static char *route_text(const struct view *view, const struct excess *excess, uint32_t route,
                        size_t width)
{
	static const char left_out[] = " < ...";
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t used = 0; route;) {
		uint32_t function = route_end(&excess->routes, route).function;
		while (route && route_end(&excess->routes, route).function == function)
			route = route_end(&excess->routes, route).outer;
		const char *name = function == ROUTE_GAP ? "..." : view->labels.of[function];
		const char *arrow = used ? " < " : "";
		used += text_width(arrow) + text_width(name);
		if (*arrow && used + (route ? text_width(left_out) : 0) > width) {
			fputs(left_out, out);
			break;
		}
		fprintf(out, "%s%s", arrow, name);
	}
	return text_builder_finish(&builder);
}

/* Whether it says more than the first owner does. */
static bool main_route_matters(const struct excess *excess)
{
	const struct excess_owner *first = excess->owners.items;
	return excess->main_route &&
	       !(first->route == excess->main_route &&
	         use_amounts_sum(&first->excess) > excess->main_route_amount / 4 * 3);
}

/* What the shares are of. */
static const char *whole_name(const struct view *view, const struct excess *excess)
{
	if (excess->over_typical)
		return "the excess";
	return view_sort_counter(view) ? "its count" : "its time";
}

static bool is_mostly_unprobed(const struct excess_owner *owner)
{
	return owner->unprobed_samples >= LEAST_UNPROBED_SAMPLES &&
	       owner->unprobed_samples > owner->samples / 2;
}

static const char *unprobed_remark(const struct excess_owner *owner)
{
	return is_mostly_unprobed(owner) ? ", mostly in libraries or the kernel" : "";
}

bool excess_has_unprobed_owner(const struct excess *excess)
{
	for (size_t i = 0; i < MIN(excess->owners.count, OWNERS_SHOWN); i++) {
		const struct excess_owner *owner = &excess->owners.items[i];
		if (is_mostly_unprobed(owner) &&
		    worth_showing(excess, use_amounts_sum(&owner->excess)))
			return true;
	}
	return false;
}

void put_excess_answer(FILE *out, const struct view *view, const struct excess *excess)
{
	if (!excess->owners.count)
		return;
	const struct excess_owner *owner = excess->owners.items;
	enum use chief = USE_WORK;
	for (enum use use = 0; use < USES; use++)
		chief = owner->excess.of[use] > owner->excess.of[chief] ? use : chief;
	int64_t total = use_amounts_sum(&excess->total);
	int64_t owned = use_amounts_sum(&owner->excess);
	fprintf(out, " Of %s, %s is in %s%s", whole_name(view, excess),
	        format_share(owned, total).text,
	        owner->route ? view->labels.of[owner->function] : "its own code",
	        unprobed_remark(owner));
	if (!view_sort_counter(view))
		fprintf(out, ", %s%s",
		        owner->excess.of[chief] < owned - owned / 10 ? "mainly " : "",
		        uses[chief].phrase);
	uint32_t under = main_route_matters(excess)
	                         ? route_end(&excess->routes, excess->main_route).function
	                         : PROFILE_NONE;
	if (under != PROFILE_NONE && under != owner->function)
		fprintf(out, ", and %s lies under %s",
		        format_share(excess->main_route_amount, total).text,
		        view->labels.of[under]);
	putc('.', out);
	int64_t off_cpu_ns = total - excess->total.of[USE_WORK];
	if (chief == USE_WORK && off_cpu_ns > total / 2)
		fputs(" Most of it was spent off the CPU.", out);
}

static size_t line_width(const struct view *view)
{
	return terminal_columns(view->out) ?: WIDTH_IN_FILES;
}

static void print_main_route(const struct view *view, const struct excess *excess)
{
	CLEANUP(free_cleanup)
	char *route = route_text(view, excess, excess->main_route, line_width(view));
	styled_paragraph(
	        view->out, STYLE_PLAIN, "    %s of %s lies under %s",
	        format_share(excess->main_route_amount, use_amounts_sum(&excess->total)).text,
	        whole_name(view, excess), route);
}

static bool rests_on_samples(const struct view *view, const struct excess_owner *owner)
{
	return !view_sort_counter(view) && owner->samples &&
	       view->profile->functions[owner->function].exclusive_sampled;
}

struct columns {
	const struct profile_counter *counter; /* NULL for time. */
	bool uses[USES], samples;
	size_t count;
};

static struct columns add_columns(struct table *table, const struct view *view,
                                  const struct excess *excess, size_t rows)
{
	struct columns columns = {.counter = view_sort_counter(view), .count = 1};
	const char *of_whole = columns.counter ? "     of count" : "      of time";
	table_column(table, excess->over_typical ? "    of excess" : of_whole, ALIGN_RIGHT);
	for (enum use use = 0; use < USES; use++) {
		columns.uses[use] = worth_showing(excess, excess->total.of[use]);
		columns.count += columns.uses[use];
		if (columns.uses[use])
			table_column(table,
			             columns.counter ? columns.counter->name : uses[use].title,
			             ALIGN_RIGHT);
	}
	for (size_t i = 0; i < rows; i++)
		columns.samples |= rests_on_samples(view, &excess->owners.items[i]);
	columns.count += columns.samples;
	if (columns.samples)
		table_column(table, "samples", ALIGN_RIGHT);
	table_column(table, "owned by", ALIGN_LEFT);
	return columns;
}

static void add_amounts(struct table *table, const struct columns *columns,
                        const struct excess *excess, const struct use_amounts *amounts)
{
	table_text(table,
	           format_share(use_amounts_sum(amounts), use_amounts_sum(&excess->total)).text);
	for (enum use use = 0; use < USES; use++) {
		if (columns->uses[use])
			table_text(
			        table,
			        amounts->of[use]
			                ? call_weight_text(columns->counter, amounts->of[use]).text
			                : "-");
	}
}

void print_excess(const struct view *view, const struct excess *excess)
{
	if (!excess->owners.count)
		return;
	size_t rows = 1;
	while (rows < MIN(excess->owners.count, OWNERS_SHOWN) &&
	       worth_showing(excess, use_amounts_sum(&excess->owners.items[rows].excess)))
		rows++;
	CLEANUP(table_cleanup) struct table *table = table_create();
	struct columns columns = add_columns(table, view, excess, rows);
	size_t room = line_width(view) - MIN(line_width(view), 4 + columns.count * FIGURE_WIDTH);
	struct use_amounts rest = excess->total;
	for (size_t i = 0; i < rows; i++) {
		const struct excess_owner *owner = &excess->owners.items[i];
		add_amounts(table, &columns, excess, &owner->excess);
		if (columns.samples && rests_on_samples(view, owner))
			table_styled(table, owner->samples < FEW_SAMPLES ? STYLE_WARN : STYLE_PLAIN,
			             "%s", format_count(owner->samples).text);
		else
			table_skip(table, columns.samples);
		const char *remark = unprobed_remark(owner);
		CLEANUP(free_cleanup)
		char *route =
		        route_text(view, excess, owner->route, room - MIN(room, strlen(remark)));
		table_styled(table, STYLE_PLAIN, "%s%s", owner->route ? route : "(its own code)",
		             remark);
		for (enum use use = 0; use < USES; use++)
			rest.of[use] -= owner->excess.of[use];
	}
	if (worth_showing(excess, use_amounts_sum(&rest))) {
		add_amounts(table, &columns, excess, &rest);
		table_skip(table, columns.samples);
		table_styled(table, STYLE_DIM, "... other functions");
	}
	table_print(table, view->out);
	if (main_route_matters(excess))
		print_main_route(view, excess);
}

/* KEY and KEY_ids, outermost first, with null for a gap. */
static void json_route(struct json *json, const char *key, const struct profile *profile,
                       const struct excess *excess, uint32_t route)
{
	ARRAY(uint32_t) steps = {0};
	for (; route; route = route_end(&excess->routes, route).outer)
		*ARRAY_PUSH(steps) = route_end(&excess->routes, route).function;
	json_begin_array(json, key);
	for (size_t i = steps.count; i--;) {
		uint32_t function = steps.items[i];
		json_string(json, NULL,
		            function == ROUTE_GAP ? NULL : profile->functions[function].name);
	}
	json_end_array(json);
	CLEANUP(free_cleanup) char *ids_key = xasprintf("%s_ids", key);
	json_begin_array(json, ids_key);
	for (size_t i = steps.count; i--;)
		json_optional_uint(json, NULL, steps.items[i] != ROUTE_GAP, steps.items[i]);
	json_end_array(json);
	free(steps.items);
}

/* The key gets the gauge's unit as its ending. */
static void json_amount(struct json *json, const char *stem, enum gauge gauge, int64_t amount)
{
	CLEANUP(free_cleanup)
	char *key = xasprintf("%s_%s", stem, gauge == GAUGE_TIME ? "ns" : "events");
	json_int(json, key, amount);
}

static void json_uses(struct json *json, enum gauge gauge, const struct use_amounts *amounts)
{
	json_amount(json, "excess", gauge, use_amounts_sum(amounts));
	for (enum use use = 0; gauge == GAUGE_TIME && use < USES; use++)
		json_int(json, uses[use].key, amounts->of[use]);
}

void json_excess(struct json *json, const char *key, const struct profile *profile,
                 const struct excess *excess, enum gauge gauge)
{
	json_begin_object(json, key);
	json_bool(json, "over_typical", excess->over_typical);
	json_uses(json, gauge, &excess->total);
	json_route(json, "main_path", profile, excess, excess->main_route);
	json_amount(json, "main_path", gauge, excess->main_route_amount);
	json_begin_array(json, "owners");
	for (size_t i = 0; i < MIN(excess->owners.count, OWNERS_IN_JSON); i++) {
		const struct excess_owner *owner = &excess->owners.items[i];
		json_begin_object(json, NULL);
		json_function(json, profile, owner->function);
		json_uses(json, gauge, &owner->excess);
		json_amount(json, "exclusive", gauge, owner->own);
		json_amount(json, "typical", gauge, owner->typical);
		if (gauge == GAUGE_TIME) {
			json_uint(json, "samples", owner->samples);
			json_uint(json, "unprobed_samples", owner->unprobed_samples);
		}
		json_route(json, "path", profile, excess, owner->route);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}
