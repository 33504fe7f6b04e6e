/* `growth --size`: labels calls with one of their values, as instprof_size() would have. */
#pragma once
#include "analysis/matching.h"
#include "model/listener.h"

struct value_sizes {
	const char *name;                     /* Of a number, or of a text whose length is meant. */
	const struct replay_listener *growth; /* Hears those labels, and no others. */
	struct selection *selection;
	bool was_known; /* In some call of a selected function. */
};

struct replay_listener value_sizes_listener(struct value_sizes *sizes);
