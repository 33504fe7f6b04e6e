/* record --summary: replays the profile as it grows, saves the totals every few seconds, and then
 * deletes the events that they cover. A collector that dies leaves totals and the events since. */
#pragma once
#include "collect/namer.h"
#include "format/launch.h"
#include "util/error.h"

struct summarizer;

/* Borrows all three. Works on a thread of its own, which warns of its first failure if it may. */
struct summarizer *summarizer_start(const char *profile, const struct launch *launch,
                                    struct namer *namer, bool may_print);
/* Covers what is left, and frees the summarizer. After a failure the events are still there. */
bool summarizer_finish(struct summarizer *summarizer, struct error *err);
