/* The owners of a slow call's excess, as text and as JSON. In text, the excess is of the event that
 * sorts the view, if one does. */
#pragma once
#include "analysis/call_parts.h"
#include "analysis/excess.h"
#include "report/view.h"
#include "text/json.h"

/* Sentences that go on from the call's duration, each after a space. */
void put_excess_answer(FILE *out, const struct view *view, const struct excess *excess);
/* Whether an owner that is shown spent its time in code without probes. */
bool excess_has_unprobed_owner(const struct excess *excess);
void print_excess(const struct view *view, const struct excess *excess);
void json_excess(struct json *json, const char *key, const struct profile *profile,
                 const struct excess *excess, enum gauge gauge);
