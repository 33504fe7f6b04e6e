#include "report/slow_calls.h"

#include <sys/param.h>

#include "report/call_command.h"
#include "report/counters.h"
#include "report/excess.h"
#include "report/overview.h"
#include "report/paths.h"
#include "report/profile_json.h"
#include "report/values.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define PARTS_SHOWN 4
#define TAG_WIDTH 200
#define VALUES_WIDTH 400

static enum gauge ranking_gauge(const struct view *view)
{
	return view_sort_counter(view) ? GAUGE_EVENT : GAUGE_TIME;
}

static uint64_t typical_ns(const struct slow_calls *search, const struct slow_call *slow)
{
	return slow_calls_typical(search, slow->call.function, WHOLE_CALL).amounts[GAUGE_TIME];
}

static uint64_t typical_count(const struct slow_calls *search, const struct slow_call *slow,
                              size_t counter)
{
	return slow_calls_typical(search, slow->call.function, COUNTER_PART(counter))
	        .amounts[GAUGE_EVENT];
}

/* By how much more each part had than in a typical call. */
static struct ranking rank_parts(const struct slow_calls *search, const struct slow_call *slow,
                                 enum gauge gauge)
{
	struct ranking ranking = {0};
	for (uint32_t i = 0; i < slow->parts.count; i++) {
		const struct call_part *part = &slow->parts.items[i];
		uint64_t amount = part->amounts[gauge];
		uint64_t typical = slow_calls_typical(search, slow->call.function, part->function)
		                           .amounts[gauge];
		/* A lone call is its own median; its parts then rank by their amounts. */
		uint64_t excess = amount - MIN(amount, typical - howmany(typical, 32));
		*ARRAY_PUSH(ranking) = (struct ranked){i, excess, ""};
	}
	ranking_sort(&ranking);
	return ranking;
}

static void print_parts(const struct view *view, const struct slow_calls *search,
                        const struct slow_call *slow)
{
	if (slow->parts.count < 2)
		return;
	const struct profile_counter *counter = view_sort_counter(view);
	enum gauge gauge = ranking_gauge(view);
	CLEANUP(ranking_cleanup) struct ranking ranking = rank_parts(search, slow, gauge);
	CLEANUP(table_cleanup) struct table *table = table_create();
	TABLE_COLUMNS(table, ALIGN_RIGHT, "    this call", "typical", "calls", "typical");
	CLEANUP(free_cleanup) char *title = xasprintf("%s in", counter ? counter->name : "spent");
	table_column(table, title, ALIGN_LEFT);
	const char *own_part = function_has_counted_callee(view->profile, slow->call.function)
	                               ? "(its own code, and counted calls)"
	                               : "(its own code)";
	for (size_t i = 0; i < MIN(ranking.count, PARTS_SHOWN); i++) {
		const struct call_part *part = &slow->parts.items[ranking.items[i].id];
		struct call_part typical =
		        slow_calls_typical(search, slow->call.function, part->function);
		bool own = part->function == OWN_CODE;
		table_text(table, call_weight_text(counter, part->amounts[gauge]).text);
		table_text(table, own || typical.calls
		                          ? call_weight_text(counter, typical.amounts[gauge]).text
		                          : "-");
		table_text(table, own ? "" : format_count(part->calls).text);
		table_text(table, own ? "" : format_count(typical.calls).text);
		table_text(table, own ? own_part : view->labels.of[part->function]);
	}
	if (ranking.count > PARTS_SHOWN) {
		table_skip(table, 4);
		table_styled(table, STYLE_DIM, "... %zu more", ranking.count - PARTS_SHOWN);
	}
	table_print(table, view->out);
}

static void print_counts(const struct view *view, const struct slow_calls *search,
                         const struct slow_call *slow)
{
	for (size_t i = 0; i < view->profile->counter_count; i++) {
		const struct profile_counter *counter = &view->profile->counters[i];
		fprintf(view->out, "    %s %s; a typical call has %s\n",
		        call_counter_text(counter, slow->counts.of[i].inclusive).text,
		        counter->name,
		        call_counter_text(counter, typical_count(search, slow, i)).text);
	}
}

static void print_command(const struct view *view, struct profile_patterns hidden,
                          const struct slow_call *slow, enum call_view target)
{
	CLEANUP(free_cleanup)
	char *command =
	        call_command(view, hidden, slow, target, terminal_columns(view->out) ?: SIZE_MAX);
	fprintf(view->out, "%s%s%s\n", style_code(view->out, STYLE_DIM), command,
	        style_code(view->out, STYLE_PLAIN));
}

