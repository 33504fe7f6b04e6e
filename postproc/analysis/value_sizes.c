#include "analysis/value_sizes.h"

#include <string.h>

#include "format/event.h"
#include "model/values.h"

static bool size_of(const struct value *value, uint64_t *size)
{
	if (value->kind == VALUE_TEXT) {
		*size = strlen(value->text);
		return !value->is_cut;
	}
	bool fits = value_is_number(value) && value_number(value) >= 0 &&
	            value_number(value) <= UINT64_MAX;
	*size = fits ? (uint64_t)value_number(value) : 0;
	return fits;
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct value_sizes *sizes = context;
	const struct replay_listener *growth = sizes->growth;
	struct value value;
	uint64_t size;
	bool is_known = call->values && values_find(call->values, sizes->name, &value) &&
	                value.kind != VALUE_UNKNOWN;
	sizes->was_known |= is_known && (!sizes->selection->pattern_count ||
	                                 selection_has(sizes->selection, profile, call->function));
	if (is_known && size_of(&value, &size))
		growth->note(
		        growth->context, profile,
		        &(struct replay_note){.process = profile->threads[call->thread].process,
		                              .thread = call->thread,
		                              .node = call->node,
		                              .depth = call->depth,
		                              .kind = NOTE_SIZE,
		                              .words = &size,
		                              .word_count = 1});
	return growth->leave(growth->context, profile, call);
}

struct replay_listener value_sizes_listener(struct value_sizes *sizes)
{
	return (struct replay_listener){.context = sizes, .leave = on_leave};
}
