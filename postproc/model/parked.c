#include "model/parked.h"

void parked_add(struct parked_fiber **table, uint64_t token, struct stack *stack)
{
	parked_free(parked_take(table, token));
	struct parked_fiber *fiber =
	        xcalloc(1, sizeof(*fiber) + stack->depth * sizeof(*fiber->calls));
	fiber->token = token;
	fiber->count = stack->depth;
	stack_suspend(stack, fiber->calls);
	HASH_ADD(hh, *table, token, sizeof(token), fiber);
}

struct parked_fiber *parked_take(struct parked_fiber **table, uint64_t token)
{
	struct parked_fiber *fiber;
	HASH_FIND(hh, *table, &token, sizeof(token), fiber);
	if (fiber)
		HASH_DEL(*table, fiber);
	return fiber;
}

void parked_free(struct parked_fiber *fiber)
{
	for (size_t i = 0; fiber && i < fiber->count; i++) {
		free(fiber->calls[i].values);
		free(fiber->calls[i].counts);
	}
	free(fiber);
}

void parked_keep_newest(struct parked_fiber **table, size_t count)
{
	while (HASH_COUNT(*table) > count)
		parked_free(parked_take(table, (*table)->token));
}

void parked_end_all(struct parked_fiber **table, struct replay *replay)
{
	struct parked_fiber *fiber = *table;
	HASH_CLEAR(hh, *table);
	while (fiber) {
		struct parked_fiber *next = fiber->hh.next;
		for (size_t i = 0; replay && i < fiber->count; i++)
			replay_record_duration(replay, &fiber->calls[i]);
		parked_free(fiber);
		fiber = next;
	}
}
