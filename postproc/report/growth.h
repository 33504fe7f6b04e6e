/* Cost against input size, as text and as JSON. */
#pragma once
#include "analysis/growth.h"
#include "report/view.h"

/* What is shown beside the calls inside. */
struct shown_cost {
	enum growth_cost cost;
	const char *title;
	const struct profile_counter *counter; /* NULL for a time. */
};

/* The event that sorts the view, or else its kind of time. */
struct shown_cost growth_shown_cost(const struct view *view, const struct growth_results *results);

/* There is at least one series. view->limit bounds the sizes of each. */
void print_growth(const struct view *view, const struct chosen_series *chosen,
                  struct shown_cost shown);
void json_growth(const struct view *view, const struct chosen_series *chosen,
                 struct shown_cost shown);
