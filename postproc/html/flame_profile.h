/* Puts a profile's call paths into a flame graph. */
#pragma once
#include "analysis/query.h"
#include "html/flame.h"

struct labels;

/* Labels the frames of the profile's functions, which go by `names`, or by their own if NULL. */
void flame_label_functions(struct flame *flame, const struct profile *profile,
                           const struct labels *names);

/* Takes the event's unit, and says what the widths are. */
void flame_weigh_by(struct flame *flame, const struct profile_counter *counter);

struct flame_selection {
	size_t runs;         /* Divides the weights, so that several runs give their mean. */
	enum measure weight; /* An exclusive one. */
	bool cpu_time;
	/* The outermost calls of these functions become the roots. */
	struct profile_patterns functions;
};

/* Adds each path's weight. Paths are matched by name, which holds across rebuilds. */
void flame_add_selection(struct flame *flame, const struct profile *profile, enum flame_side side,
                         const struct flame_selection *selection);
