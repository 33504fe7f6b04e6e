/* Deletes the chunk files that a saved summary has made needless. */
#pragma once
#include "format/launch.h"
#include "model/reader.h"

/* All that `reader` has replayed must be in the saved summary. Touches only this launch's files,
 * and spares the newest --keep bytes: in whole files, or when `last` is set, to the chunk. */
void drop_summarized_events(const char *profile, const struct launch *launch,
                            const struct profile_reader *reader, bool last);
