#include "model/diagnose.h"

#include <string.h>

#include "model/account.h"
#include "model/sampling_check.h"
#include "model/summary.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	MAX_LISTED = 12
};

struct diagnosis {
	const struct session *session;
	struct profile *profile;
	size_t damage_count, lane_warning_count;
};

static void list_damage(struct diagnosis *diagnosis, const struct damage *damage, bool harmless)
{
	diagnosis->profile->complete &= harmless || !damage->messages.count;
	for (size_t i = 0; i < damage->messages.count; i++)
		if (diagnosis->damage_count++ < MAX_LISTED)
			profile_warn(diagnosis->profile, harmless ? "damage-harmless" : "damaged",
			             "%s%s", damage->messages.items[i],
			             harmless ? "; no call is missing because of it" : "");
}

static void list_lane_warning(struct diagnosis *diagnosis, struct lane_warning_seen seen)
{
	static const struct {
		const char *code, *text;
	} warnings[] = {
	        [WARN_UNMATCHED_EXIT] =
	                {"stack-switch",
	                 "a function returned that was not open, as after a stack switch that "
	                 "instprof cannot see, so callers and times near it may be wrong; "
	                 "mark such switches as instprof.h describes"},
	        [WARN_ZONE_LEFT_OPEN] = {"unbalanced-zone",
	                                 "a zone was still open when its function "
	                                 "returned, and was closed there"},
	        [WARN_ZONE_NOT_OPEN] = {"unbalanced-zone",
	                                "the end of a zone that was not open was ignored"},
	        [WARN_JUMP_UNREADABLE] = {"jump-unseen",
	                                  "instprof cannot read this C library's jmp_buf, so "
	                                  "callers and times after a longjmp may be wrong"},
	        [WARN_INLINED_LEFT_OPEN] =
	                {"inlined-left-open",
	                 "an exception left this inlined function unseen, so it was "
	                 "given the time and the calls that followed the catch; build "
	                 "with --instprof-probes=optimized, or with gcc"},
	        [WARN_VALUES_UNSEEN] =
	                {"values-unknown",
	                 "some calls have no values, since they were inlined or their probes come "
	                 "too late; "
	                 "build with --instprof-probes=optimized, or without probes for --patch"},
	        [WARN_ARGUMENTS_GONE] =
	                {"values-unknown",
	                 "its arguments are unknown, since its start has no room for a probe; "
	                 "build it with instprof-cc --instprof-probes=optimized"},
	};
	if (seen.kind >= COUNT_OF(warnings) || !warnings[seen.kind].code ||
	    diagnosis->lane_warning_count == MAX_LISTED)
		return;
	const char *name = diagnosis->session->symbols->routines.items[seen.routine].function.name;
	bool named = seen.routine != UNKNOWN_ROUTINE;
	size_t before = diagnosis->profile->warning_count;
	profile_warn(diagnosis->profile, warnings[seen.kind].code, "%s%s%s", named ? name : "",
	             named ? ": " : "", warnings[seen.kind].text);
	diagnosis->lane_warning_count += diagnosis->profile->warning_count - before;
}

static void check_process(struct diagnosis *diagnosis, const struct process_replay *process)
{
	const struct trace_image *image = process->context.image;
	struct profile *profile = diagnosis->profile;
	bool whole = !image->damage.messages.count;
	for (size_t i = 0; i < process->lanes.count; i++)
		whole &= !process->lanes.items[i]->state.damaged &&
		         !lane_source(process->lanes.items[i])->dropped_chunks;
	profile->complete &= whole;
	profile->lost_calls += profile->processes[process->context.process].lost_calls;

	list_damage(diagnosis, &image->damage, false);
	/* A process that is killed while it writes leaves a torn record, and the chunk in its ring.
	 */
	if (!whole || image->end == IMAGE_EXITED)
		list_damage(diagnosis, &image->chunk_damage, whole);
	for (size_t i = 0; i < process->lanes.count; i++) {
		const struct lane_replay *lane = process->lanes.items[i];
		list_damage(diagnosis, &lane_source(lane)->damage, whole);
		for (size_t j = 0; j < lane->warnings.count; j++)
			list_lane_warning(diagnosis, lane->warnings.items[j]);
	}
}

