/* --where: conditions on the values of calls, and a replay that finds the calls that meet them. */
#pragma once
#include "model/listener.h"
#include "model/open_values.h"

struct where;

/* NULL after a usage error. */
struct where *where_parse(const char *expression, struct error *err);
void where_cleanup(struct where **where);

struct replay_listener where_listener(struct where *where);
/* After that replay. Fails for a name that no function has. */
bool where_finish(struct where *where, const struct profile *profile, struct error *err);
const struct call_choices *where_choices(const struct where *where);

/* Fails, with the names that exist, unless one of the functions that match the patterns has a value
 * of this name. No pattern stands for all. */
bool require_value(const struct profile *profile, const char *const *patterns, size_t pattern_count,
                   const char *name, struct error *err);
/* For a name that passed require_value(), and then had a value in no call. Returns false. */
bool fail_without_values(const struct profile *profile, const char *const *patterns,
                         size_t pattern_count, const char *name, struct error *err);
