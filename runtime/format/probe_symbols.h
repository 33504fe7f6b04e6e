/* The functions that compilers' probes call. `combine-objects` reads the rows too. */
#pragma once
#include <stdbool.h>
#include <string.h>

enum probe_kind {
	PROBE_CYG,    /* -finstrument-functions, before or after inlining. */
	PROBE_FENTRY, /* gcc's probes after inlining. */
	RECORDED_PROBE_KINDS,
	PROBE_MCOUNT = RECORDED_PROBE_KINDS, /* gprof's -pg. */
	PROBE_KINDS
};

static const struct {
	const char *entry, *exit;
} probe_symbols[RECORDED_PROBE_KINDS] = {
        [PROBE_CYG] = {"__cyg_profile_func_enter", "__cyg_profile_func_exit"},
        [PROBE_FENTRY] = {"__fentry__", "__return__"},
};

static inline bool is_probe_symbol(const char *name)
{
	for (int kind = 0; kind < RECORDED_PROBE_KINDS; kind++)
		if (strcmp(name, probe_symbols[kind].entry) == 0 ||
		    strcmp(name, probe_symbols[kind].exit) == 0)
			return true;
	return false;
}
