#include "model/sample_telling.h"

#include "model/counter_list.h"
#include "model/publish.h"
#include "util/cleanup.h"

/* Fills in where it fell. */
static void tell(struct stack *stack, struct replay_sample told, const uint32_t *routines,
                 size_t count)
{
	struct replay *replay = stack->replay;
	const struct replay_listener *listener = replay->listener;
	uint32_t path = stack->frames.items[stack->depth].path;
	if (!listener || !listener->sample || replay->stopped || path == ROOT_CELL)
		return;
	CLEANUP(free_cleanup) uint32_t *functions = xcalloc(count, sizeof(*functions));
	for (size_t i = 0; i < count; i++)
		functions[i] = publish_routine(replay->publisher, routines[i]);
	told.thread = stack->thread;
	told.node = replay->publisher->node_of_cell.items[path];
	told.functions = functions;
	told.function_count = count;
	replay->stopped = !listener->sample(listener->context, replay->publisher->profile, &told);
}

void tell_sample(struct stack *stack, const struct sample *sample, const uint32_t *routines,
                 size_t count)
{
	enum place_kind kind = sample_kind(sample);
	struct replay_sample told = {.event = COUNTER_EVENTS,
	                             .weight = sample->weight_ns,
	                             .is_wait = sample->is_wait,
	                             .is_unprobed = kind == PLACE_UNPROBED || kind == PLACE_KERNEL};
	tell(stack, told, routines, count);
}

void tell_events(struct stack *stack, enum counter_event event, uint32_t amount,
                 const uint32_t *routines, size_t count)
{
	if (!stack->replay->listener || !stack->depth)
		return;
	const struct profile *profile = stack->replay->publisher->profile;
	uint32_t counter = profile_find_counter(profile, event);
	if (counter == PROFILE_NONE)
		return;
	uint64_t scaled = counter_scaled(profile, stack->who.process, counter, amount);
	stack_count_events(stack, counter, (struct counter_amounts){count ? 0 : scaled, scaled});
	tell(stack, (struct replay_sample){.event = event, .weight = scaled}, routines, count);
}