static void print_call(const struct view *view, struct slow_calls *search,
                       struct profile_patterns hidden, const struct slow_call *slow, size_t number)
{
	const struct replay_call *call = &slow->call;
	const struct profile_thread *thread = &view->profile->threads[call->thread];
	FILE *out = view->out;
	putc('\n', out);
	styled_printf(out, STYLE_BOLD, "%2zu. %s  %s", number,
	              format_duration(slow->amounts[GAUGE_TIME]).text,
	              view->labels.of[call->function]);
	CLEANUP(free_cleanup) char *values = call_caption(call->values, NULL, VALUES_WIDTH);
	fputs(values, out);
	if (slow->tag) {
		CLEANUP(free_cleanup) char *tag = text_fit(slow->tag, TAG_WIDTH);
		styled_printf(out, STYLE_NAME, "  \"%s\"", tag);
	}
	fputs(call->unfinished ? "  (still open)\n" : "\n", out);

	text_printf(out, "    at %.6fs on thread %d (%s); a typical call takes %s",
	            (double)call->start_ns / 1e9, thread->tid, thread->name,
	            format_duration(typical_ns(search, slow)).text);
	putc('\n', out);
	if (call->off_cpu_ns)
		styled_line(out, STYLE_WARN, "    %s off the CPU (%s of its elapsed time)",
		            format_duration(call->off_cpu_ns).text,
		            format_share(call->off_cpu_ns, call->duration_ns).text);
	print_counts(view, search, slow);
	CLEANUP(free_cleanup)
	char *path = path_text(view->profile, &view->labels, call->node, OUTERMOST_FIRST,
	                       view->limit == SIZE_MAX ? SIZE_MAX : path_width(out, 4));
	styled_paragraph(out, STYLE_PLAIN, "    %s", path);
	print_parts(view, search, slow);
	CLEANUP(excess_cleanup) struct excess excess = {0};
	if (slow_calls_explain(search, view->profile, slow, ranking_gauge(view), &excess))
		print_excess(view, &excess);
	print_command(view, hidden, slow, CALL_IN_TREE);
	if (excess_has_unprobed_owner(&excess)) {
		fputs("    The libraries' and the kernel's functions, by name:\n", out);
		print_command(view, hidden, slow, CALL_IN_REPORT);
	}
}

static void print_answer(const struct view *view, struct slow_calls *search,
                         const struct slow_call *slow)
{
	const char *name = view->labels.of[slow->call.function];
	const struct profile_counter *counter = view_sort_counter(view);
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	if (counter)
		fprintf(out, "The call of %s with the most %s had %s; a typical one has %s.", name,
		        counter->name, call_counter_text(counter, slow->rank).text,
		        call_counter_text(counter,
		                          typical_count(search, slow, measure_counter(view->sort)))
		                .text);
	else
		fprintf(out, "The slowest call of %s took %s%s; a typical one takes %s.", name,
		        format_duration(slow->rank).text, view->cpu_time ? " on a CPU" : "",
		        format_duration(typical_ns(search, slow)).text);
	CLEANUP(excess_cleanup) struct excess excess = {0};
	if (slow_calls_explain(search, view->profile, slow, ranking_gauge(view), &excess))
		put_excess_answer(out, view, &excess);
	CLEANUP(free_cleanup) char *answer = text_builder_finish(&builder);
	styled_paragraph(view->out, STYLE_BOLD, "%s", answer);
}

void print_slow_calls(struct view *view, struct slow_calls *search, struct profile_patterns hidden)
{
	size_t count;
	const struct slow_call *calls = slow_calls_sorted(search, &count);
	uint64_t seen = slow_calls_seen(search);
	if (count)
		print_answer(view, search, calls);
	print_origin(view);
	putc('\n', view->out);
	const struct profile_counter *counter = view_sort_counter(view);
	const char *order = counter ? counter->name : view->cpu_time ? "time on a CPU" : "";
	styled_line(view->out, STYLE_BOLD, "The %s %zu of %s call%s%s%s",
	            counter ? "top" : "slowest", count, format_count(seen).text, plural(seen),
	            *order ? ", by " : "", order);
	for (size_t i = 0; i < count; i++)
		print_call(view, search, hidden, &calls[i], i + 1);
	if (count) {
		fprintf(view->out, "\nThe %s call as a timeline, for ui.perfetto.dev:\n",
		        counter ? "top" : "slowest");
		print_command(view, hidden, calls, CALL_IN_TIMELINE);
		print_call_counts_legend(view->out, view->profile);
	}
}

