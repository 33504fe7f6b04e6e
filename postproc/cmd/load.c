#include "cmd/load.h"

#include "analysis/short_durations.h"
#include "analysis/where.h"
#include "cmd/locate.h"
#include "text/safe.h"
#include "text/terminal.h"
#include "util/cleanup.h"

/* NULL when there are no words. */
static char *comma_separated(const struct word_list *words)
{
	if (!words->count)
		return NULL;
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t i = 0; i < words->count; i++)
		fprintf(out, "%s%s", i ? "," : "", words->items[i]);
	return text_builder_finish(&builder);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	progress_update(done, total);
}

void command_start_pager(const struct invocation *inv)
{
	if (inv->command->paged && inv->out == stdout)
		pager_start();
}

struct profile_options command_profile_options(const struct invocation *inv)
{
	return (struct profile_options){
	        .thread = comma_separated(&inv->threads),
	        .process = comma_separated(&inv->processes),
	        .from_ns = inv->from_ns,
	        .to_ns = inv->to_ns == UINT64_MAX ? 0 : inv->to_ns,
	        .hide = {inv->hidden.items, inv->hidden.count},
	        .raw = inv->raw,
	};
}

void command_profile_options_cleanup(struct profile_options *options)
{
	free((char *)options->thread);
	free((char *)options->process);
}

/* A result is known only as its call ends, so this takes a replay of its own, which gives `whole`.
 */
static bool choose_calls(const struct invocation *inv, const char *path,
                         const struct profile_options *options, struct where **where,
                         struct profile **whole, struct error *err)
{
	if (!(*where = where_parse(option_text(inv, "where", ""), err)))
		return false;
	struct replay_listener listener = where_listener(*where);
	progress_start("choosing");
	bool loaded = profile_load(path, options, &listener, whole, err);
	progress_finish();
	return loaded && profile_require_events(*whole, "--where", err) &&
	       where_finish(*where, *whole, err);
}

static bool read_profile(const struct invocation *inv, const struct load_request *request,
                         const char *path, struct profile **out, struct error *err)
{
	CLEANUP(command_profile_options_cleanup)
	struct profile_options options = command_profile_options(inv);
	options.thread_nodes = request->thread_nodes;
	options.lists_calls = request->lists_calls;
	options.shows_call_sites = request->shows_call_sites;
	options.with_unchosen_callers = request->with_unchosen_callers;
	options.progress = show_progress;
	CLEANUP(where_cleanup) struct where *where = NULL;
	CLEANUP(profile_cleanup) struct profile *whole = NULL;
	if (option_given(inv, "where") && !choose_calls(inv, path, &options, &where, &whole, err))
		return false;
	options.choices = where ? where_choices(where) : NULL;
	if (request->streaming)
		command_start_pager(inv);
	if (!request->streaming || !terminal_columns(inv->out))
		progress_start("reading");
	bool loaded = profile_load(path, &options, request->listener, out, err);
	progress_finish();
	/* What follows a tail call is no part of a chosen call, so only `whole` shows the lack. */
	if (loaded && (request->durations || whole)) {
		size_t named = request->durations == DURATIONS_OF_NAMED ? inv->functions.count : 0;
		warn_of_short_durations(*out, whole ?: *out,
		                        (struct profile_patterns){inv->functions.items, named});
	}
	return loaded;
}

bool command_load_with(const struct invocation *inv, const struct load_request *request,
                       struct profile **out, struct error *err)
{
	CLEANUP(free_cleanup) char *path = NULL;
	CLEANUP(profile_cleanup) struct profile *profile = NULL;
	if (!command_locate(inv, request->argument ? request->argument : inv->operands[0], &path,
	                    err) ||
	    !read_profile(inv, request, path, &profile, err))
		return false;

	bool usable = (!request->needs_events ||
	               profile_require_events(profile, inv->command->name, err)) &&
	              (request->allow_empty || (inv->json && option_given(inv, "where")) ||
	               profile_require_calls(profile, err));
	if (usable && !request->quiet)
		command_start_pager(inv);
	/* After a failure the warnings often hold its cause. */
	for (size_t i = 0; (!usable || !request->quiet) && i < profile->warning_count; i++)
		print_warning("%s", profile->warnings[i].message);
	if (usable)
		*out = TAKE(profile);
	return usable;
}

const char *command_sort_event(const struct invocation *inv)
{
	const char *key = option_text(inv, "sort", "");
	return counter_find(key) == COUNTER_EVENTS ? NULL : key;
}

struct view command_view(const struct invocation *inv, const struct profile *profile,
                         size_t default_limit)
{
	return (struct view){
	        .profile = profile,
	        .out = inv->out,
	        .patterns = inv->functions.items,
	        .pattern_count = inv->functions.count,
	        .sort = inv->command->sort_keys == measure_keys ? inv->sort : MEASURE_EXCLUSIVE,
	        .cpu_time = inv->cpu_time,
	        .limit = command_limit(inv, default_limit),
	};
}

bool command_require_functions(const struct invocation *inv, const struct profile *profile,
                               struct error *err)
{
	if (functions_require_match(profile, inv->functions.items, inv->functions.count, err))
		return true;
	return option_text(inv, "where", NULL) &&
	       fail_hint(err, "--where may have left out all of its calls");
}
