/* Deletes the chunk files that a saved summary has made needless. */
#pragma once
#include "model/reader.h"

/* All that `reader` has replayed must be in the saved summary. Touches only that launch's files,
 * and spares the newest keep_bytes: in whole files, or when `last` is set, to the chunk. Returns
 * how many bytes it freed. */
uint64_t drop_summarized_events(const char *profile, const char *launch_id, uint64_t keep_bytes,
                                const struct profile_reader *reader, bool last);
