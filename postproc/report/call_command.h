/* Commands that open one call in another view. */
#pragma once
#include "analysis/slow_calls.h"
#include "report/view.h"

enum call_view {
	CALL_IN_TREE,
	CALL_IN_REPORT,
	CALL_IN_TIMELINE,
};

/* Shell text. `hidden` holds the patterns of --hide. Unless `width` is 0, lines are indented, and
 * continued to fit it. The view needs its labels. Free it. */
char *call_command(const struct view *view, struct profile_patterns hidden,
                   const struct slow_call *slow, enum call_view target, size_t width);
