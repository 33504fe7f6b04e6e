#include "model/sample_reading.h"

#include <string.h>

struct sample sample_from_stored(const struct stored_sample *stored, const uint64_t *frames,
                                 const struct stored_places *places,
                                 uint32_t chain[MAX_SAMPLE_FRAMES])
{
	struct sample sample = {
	        .weight_ns = stored->weight_ns,
	        .flags = stored->flags & (SAMPLE_IN_RUNTIME | SAMPLE_IN_KERNEL | SAMPLE_CUT),
	        .chain = chain,
	        .with_open_frames = true,
	        .is_wait = stored->flags & STORED_WAIT,
	};
	for (size_t i = stored->depth; i--;) {
		struct stored_frame frame;
		memcpy(&frame, frames + i, sizeof(frame));
		struct stored_place place = stored_places_get(places, frame.place);
		uint64_t code = place.code ? place.code + frame.offset : 0;
		if (place.function) {
			chain[sample.depth++] = place.function;
			/* A library function stands at no offset, and is named by the call before
			 * it. */
			sample.call = frame.offset || !i ? code : sample.call;
		}
		if (i || sample.flags & SAMPLE_IN_RUNTIME)
			continue;
		sample.instruction = code;
		sample.flags |= place.function ? 0 : SAMPLE_UNPROBED;
	}
	if (!(sample.flags & SAMPLE_UNPROBED))
		sample.call = 0;
	if (!(stored->flags & STORED_COUNTER))
		sample.kernel_symbol =
		        stored_places_get(places, stored->kernel_place).kernel_symbol;
	return sample;
}

bool sample_from_note(const uint64_t *payload, size_t words, uint32_t chain[SAMPLE_MAX_DEPTH],
                      struct sample *sample)
{
	struct sample_note fixed;
	if (words < NOTE_WORDS(fixed))
		return false;
	memcpy(&fixed, payload, sizeof(fixed));
	if (fixed.depth > (words - NOTE_WORDS(fixed)) * sizeof(uint64_t) / sizeof(*chain))
		return false;
	memcpy(chain, payload + NOTE_WORDS(fixed), fixed.depth * sizeof(*chain));
	*sample = (struct sample){.weight_ns = fixed.weight_ns,
	                          .flags = fixed.flags,
	                          .chain = chain,
	                          .depth = fixed.depth,
	                          .instruction = fixed.instruction,
	                          .call = fixed.call};
	return true;
}

static struct code_location locate(const struct catalog *catalog, uint64_t code)
{
	const struct symbol_module *module = catalog_module(catalog, code_address_module(code));
	return (struct code_location){module, module ? code_address_offset(code) : 0};
}

enum place_kind sample_kind(const struct sample *sample)
{
	if (sample->is_wait)
		return PLACE_WAIT;
	if (sample->flags & SAMPLE_IN_RUNTIME)
		return PLACE_RUNTIME;
	if (sample->flags & SAMPLE_IN_KERNEL)
		return PLACE_KERNEL;
	return sample->flags & SAMPLE_UNPROBED ? PLACE_UNPROBED : PLACE_OWN;
}

uint32_t sample_find_place(const struct sample *sample, const struct catalog *catalog,
                           struct sample_names *names)
{
	struct sample_place place = {.kind = sample_kind(sample),
	                             .sampler = sample->with_open_frames ? SAMPLER_PERF
	                                                                 : SAMPLER_TIMER};
	if (place.kind != PLACE_RUNTIME && place.kind != PLACE_WAIT) {
		place.instruction = locate(catalog, sample->instruction);
		if (sample->flags & SAMPLE_UNPROBED)
			place.call = locate(catalog, sample->call);
		/* The kernel interrupted the function itself. As of a call, give the address after.
		 */
		else if (place.kind == PLACE_KERNEL && sample->instruction)
			place.call = locate(catalog, sample->instruction + 1);
		if (place.kind == PLACE_KERNEL)
			place.kernel_symbol = sample->kernel_symbol;
	}
	return sample_place(names, &place);
}

uint32_t sample_find_event_place(const struct sample *sample, enum counter_event event,
                                 const struct catalog *catalog, struct sample_names *names)
{
	uint64_t code = sample->flags & SAMPLE_UNPROBED ? sample->call - (sample->call != 0)
	                                                : sample->instruction;
	return sample_place(names, &(struct sample_place){.kind = PLACE_FIRST_COUNTER + event,
	                                                  .sampler = SAMPLER_PERF,
	                                                  .instruction = locate(catalog, code)});
}
