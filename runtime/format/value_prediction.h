/* What chunk_encode.c and chunk_decode.c agree on about arguments and results. Those are no events,
 * and mostly resemble an earlier call's, so each word is stored as its change from the same word
 * of the chunk's last note with that code. */
#pragma once
#include "format/event.h"

enum {
	PREDICTION_SLOTS = 128
};

/* Zero at the start of a chunk. */
struct prediction {
	uint32_t payload_end; /* Of the latest note of any kind. */
	uint16_t last_payloads[PREDICTION_SLOTS];
};

struct value_words {
	uint32_t start, end;
	uint32_t earlier; /* Where the words that predict them start, or 0. */
};

/* Takes, in order, each word whose code is a note's. Returns the values that follow it, if any. */
static inline struct value_words prediction_follow(struct prediction *prediction, uint32_t code,
                                                   uint32_t at, uint32_t count)
{
	struct value_words values = {at + 1, at + 1, 0};
	if (at < prediction->payload_end)
		return values;
	unsigned kind = note_kind_of(code), words = note_words_of(code);
	prediction->payload_end = values.start + words;
	if ((kind != NOTE_ARGUMENTS && kind != NOTE_RESULT) || prediction->payload_end > count)
		return values;
	uint16_t *last = &prediction->last_payloads[(2 * words + kind) % PREDICTION_SLOTS];
	values.end = prediction->payload_end;
	values.earlier = *last;
	*last = values.start;
	return values;
}

static inline uint64_t prediction_of(const uint64_t *words, struct value_words values, uint32_t at)
{
	return values.earlier ? words[values.earlier + at - values.start] : 0;
}

/* Small changes of either sign become small numbers. */
static inline uint64_t change_fold(uint64_t change)
{
	return change << 1 ^ -(change >> 63);
}

static inline uint64_t change_unfold(uint64_t folded)
{
	return folded >> 1 ^ -(folded & 1);
}
