/* The results as JSON. Each function writes members of the object that is open. */
#pragma once
#include "analysis/analysis.h"
#include "text/json.h"

/* contention_ns, idle_ns, locks, deadlocks, blocked. `limit` bounds each list; SIZE_MAX is all. */
void json_locks(struct json *json, const struct profile *profile,
                const struct lock_results *results, size_t limit);

/* The totals, then `functions` and `paths` in the order of the ranking. */
void json_heap(struct json *json, const struct profile *profile, const struct heap_results *results,
               const struct heap_ranking *ranking);

/* name, signature, file, module, samples, points, fit, fit_details. With cpu_time, the time that
 * is fitted is cpu_ns. */
void json_growth_series(struct json *json, const struct growth_series *series, bool cpu_time);
