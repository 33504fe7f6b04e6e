/* How this process is recorded. Start-up fills it in, and only `attach` changes it afterwards. */
#pragma once
#include "format/launch.h"
#include "process/forget.h"
#include "system/clock.h"
#include "system/compiler.h"

struct run {
	uint64_t flags; /* enum setting_flag */
	enum clock_kind clock;
	bool has_roots;           /* Calls outside --only's functions are skipped. */
	bool began_late;          /* Calls were open already. */
	_Atomic bool is_adopting; /* `attach` has yet to visit some threads. */
	size_t page_bytes;
	struct launch launch;
	struct path profile;
};

extern struct run run HIDDEN;

static inline uint64_t run_ticks(void)
{
	return clock_ticks(run.clock);
}

/* Whether a collector is there to make room after a stop. For the shelter. */
static inline bool run_may_go_on(void)
{
	return run.flags & SETTING_SUMMARY && launch_has_collector(&run.launch, run.profile.text);
}

static inline bool run_may_patch_libraries(void)
{
	return run.flags & SETTINGS_THAT_PATCH & ~(uint64_t)SETTING_PATCH;
}
