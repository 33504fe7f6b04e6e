/* Works out the shell command that records a profile's run again, without its distortion. */
#pragma once
#include "model/profile.h"

struct cure {
	/* What to do, in words that lead up to the command: "run". NULL if nothing would help. */
	char *action;
	char *command; /* NULL when the run cannot be repeated from here. */
};

/* Reads the program's file, and looks for its build system. Use with CLEANUP(cure_cleanup). */
struct cure cure_find(const struct profile *profile);
void cure_cleanup(struct cure *cure);
