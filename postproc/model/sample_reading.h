/* Reads a sample of either source into one form, and says where in the machine code it fell. */
#pragma once
#include "model/sample_tally.h"
#include "model/stored_places.h"
#include "trace/samples.h"

struct sample {
	uint64_t weight_ns;
	unsigned flags; /* enum sample_flag */
	/* Catalog ids of the probed functions on the stack, outermost first. */
	const uint32_t *chain;
	size_t depth;
	/* The chain lists every probed function that unwinding reached, with an open frame or not.
	 * SAMPLE_CUT then says that unwinding stopped short of the stack's base. */
	bool with_open_frames;
	uint64_t instruction, call; /* Code addresses, as in struct sample_note. */
	const char *kernel_symbol;  /* With SAMPLE_IN_KERNEL; may be NULL. Borrowed. */
	bool is_wait; /* The thread was blocked, and the weight is time off the CPU. */
};

/* These two leave the sample's chain in `chain`. */
struct sample sample_from_stored(const struct stored_sample *stored, const uint64_t *frames,
                                 const struct stored_places *places,
                                 uint32_t chain[MAX_SAMPLE_FRAMES]);
/* Reads the payload of a NOTE_SAMPLE. False if it makes no sense. */
bool sample_from_note(const uint64_t *payload, size_t words, uint32_t chain[SAMPLE_MAX_DEPTH],
                      struct sample *sample);

enum place_kind sample_kind(const struct sample *sample);
/* Finds or adds the place where it fell. */
uint32_t sample_find_place(const struct sample *sample, const struct catalog *catalog,
                           struct sample_names *names);
/* The same for an event's sample. One in unprobed code goes to the call that led there. */
uint32_t sample_find_event_place(const struct sample *sample, enum counter_event event,
                                 const struct catalog *catalog, struct sample_names *names);
