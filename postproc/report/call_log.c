/* A call's opening line waits until something inside it is worth showing, or it ends. So a call
 * with nothing to show takes one line, short calls can be dropped, and only the stack is held. */
#include "report/call_log.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analysis/tag.h"
#include "report/counters.h"
#include "report/profile_json.h"
#include "report/values.h"
#include "system/clock.h"
#include "text/safe.h"
#include "util/cleanup.h"
#include "util/hash.h"

#define FIGURE_COLUMNS 40
/* Deeper calls show their depth as a number. */
#define DEEPEST_INDENT 60

struct frame {
	uint32_t function;
	uint64_t start_ns;
	bool inherited;
	char *tag;
	struct call_values *values; /* As they were at its entry. */
};

/* The function that had a label first. */
struct label_owner {
	uint32_t function;
	UT_hash_handle hh;
};

struct known_function {
	char *label;
	struct label_owner *owner;
};

struct call_log {
	struct call_log_request request;
	struct selection selection;
	ARRAY(struct frame) frames; /* The open frames, from the outermost one that is selected. */
	size_t opened;              /* How many of them have their opening line. */
	size_t rows;
	bool stopped;
	uint32_t thread; /* Whose heading was printed last. */
	size_t label_width;
	ARRAY(struct known_function) known; /* By function. */
	struct label_owner *owners;
	struct json json;
};

struct call_log *call_log_create(const struct call_log_request *request)
{
	struct call_log *log = xcalloc(1, sizeof(*log));
	log->request = *request;
	log->selection = (struct selection){.patterns = request->patterns,
	                                    .pattern_count = request->pattern_count};
	log->thread = PROFILE_NONE;
	log->label_width = label_width(request->out, FIGURE_COLUMNS);
	log->json.out = request->out;
	return log;
}

void call_log_cleanup(struct call_log **pointer)
{
	struct call_log *log = *pointer;
	HASH_CLEAR(hh, log->owners);
	for (size_t i = 0; i < log->known.capacity; i++) {
		free(log->known.items[i].label);
		free(log->known.items[i].owner);
	}
	for (size_t i = 0; i < log->frames.count; i++) {
		free(log->frames.items[i].tag);
		free(log->frames.items[i].values);
	}
	free(log->known.items);
	free(log->frames.items);
	selection_cleanup(&log->selection);
	free(log);
}

static char *first_label(const struct name_parts *parts, size_t count, size_t width)
{
	char **labels = short_names(parts, count, width);
	char *label = TAKE(labels[0]);
	short_names_free(labels, count);
	return label;
}

/* Later functions are not known yet, so the first to want a short label keeps it. */
static const char *label_of(struct call_log *log, const struct profile *profile, uint32_t function)
{
	ARRAY_RESERVE(log->known, function + 1);
	struct known_function *known = &log->known.items[function];
	if (known->label)
		return known->label;

	ARRAY(struct name_parts) rivals = {0};
	*ARRAY_PUSH(rivals) = function_name_parts(profile, function);
	struct label_owner *owner;
	for (int tries = 0; tries < 3; tries++) {
		free(known->label);
		known->label = first_label(rivals.items, rivals.count, log->label_width);
		HASH_FIND_STR(log->owners, known->label, owner);
		if (!owner)
			break;
		*ARRAY_PUSH(rivals) = function_name_parts(profile, owner->function);
	}
	free(rivals.items);
	if (owner) {
		CLEANUP(free_cleanup) char *taken = known->label;
		known->label = xasprintf("%s #%u", taken, function);
	}
	known->owner = xcalloc(1, sizeof(*known->owner));
	known->owner->function = function;
	HASH_ADD_KEYPTR(hh, log->owners, known->label, strlen(known->label), known->owner);
	return known->label;
}

static void print_thread(struct call_log *log, const struct profile *profile, uint32_t id)
{
	const struct profile_thread *thread = &profile->threads[id];
	FILE *out = log->request.out;
	if (log->thread == PROFILE_NONE)
		styled_line(out, STYLE_BOLD, "%14s  %8s  %s", "start (s)", "duration", "call");
	else
		putc('\n', out);
	styled_line(out, STYLE_NAME, "thread %d (%s) of process %d", thread->tid, thread->name,
	            profile->processes[thread->process].pid);
	log->thread = id;
}

/* Counts a row against the limit. Also stops when the reader has gone. */
static bool take_row(struct call_log *log)
{
	log->stopped = log->rows++ >= log->request.limit || ferror(log->request.out);
	return !log->stopped;
}

/* `frame` is NULL on a closing line, and `call` on an opening one. */
static void print_margin(FILE *out, const struct frame *frame, const struct replay_call *call,
                         size_t level)
{
	if (frame)
		fprintf(out, "%4" PRIu64 ".%09" PRIu64, frame->start_ns / NS_PER_SECOND,
		        frame->start_ns % NS_PER_SECOND);
	fprintf(out, "%*s  %*s", frame ? 10 : 24,
	        call ? format_duration(call->duration_ns).text : "",
	        2 * (int)MIN(level, DEEPEST_INDENT), "");
	if (level > DEEPEST_INDENT)
		fprintf(out, "[%zu] ", level + 1);
}

static void print_remarks(FILE *out, const struct profile *profile, const struct frame *frame,
                          const struct replay_call *call)
{
	if (frame->tag)
		styled_printf(out, STYLE_NAME, "  \"%s\"", frame->tag);
	if (call->off_cpu_ns > call->duration_ns / 10)
		styled_printf(out, STYLE_WARN, "  (%s off the CPU)",
		              format_duration(call->off_cpu_ns).text);
	if (call->counts) {
		CLEANUP(free_cleanup) char *counts = call_counts_text(profile, call->counts);
		fprintf(out, "  [%s]", counts);
	}
	if (call->suspended || call->unfinished)
		styled_put(out, STYLE_DIM, call->suspended ? "  (suspended)" : "  (still open)");
	putc('\n', out);
}

