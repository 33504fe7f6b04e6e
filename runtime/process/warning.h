/* The one line that the runtime may print. For the shelter. */
#pragma once

/* At start-up: notes which file descriptor 2 is, since the program may later reuse the number. */
void warning_prepare(void);

/* Notes a failure to record in the profile, and prints it if it is the launch's first. */
void warn_fault(const char *what, int cause);
void warn_stopped(void);
/* Not limited to one: a mistake in INSTPROF_OPTIONS. */
void warn_option(const char *word, const char *problem, unsigned line);
