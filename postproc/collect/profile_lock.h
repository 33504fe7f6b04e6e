/* Lets the collectors that share a profile take turns at the files that they all replace. The
 * lock ends with its holder, however that ends. */
#pragma once

enum profile_lock {
	LOCK_FOLDER,
	LOCK_NAMES,
	LOCK_SUMMARY
};

#define LOCK_FILE "lock"

/* Returns a descriptor, which holds the lock until it is closed; or -1 with errno, which is EAGAIN
 * when the lock stayed taken for patience_ms. On a file system without locks it always succeeds. */
int profile_lock(const char *profile, enum profile_lock which, unsigned patience_ms);

enum {
	/* Its holder may have been stopped, so nobody waits for ever. */
	LOCK_PATIENCE_MS = 60000
};
