/* Reads an image's catalog into the symbol table, and applies the filters to what it names. */
#pragma once
#include "model/symbol_table.h"
#include "trace/trace.h"

/* Refreshes one of the trace's images, and returns its catalog. The first calls must take the
 * images in order, so that a forked child finds its parent's catalog. */
struct catalog *catalog_refresh(struct symbol_table *table, const struct trace *trace,
                                uint32_t image);