static void check_launch(struct profile *profile, const struct trace_launch *launch)
{
	profile->lost_calls += launch->lost_calls;
	profile->complete &= !launch->fault && !launch->stops;
	if (launch->fault)
		profile_warn(profile, "write-failed", "part of the run could not be recorded: %s",
		             strerror(launch->fault));
	bool is_at_limit = launch->stops & LAUNCH_AT_MAX_SIZE;
	bool is_summary = launch->record.settings.flags & SETTING_SUMMARY;
	if (is_at_limit && is_summary)
		profile_warn(profile, "max-size",
		             "calls were lost while %s of files waited for the summary; raise "
		             "--max-size, or record with --lean",
		             format_bytes(launch->record.settings.max_bytes).text);
	else if (is_at_limit)
		profile_warn(
		        profile, "max-size",
		        "recording stopped at the size limit of %s, and the program ran on; raise "
		        "--max-size, or record with --summary",
		        format_bytes(launch->record.settings.max_bytes).text);
	if (launch->stops & LAUNCH_DISK_LOW)
		profile_warn(
		        profile, "disk-low", "%s",
		        is_summary
		                ? "calls were lost while the disk was nearly full; free some space"
		                : "recording stopped before the disk filled, and the program ran "
		                  "on; "
		                  "free some space, or record with --summary");
	if (launch->was_paused)
		profile_warn(profile, "paused",
		             "recording was paused for part of the run, and calls made "
		             "meanwhile are left out");
}

static void check_losses(const struct session *session, struct profile *profile)
{
	struct diagnosis diagnosis = {.session = session, .profile = profile};
	profile->complete = true;
	list_damage(&diagnosis, &session->trace.damage, false);
	list_damage(&diagnosis, &session->summary_damage, false);
	for (size_t i = 0; i < session->trace.launches.count; i++)
		check_launch(profile, &session->trace.launches.items[i]);
	for (size_t i = 0; i < session->processes.count; i++)
		if (session->processes.items[i]->context.process != ID_NONE)
			check_process(&diagnosis, session->processes.items[i]);
	if (!profile->complete && profile->summarized && !session->summary_checksum &&
	    !session_is_windowed(session))
		profile_warn(profile, "damaged", "%s/" SUMMARY_FILE ": the file is missing",
		             profile->path);
	if (diagnosis.damage_count > MAX_LISTED)
		profile_warn(profile, "damaged", "%zu more damaged places are not listed",
		             diagnosis.damage_count - MAX_LISTED);

	const struct publisher *publisher = &session->publisher;
	if (publisher->function_of_routine.count > UNKNOWN_ROUTINE &&
	    publisher->function_of_routine.items[UNKNOWN_ROUTINE] != ID_NONE) {
		profile->complete = false;
		profile_warn(
		        profile, "unknown-functions",
		        "the names of some functions were lost; they appear together as (unknown)");
	}
	profile->complete &= !profile->lost_calls;
	if (profile->lost_calls)
		profile_warn(profile, "lost-calls",
		             "the profile is incomplete: at least %s call%s lost",
		             format_count(profile->lost_calls).text,
		             profile->lost_calls == 1 ? " was" : "s were");
	else if (!profile->complete)
		profile_warn(profile, "lost-calls",
		             "the profile is incomplete: calls may be missing");
}

static bool ran_in_library(const struct profile *profile, struct glob pattern)
{
	for (size_t i = 0; i < profile->function_count; i++)
		if (profile->functions[i].module < profile->module_count &&
		    glob_names_library(pattern,
		                       profile->modules[profile->functions[i].module].path))
			return true;
	return false;
}

static void check_libraries(const char *rules, struct profile *profile)
{
	struct rule_reader reader = rules_read(rules, strlen(rules));
	for (struct rule rule; rules_next(&reader, &rule);)
		if (!rule.problem && rule.kind == RULE_PATCH_MODULE &&
		    !ran_in_library(profile, rule.pattern))
			profile_warn(profile, "unmatched-pattern",
			             "--patch-module %.*s matches no library in which a call was "
			             "recorded",
			             (int)rule.pattern.length, rule.pattern.text);
}

static void check_patterns(const struct symbol_table *symbols, struct profile *profile)
{
	enum rule_kind kind;
	const char *pattern;
	for (size_t cursor = 0; (pattern = filter_next_unmatched(symbols->hide, &cursor, &kind));)
		profile_warn(profile, "unmatched-pattern", "--hide %s matches no function",
		             pattern);
	for (size_t i = 0; i < symbols->rule_sets.count; i++)
		check_libraries(symbols->rule_sets.items[i]->text, profile);
	for (size_t i = 0; i < symbols->rule_sets.count; i++)
		for (size_t cursor = 0, listed = 0;
		     (pattern = filter_next_unmatched(symbols->rule_sets.items[i]->filter, &cursor,
		                                      &kind)) &&
		     listed++ < 8 * MAX_LISTED;)
			if (kind != RULE_PATCH_MODULE)
				profile_warn(
				        profile, "unmatched-pattern",
				        "the filter `%s %s` matches no function that was called",
				        rule_keyword(kind), pattern);
}

