/* Packs a chunk's words into a record, and back. Lossless for any words. Allocates nothing. */
#pragma once
#include "format/event.h"
#include "format/record.h"

#define CHUNKS_SUFFIX ".chunks"

enum {
	CHUNK_CODES,
	CHUNK_STEPS,
	CHUNK_ESCAPES,
	CHUNK_STREAMS
};

/* The streams follow, each one zstd frame. A lane's chunk may be stored twice, and one that was
 * not yet full may be stored again with more words: the longest copy holds. */
struct chunk_record {
	uint64_t nonce; /* Of the image. */
	uint32_t lane;
	uint32_t words;
	uint64_t index;
	/* From its checkpoint, for seeking. */
	uint64_t ticks, monotonic_ns, calls_before;
	uint32_t stream_bytes[CHUNK_STREAMS];
	/* The words that are packed as value_prediction.h says. Each has a code, and no step. */
	uint32_t value_words;
};

enum {
	/* A 24-bit code and a 40-bit step. */
	CHUNK_MAX_ESCAPE_BYTES = CHUNK_WORDS * 8,
	CHUNK_RECORD_MAX_BYTES = CHUNK_WORDS * 11 + 8192,
};

struct chunk_streams {
	uint16_t codes[CHUNK_WORDS];
	uint8_t steps[CHUNK_WORDS];
	uint8_t escapes[CHUNK_MAX_ESCAPE_BYTES + 8];
};

struct chunk_encoder;

/* An encoder lives in this many bytes of the caller's, aligned as malloc's are. Most of them are
 * never touched. One thread at a time may use it. */
size_t chunk_encoder_size(void);
/* Returns NULL if zstd refuses. */
struct chunk_encoder *chunk_encoder_init(void *memory);

/* Takes in 1 to CHUNK_WORDS words, after which the caller may let them be overwritten. */
void chunk_encoder_take(struct chunk_encoder *encoder, const uint64_t *words, uint32_t count);
/* Returns the whole record, which lasts until the encoder's next use; NULL if zstd fails. */
const void *chunk_encoder_finish(struct chunk_encoder *encoder, uint64_t nonce, uint32_t lane,
                                 uint64_t index, size_t *span);

struct ZSTD_DCtx_s;

/* Decodes the payload of a sound RECORD_CHUNK into up to CHUNK_WORDS words. Returns how many, or
 * 0 when it is malformed. */
uint32_t chunk_decode(struct ZSTD_DCtx_s *zstd, struct chunk_streams *scratch, const void *payload,
                      size_t size, uint64_t *words);

/* In the streams, these stand for a value that is in the escapes: 3 bytes of code, then a step in
 * 2 bytes, or in 5; or all 8 bytes of a value. */
enum {
	CODE_ESCAPE = 0xffff,
	STEP_ESCAPE_SHORT = 0xfe,
	STEP_ESCAPE_LONG = 0xff
};
