/* A profile's `names` file, which holds the symbolizer's tables. Private to this folder. */
#pragma once
#include "symbols/tables.h"

/* Into empty tables. A missing file is fine; a damaged one gives a warning and is not used. */
void names_file_load(struct symbolizer *symbolizer);
/* Keeps what another process has saved in the meantime. */
bool names_file_save(struct symbolizer *symbolizer, struct error *err);
