/* Loads the profile that a command line names, under its shared options. */
#pragma once
#include "cmd/command.h"
#include "model/profile.h"
#include "report/view.h"

/* For a command's own options. Loading applies it. */
#define WHERE_OPTION                                                                               \
	{                                                                                          \
		"where", 0, OPTION_TEXT, "EXPR",                                                   \
		        .help = "Keep only calls whose values match, as 'n > 10 and result < 0'"   \
	}

/* --sort, for a command without rows to order: it takes an event in place of the time. */
#define WEIGHT_OPTION(text)                                                                        \
	{                                                                                          \
		"sort", 0, OPTION_CHOICE, "KEY", .help = (text), .choices = CHOICES("time"),       \
		                                 .also_takes = option_names_counter                \
	}

/* Zero asks for the usual. */
struct load_request {
	const char *argument; /* The profile; NULL for the first operand, or else the newest. */
	const struct replay_listener *listener;
	bool needs_events;          /* Refuse a profile that holds only totals. */
	bool allow_empty;           /* Accept a profile without calls. */
	bool thread_nodes;          /* As in profile_options. */
	bool lists_calls;           /* The same. */
	bool shows_call_sites;      /* The same. */
	bool with_unchosen_callers; /* The same. */
	/* It shows durations of single calls: of the functions of -f, or of all. */
	enum {
		DURATIONS_NONE,
		DURATIONS_OF_NAMED,
		DURATIONS_OF_ALL
	} durations;
	bool streaming; /* The listener prints, so page from the start and draw no progress. */
	bool quiet;     /* Leave the warnings and the pager to the caller. */
};

/* Shows progress, starts the pager of a `paged` command, and prints the profile's warnings on
 * standard error. The caller owns the result. */
bool command_load_with(const struct invocation *inv, const struct load_request *request,
                       struct profile **out, struct error *err);

static inline bool command_load(const struct invocation *inv, struct profile **out,
                                struct error *err)
{
	return command_load_with(inv, &(struct load_request){0}, out, err);
}

/* Does nothing unless the command is `paged` and writes to standard output. */
void command_start_pager(const struct invocation *inv);

/* NULL unless --sort names an event of --counters. */
const char *command_sort_event(const struct invocation *inv);
/* A view of the profile under the shared options, without labels yet. */
struct view command_view(const struct invocation *inv, const struct profile *profile,
                         size_t default_limit);
/* Fails if -f was given and matches none of the profile's functions. */
bool command_require_functions(const struct invocation *inv, const struct profile *profile,
                               struct error *err);

/* The shared options, for a command that opens the profile itself. */
struct profile_options command_profile_options(const struct invocation *inv);
void command_profile_options_cleanup(struct profile_options *options);
