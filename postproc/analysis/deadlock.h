/* Lists the threads that were left waiting, and finds the cycles among them. */
#pragma once
#include "analysis/lock_state.h"

/* `threads` is indexed by thread id and may hold NULL. Fills in results->blocked and its counts.
 * Returns, for each of them, the account that its `lock` is to name; the caller frees the array. */
struct lock_account **deadlocks_find(struct thread_state *const *threads, size_t thread_count,
                                     const struct profile *profile, struct lock_results *results);
