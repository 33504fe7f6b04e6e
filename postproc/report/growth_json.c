/* The series of costs and their fits, as JSON. */
#include <sys/param.h>

#include "report/growth.h"
#include "report/profile_json.h"

static void json_fit_details(struct json *json, const char *key, const struct fit *fit)
{
	json_begin_object(json, key);
	if (fit->growth == GROWTH_UNDECIDED)
		json_string(json, "reason", fit->reason);
	else
		json_double(json, "error", fit->error);
	json_double(json, "smallest_size", fit->smallest_size);
	json_bool(json, "with_probes", fit->with_probes);
	if (fit->growth == GROWTH_EXPONENTIAL)
		json_double(json, "base", fit->base);
	json_end_object(json);
}

static void json_series(struct json *json, const struct view *view,
                        const struct growth_series *series, struct shown_cost shown)
{
	const struct fit *time_fit =
	        &series->fits[view->cpu_time ? GROWTH_CPU_TIME : GROWTH_WALL_TIME];
	json_string(json, "name", series->name);
	json_string(json, "signature", series->signature);
	json_string(json, "file", series->file);
	json_string(json, "module", series->module);
	json_uint(json, "samples", series->samples);
	json_begin_array(json, "points");
	for (size_t i = 0; i < MIN(series->point_count, view->limit); i++) {
		const struct growth_point *point = &series->points[i];
		json_begin_object(json, NULL);
		json_uint(json, "size", point->size);
		json_uint(json, "samples", point->samples);
		if (series->lacks_calls || point->min_calls == point->max_calls)
			json_optional_uint(json, "calls", !series->lacks_calls, point->min_calls);
		else
			json_double(json, "calls", point->calls);
		json_optional_uint(json, "min_calls", !series->lacks_calls, point->min_calls);
		json_optional_uint(json, "max_calls", !series->lacks_calls, point->max_calls);
		json_uint(json, "inclusive_ns", point->inclusive_ns);
		json_uint(json, "cpu_ns", point->cpu_ns);
		if (shown.counter)
			json_double(json, "events", growth_point_cost(point, shown.cost));
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_object(json, "fit");
	json_string(json, "calls", growth_class_name(series->fits[GROWTH_CALLS].growth));
	json_string(json, "time", growth_class_name(time_fit->growth));
	if (shown.counter)
		json_string(json, "events", growth_class_name(series->fits[shown.cost].growth));
	json_end_object(json);
	json_begin_object(json, "fit_details");
	json_fit_details(json, "calls", &series->fits[GROWTH_CALLS]);
	json_fit_details(json, "time", time_fit);
	if (shown.counter)
		json_fit_details(json, "events", &series->fits[shown.cost]);
	json_end_object(json);
}

void json_growth(const struct view *view, const struct chosen_series *chosen,
                 struct shown_cost shown)
{
	struct json json = {.out = view->out};
	json_begin_document(&json);
	json_profile_status(&json, view->profile);
	if (shown.counter)
		json_string(&json, "event", shown.title);
	/* The first function is at the top as well, for the usual case of only one. */
	json_series(&json, view, chosen->list.items[0], shown);
	json_begin_array(&json, "functions");
	for (size_t i = 0; i < chosen->list.count; i++) {
		json_begin_object(&json, NULL);
		json_series(&json, view, chosen->list.items[i], shown);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
