/* Names locks, and sums their waits and holds up by call path. */
#pragma once
#include <sys/param.h>

#include "analysis/locks.h"
#include "model/listener.h"
#include "trace/id_map.h"
#include "util/hash.h"

/* The totals of one `struct lock`, as they are being gathered. */
struct lock_account {
	struct lock lock;
	/* A semaphore that is mostly posted by a thread that took it serves as a lock. */
	uint64_t own_releases, other_releases;
	bool left_waiting; /* Some thread was. */
	uint32_t index;    /* In the results, once the ledger is closed. */
	char *key;
	struct wait_row *waits;
	struct hold_row *holds;
	UT_hash_handle hh;
};

/* Zero is empty. */
struct lock_ledger {
	struct lock_account *accounts;
	uint32_t row_count;
	struct id_map row_threads; /* Which threads have been counted in which row of waits. */
};

/* Finds or opens the account of a lock that `note` uses for the first time. */
struct lock_account *ledger_account(struct lock_ledger *ledger, const struct profile *profile,
                                    const struct replay_note *note, enum lock_kind kind,
                                    uint64_t name);

/* `part` is the share of one wait that is one holder's doing; its counts are ignored. */
void ledger_add_wait(struct lock_ledger *ledger, struct lock_account *account,
                     const struct lock_wait *part);
void ledger_add_hold(struct lock_account *account, uint32_t holder, uint64_t hold_ns);

/* Fills in the results' locks and totals. Their names and rows still belong to the ledger. */
void ledger_close(struct lock_ledger *ledger, struct lock_results *results);
void ledger_clear(struct lock_ledger *ledger);
