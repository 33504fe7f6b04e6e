/* Accounts for the time between two events that was not the program's own running: time off the
 * CPU, and the runtime's work. Signal-safe. */
#pragma once
#include <time.h>

#include "thread/state.h"

/* How often the thread has left the CPU, as of the latest look. */
struct switches {
	uint64_t voluntary, forced;
	uint64_t usual_forced_ns; /* How long a forced one keeps it away. */
};

struct time_account {
	uint64_t cpu_ns, wall_ns, checked_ticks; /* At the latest check of the clocks. */
	uint64_t since_ticks;                    /* The end of the runtime's own latest work. */
	uint64_t next_name_ns;
	uint64_t major_faults; /* As of the latest look. */
	struct switches switches;
	struct gap_note unreported; /* What has been measured and the next event must report. */
};

struct gap {
	uint64_t end_ticks;
	struct time_account account; /* What holds once the gap is reported. */
	_Alignas(8) char name[16];
};

/* Describes the stretch that ended at `now` in a gap note, after a note of the thread's name if
 * that is new. Returns how many words they take. */
unsigned gap_measure(struct gap *gap, uint64_t now, uint64_t *words);
void gap_reported(const struct gap *gap);

/* Around the runtime's own work. `begin_ticks` is what the first returned. */
uint64_t overhead_begin(void);
void overhead_end(uint64_t begin_ticks);

/* Whether the thread has waited for a page to be read since this was last asked. */
bool account_has_new_major_fault(void);

/* Starts a new thread's account. */
void account_open(void);

/* Notes in their lanes the CPU clocks of the threads that have had no gap since `quiet_ticks`. A
 * thread that is blocked until the process ends cannot say so itself. */
void threads_observe(uint64_t quiet_ticks);

/* The kernel's encoding for one of this process's threads; 0 stands for the caller. */
static inline clockid_t thread_cpu_clock(uint32_t tid)
{
	return tid ? (clockid_t)(~tid << 3 | 6) : CLOCK_THREAD_CPUTIME_ID;
}

uint64_t thread_cpu_ns(uint32_t tid);
void thread_name(char name[16]);
