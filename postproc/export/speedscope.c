/* speedscope's JSON: for each thread, one weighted sample for each call path. */
#include "export/full_names.h"
#include "export/stacks.h"
#include "text/json.h"
#include "text/safe.h"
#include "util/cleanup.h"

struct speedscope {
	const struct export_request *request;
	struct json json;
	struct stacks stacks;
	uint64_t *weights;       /* By stack; all zero between threads. */
	ARRAY(uint32_t) weighed; /* The stacks of the current thread. */
};

static void write_frames(struct json *json, const struct profile *profile)
{
	CLEANUP(labels_cleanup) struct labels names = full_names_create(profile);
	json_begin_object(json, "shared");
	json_begin_array(json, "frames");
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		json_begin_object(json, NULL);
		json_string(json, "name", names.of[i]);
		if (function->file) {
			json_string(json, "file", function->file);
			json_uint(json, "line", function->line);
		}
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* Returns the sum of the weights. */
static uint64_t weigh_stacks(struct speedscope *writer, const struct profile_thread *thread)
{
	uint64_t total = 0;
	writer->weighed.count = 0;
	for (size_t i = 0; i < thread->node_count; i++) {
		const struct profile_thread_node *node = &thread->nodes[i];
		uint32_t stack = stacks_owner(&writer->stacks, node->node);
		uint64_t weight = export_self_weight(writer->request, &node->totals);
		if (node->node == PROFILE_ROOT || stack == PROFILE_NONE || !weight)
			continue;
		if (!writer->weights[stack])
			*ARRAY_PUSH(writer->weighed) = stack;
		writer->weights[stack] += weight;
		total += weight;
	}
	return total;
}

static void write_thread(struct speedscope *writer, const struct profile_thread *thread)
{
	struct json *json = &writer->json;
	uint64_t total = weigh_stacks(writer, thread);
	if (!total && writer->request->functions.count)
		return;
	const struct profile_counter *event =
	        measure_event(writer->request->profile, writer->request->weight);
	CLEANUP(free_cleanup)
	char *name = xasprintf("%s (%d)%s%s", thread->name, thread->tid, event ? ", " : "",
	                       event ? event->name : "");
	json_begin_object(json, NULL);
	json_string(json, "type", "sampled");
	json_string(json, "name", name);
	json_string(json, "unit",
	            event && profile_counter_unit(event) == UNIT_COUNT ? "none" : "nanoseconds");
	json_uint(json, "startValue", 0);
	json_uint(json, "endValue", total);

	json_begin_array(json, "samples");
	for (size_t i = 0; i < writer->weighed.count; i++) {
		uint32_t stack = writer->weighed.items[i];
		const uint32_t *frames = stacks_frames(&writer->stacks, stack);
		json_begin_array(json, NULL);
		for (uint32_t depth = 0; depth < writer->stacks.list.items[stack].depth; depth++)
			json_uint(json, NULL, frames[depth]);
		json_end_array(json);
	}
	json_end_array(json);

	json_begin_array(json, "weights");
	for (size_t i = 0; i < writer->weighed.count; i++) {
		json_uint(json, NULL, writer->weights[writer->weighed.items[i]]);
		writer->weights[writer->weighed.items[i]] = 0;
	}
	json_end_array(json);
	json_end_object(json);
}

bool export_speedscope(struct export_request *request, struct error *err)
{
	if (!request->load(request, &(struct export_load){.thread_nodes = true}, err))
		return false;
	const struct profile *profile = request->profile;
	struct speedscope writer = {.request = request,
	                            .json = {.out = request->out},
	                            .stacks = stacks_create(request)};
	writer.weights = xcalloc(writer.stacks.list.count, sizeof(*writer.weights));
	CLEANUP(free_cleanup) char *title = export_title(profile);

	struct json *json = &writer.json;
	json_begin_object(json, NULL);
	json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(json, "name", title);
	json_string(json, "exporter", "instprof@" INSTPROF_VERSION);
	write_frames(json, profile);
	json_begin_array(json, "profiles");
	for (size_t i = 0; i < profile->thread_count; i++)
		write_thread(&writer, &profile->threads[i]);
	json_end_array(json);
	json_end_object(json);

	stacks_free(&writer.stacks);
	free(writer.weights);
	free(writer.weighed.items);
	return true;
}