static void json_callees(struct json *json, const struct view *view,
                         const struct slow_calls *search, const struct slow_call *slow)
{
	CLEANUP(ranking_cleanup)
	struct ranking ranking = rank_parts(search, slow, ranking_gauge(view));
	json_begin_array(json, "callees");
	for (size_t i = 0; i < ranking.count; i++) {
		const struct call_part *part = &slow->parts.items[ranking.items[i].id];
		if (part->function == OWN_CODE)
			continue;
		struct call_part typical =
		        slow_calls_typical(search, slow->call.function, part->function);
		json_begin_object(json, NULL);
		json_function(json, view->profile, part->function);
		json_uint(json, "calls", part->calls);
		json_uint(json, "inclusive_ns", part->amounts[GAUGE_TIME]);
		json_uint(json, "typical_calls", typical.calls);
		json_uint(json, "typical_ns", typical.amounts[GAUGE_TIME]);
		if (view_sort_counter(view)) {
			json_uint(json, "inclusive_events", part->amounts[GAUGE_EVENT]);
			json_uint(json, "typical_events", typical.amounts[GAUGE_EVENT]);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_counts(struct json *json, const struct profile *profile,
                        const struct slow_calls *search, const struct slow_call *slow)
{
	json_call_counts(json, profile, slow->counts);
	uint64_t typical[MAX_COUNTERS];
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		typical[i] = typical_count(search, slow, i);
	json_events(json, "typical_counters", profile, typical);
}

/* Returns whether the call is among those that are explained. */
static bool json_excess_in(struct json *json, const struct profile *profile,
                           struct slow_calls *search, const struct slow_call *slow,
                           enum gauge gauge)
{
	const char *key = gauge == GAUGE_TIME ? "excess" : "event_excess";
	CLEANUP(excess_cleanup) struct excess excess = {0};
	bool is_explained = slow_calls_explain(search, profile, slow, gauge, &excess);
	if (is_explained)
		json_excess(json, key, profile, &excess, gauge);
	else
		json_null(json, key);
	return is_explained;
}

static void json_explanation(struct json *json, const struct view *view, struct slow_calls *search,
                             struct profile_patterns hidden, const struct slow_call *slow)
{
	if (view_sort_counter(view))
		json_excess_in(json, view->profile, search, slow, GAUGE_EVENT);
	if (!json_excess_in(json, view->profile, search, slow, GAUGE_TIME)) {
		json_null(json, "commands");
		return;
	}
	CLEANUP(free_cleanup) char *tree = call_command(view, hidden, slow, CALL_IN_TREE, 0);
	CLEANUP(free_cleanup)
	char *timeline = call_command(view, hidden, slow, CALL_IN_TIMELINE, 0);
	json_begin_object(json, "commands");
	json_string(json, "tree", tree);
	json_string(json, "timeline", timeline);
	json_end_object(json);
}

void json_slow_calls(const struct view *view, struct slow_calls *search,
                     struct profile_patterns hidden)
{
	size_t count;
	const struct slow_call *calls = slow_calls_sorted(search, &count);
	struct json json = {.out = view->out};
	json_begin_document(&json);
	json_profile_status(&json, view->profile);
	json_uint(&json, "calls_compared", slow_calls_seen(search));
	json_begin_array(&json, "calls");
	for (size_t i = 0; i < count; i++) {
		const struct replay_call *call = &calls[i].call;
		json_begin_object(&json, NULL);
		json_function(&json, view->profile, call->function);
		json_uint(&json, "duration_ns", call->duration_ns);
		json_uint(&json, "exclusive_ns", call->exclusive_ns);
		json_uint(&json, "off_cpu_ns", call->off_cpu_ns);
		json_uint(&json, "typical_ns", typical_ns(search, &calls[i]));
		json_counts(&json, view->profile, search, &calls[i]);
		json_uint(&json, "start_ns", call->start_ns);
		json_uint(&json, "end_ns", call->end_ns);
		json_uint(&json, "thread", call->thread);
		json_int(&json, "tid", view->profile->threads[call->thread].tid);
		json_bool(&json, "unfinished", call->unfinished);
		json_string(&json, "tag", calls[i].tag);
		json_values(&json, call->values);
		json_path(&json, "path", view->profile, call->node);
		json_callees(&json, view, search, &calls[i]);
		json_explanation(&json, view, search, hidden, &calls[i]);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
