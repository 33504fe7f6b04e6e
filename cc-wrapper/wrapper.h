/* instprof-cc and instprof-c++: run the real compiler, adding probes and the runtime. */
#pragma once
#include <stdbool.h>

/* Takes the words after the program's name. Returns the exit status, unless it becomes the
 * compiler. */
int wrapper_run(char *const *words, bool cxx);