static void print_values(FILE *out, const struct call_values *values, enum value_parts parts)
{
	CLEANUP(free_cleanup) char *text = values ? values_text(values, parts) : NULL;
	if (text)
		text_put(out, text);
}

/* `call` is NULL on an opening line. */
static void print_name(struct call_log *log, const struct profile *profile,
                       const struct frame *frame, const struct replay_call *call)
{
	fputs(label_of(log, profile, frame->function), log->request.out);
	print_values(log->request.out, call ? call->values : frame->values,
	             call ? ALL_VALUES : ONLY_ARGUMENTS);
	fputs(call ? "" : " {", log->request.out);
	if (frame->inherited)
		styled_put(log->request.out, STYLE_DIM, "  (continued)");
}

static bool print_call(struct call_log *log, const struct profile *profile,
                       const struct replay_call *call, size_t level)
{
	FILE *out = log->request.out;
	const struct frame *frames = log->frames.items;
	if (log->thread != call->thread && log->rows < log->request.limit)
		print_thread(log, profile, call->thread);
	for (; log->opened < level; log->opened++) {
		if (!take_row(log))
			return false;
		print_margin(out, &frames[log->opened], NULL, log->opened);
		print_name(log, profile, &frames[log->opened], NULL);
		putc('\n', out);
	}
	if (!take_row(log))
		return false;
	if (log->opened > level) {
		print_margin(out, NULL, call, level);
		fputs("} ", out);
		styled_put(out, STYLE_DIM, label_of(log, profile, call->function));
		print_values(out, call->values, ONLY_RESULT);
	} else {
		print_margin(out, &frames[level], call, level);
		print_name(log, profile, &frames[level], call);
	}
	print_remarks(out, profile, &frames[level], call);
	return true;
}

static void begin_json(struct call_log *log)
{
	if (log->json.depth)
		return;
	json_begin_document(&log->json);
	json_begin_array(&log->json, "calls");
}

static bool json_call(struct call_log *log, const struct profile *profile,
                      const struct replay_call *call, size_t level)
{
	struct json *json = &log->json;
	if (!take_row(log))
		return false;
	begin_json(log);
	json_begin_object(json, NULL);
	json_function(json, profile, call->function);
	json_uint(json, "thread", call->thread);
	json_int(json, "tid", profile->threads[call->thread].tid);
	json_uint(json, "depth", level + 1);
	json_uint(json, "start_ns", call->start_ns);
	json_uint(json, "end_ns", call->end_ns);
	json_uint(json, "duration_ns", call->duration_ns);
	json_uint(json, "off_cpu_ns", call->off_cpu_ns);
	json_call_counts(json, profile, replay_call_counts(call));
	json_string(json, "tag", log->frames.items[level].tag);
	json_values(json, call->values);
	json_bool(json, "continued", call->inherited);
	json_bool(json, "suspended", call->suspended);
	json_bool(json, "unfinished", call->unfinished);
	json_end_object(json);
	return true;
}

static bool on_enter(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct call_log *log = context;
	if (log->frames.count || !log->selection.pattern_count ||
	    selection_has(&log->selection, profile, call->function))
		*ARRAY_PUSH(log->frames) =
		        (struct frame){call->function, call->start_ns, call->inherited, NULL,
		                       log->request.json ? NULL : call_values_copy(call->values)};
	return true;
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct call_log *log = context;
	if (!log->frames.count)
		return true;
	size_t level = log->frames.count - 1;
	bool shown = log->opened > level ||
	             (level < log->request.depth && call->duration_ns >= log->request.min_ns);
	bool going_on =
	        !shown || (log->request.json ? json_call : print_call)(log, profile, call, level);
	free(log->frames.items[level].tag);
	free(log->frames.items[level].values);
	log->frames.count = level;
	log->opened = MIN(log->opened, level);
	return going_on;
}

static bool on_note(void *context, const struct profile *profile, const struct replay_note *note)
{
	(void)profile;
	struct call_log *log = context;
	char *tag = log->frames.count ? note_tag(note) : NULL;
	if (tag) {
		struct frame *frame = &log->frames.items[log->frames.count - 1];
		free(frame->tag);
		frame->tag = tag;
	}
	return true;
}

struct replay_listener call_log_listener(struct call_log *log)
{
	return (struct replay_listener){
	        .context = log, .enter = on_enter, .leave = on_leave, .note = on_note};
}

void call_log_finish(struct call_log *log, const struct profile *profile)
{
	FILE *out = log->request.out;
	if (log->request.json) {
		begin_json(log);
		json_end_array(&log->json);
		json_bool(&log->json, "cut", log->stopped);
		json_profile_status(&log->json, profile);
		json_end_object(&log->json);
		return;
	}
	if (log->stopped)
		styled_line(out, STYLE_DIM, "... stopped at --limit %zu", log->request.limit);
	else if (!log->rows && log->request.min_ns)
		fprintf(out, "No call took %s or more.\n",
		        format_duration(log->request.min_ns).text);
	else if (!log->rows)
		fputs("No calls to show.\n", out);
	print_call_counts_legend(out, profile);
	if (profile->counts_matter)
		styled_paragraph(out, STYLE_DIM,
		                 "Calls that were only counted (--lean) are not shown one by one; "
		                 "`instprof tree` has their times.");
}