/* Options that a way of recording cannot serve in full. */
static void check_options(const struct session *session, struct profile *profile)
{
	const struct profile_options *options = &session->options;
	if (profile->folded)
		profile_warn(profile, "folded",
		             "call paths past the limit of %s are folded%s; function and edge "
		             "totals are exact",
		             format_count(session->replay.max_paths).text,
		             session->from_summary && options->hide.count
		                     ? ", and --hide does not reach into them"
		                     : "");
	if (session_is_windowed(session) && profile->counts_matter &&
	    !(options->choices && options->lists_calls))
		profile_warn(profile, "window-without-counts",
		             "calls that --lean only counted have no time of day, so %s them out%s",
		             options->choices ? "--where leaves" : "--from and --to leave",
		             profile_has_samples(profile) ? "; their time is shown" : "");
	if (options->shows_call_sites && profile->call_site_count &&
	    profile_has_untimed_calls(profile))
		profile_warn(profile, "call-sites-partial",
		             "the figures at call sites leave out the calls that were only "
		             "counted; --timed NAME keeps them all");
	if (session_is_windowed(session) && profile->summarized)
		profile_warn(profile, "kept-events", "%s only the events that --keep kept",
		             options->choices ? "--where sees" : "--from and --to see");
	for (size_t i = 0, listed = 0; i < profile->function_count && listed < MAX_LISTED; i++) {
		const struct profile_function *function = &profile->functions[i];
		const struct recipe *recipe = function->recipe;
		if (!recipe || recipe->flags & RECIPE_IS_UNLISTED ||
		    (function->timed && !(recipe->flags & RECIPE_IS_UNDESCRIBED)))
			continue;
		profile_warn(profile, "values-unknown", "%s has no values, since %s",
		             function->name,
		             function->timed ? "it has no debug information; build it with -g"
		             : function->kind == FUNCTION_LIBRARY
		                     ? "its calls have no room for a probe at their return"
		                     : "it has no room for the probes that time it; build it with "
		                       "instprof-cc --instprof-probes=optimized");
		listed++;
	}
	if (session->from_summary && (options->raw || options->thread || options->process))
		profile_warn(
		        profile, "summary-percentiles",
		        "a summary's percentiles are of corrected times over all threads, whatever "
		        "--raw, --thread and --process say");
}

static void explain_emptiness(const struct session *session, struct profile *profile)
{
	if (session->options.choices) {
		profile->empty_cause = "none meets the conditions of --where";
		profile->empty_hint = "`instprof replay` shows the values";
		return;
	}
	const char **cause = &profile->empty_cause, **hint = &profile->empty_hint;
	bool paused = false;
	for (size_t i = 0; i < session->trace.launches.count; i++)
		paused |= session->trace.launches.items[i].was_paused;
	if (!profile->complete) {
		*cause = "its calls were lost";
		*hint = "`instprof info` says what is wrong with it";
	} else if (session_is_windowed(session)) {
		*cause = "none lies between --from and --to";
		*hint = "they count from the start of the run, whose length `instprof info` gives";
	} else if (paused) {
		*cause = "recording was paused";
		*hint = "call instprof_resume(), or run `instprof resume` while the program runs";
	} else if (session->symbols->routines.count > UNKNOWN_ROUTINE + 1) {
		*cause = "filters leave out every function that was called";
		*hint = "loosen --hide, or the --exclude and --only that it was recorded with";
	} else if (profile->running || trace_alive(profile->path)) {
		*cause = "the program has not made a probed call yet";
		*hint = "try again in a moment";
	} else {
		*cause = "no probed function ran";
		*hint = "compile and link with instprof-cc; `instprof check PROGRAM` tells whether "
		        "a "
		        "binary has probes";
	}
}

void diagnose(const struct session *session, struct profile *profile)
{
	check_losses(session, profile);
	if (profile->running)
		profile_warn(profile, "running",
		             "the program is still running: these are its figures so far");
	account_check(session, profile);
	sampling_check(session, profile);
	check_patterns(session->symbols, profile);
	check_options(session, profile);
	struct symbol_warning warning;
	for (size_t i = 0; symbolizer_warning(session->symbols->symbolizer, i, &warning); i++)
		profile_warn(profile, warning.code, "%s", warning.message);
	if (!profile->totals.calls)
		explain_emptiness(session, profile);
}
