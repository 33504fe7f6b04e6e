/* Puts a profile's call paths into a flame graph. */
#pragma once
#include "html/flame.h"
#include "model/profile.h"

/* Adds each path's exclusive time, divided by `runs` so that several runs give their mean. Paths
 * are matched by name, which holds across rebuilds. */
void flame_add_profile(struct flame *flame, const struct profile *profile, enum flame_side side,
                       size_t runs);
