/* Tells a signal that was sent to our whole process group, and so has reached the program already,
 * from one sent to us alone. Nothing in the signal says which, so an idle process in the group
 * watches for it. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid;  /* 0 when there is none. */
	int socket; /* It ends when this is closed, as when we are killed. */
};

/* Call before starting threads, with the signals of interest blocked. May leave no witness. */
void witness_start(struct witness *witness);
/* Whether it got that signal too, since it was last asked. Waits a moment before saying no. */
bool witness_saw(struct witness *witness, int signal);
void witness_stop(struct witness *witness);
