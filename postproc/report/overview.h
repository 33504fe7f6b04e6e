/* What was recorded: the lines above every view, how processes ended, and `instprof info`. */
#pragma once
#include "report/view.h"

/* A blank line, the profile's path, command and date, and whether it is stale or not whole. */
void print_origin(const struct view *view);
/* The same facts with its totals and slowdown, then a blank line. */
void print_header(const struct view *view);
/* For each process that was killed, vanished or is still running: its threads' open frames. With
 * `unseen`, also for those that may just have called _exit. */
void print_endings(const struct view *view, bool unseen);
/* A footnote that counts the latter. */
void print_unseen_endings(const struct view *view);

/* "1,200 samples by perf". Free it. */
char *sampling_text(const struct profile *profile);

/* Cut to fit a line. Free it. */
char *process_command_text(const struct profile_process *process);
/* "1234", or "1234 (rank 3)". Free it. */
char *process_title(const struct profile_process *process);

void print_info(const struct view *view);
void json_info(const struct view *view);
