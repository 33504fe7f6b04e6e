/* Survives the truncation of a mapped file, which turns a load or a store into SIGBUS. */
#pragma once
#include <stdbool.h>

/* Returns false if the work was cut off by such a fault, so it must hold no lock while it touches
 * a mapping. Any thread may call. Installs a handler: call it only after starting the program. */
bool run_guarded(void (*work)(void *context), void *context);
