/* Splits words into codes, which repeat, and clock steps, which are small, and compresses each. */
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "format/chunk.h"

struct chunk_encoder {
	ZSTD_CCtx *zstd;
	struct chunk_record chunk;
	size_t escape_bytes;
	struct chunk_streams streams;
	_Alignas(8) char record[CHUNK_RECORD_MAX_BYTES];
	_Alignas(64) char workspace[];
};

enum {
	WINDOW_LOG = 16,
	HASH_LOG = 12,
	MIN_MATCH = 7
};

static size_t workspace_size(void)
{
	return ZSTD_estimateCCtxSize_usingCParams(
	        (ZSTD_compressionParameters){.windowLog = WINDOW_LOG,
	                                     .chainLog = HASH_LOG,
	                                     .hashLog = HASH_LOG,
	                                     .searchLog = 1,
	                                     .minMatch = MIN_MATCH,
	                                     .strategy = ZSTD_fast});
}

size_t chunk_encoder_size(void)
{
	return sizeof(struct chunk_encoder) + workspace_size();
}

struct chunk_encoder *chunk_encoder_init(void *memory)
{
	static const struct {
		ZSTD_cParameter name;
		int value;
	} parameters[] = {
	        {ZSTD_c_strategy, ZSTD_fast}, {ZSTD_c_windowLog, WINDOW_LOG},
	        {ZSTD_c_hashLog, HASH_LOG},   {ZSTD_c_chainLog, HASH_LOG},
	        {ZSTD_c_minMatch, MIN_MATCH}, {ZSTD_c_literalCompressionMode, 1 /* Always. */},
	};
	struct chunk_encoder *encoder = memory;
	encoder->zstd = ZSTD_initStaticCCtx((char *)memory + sizeof(*encoder), workspace_size());
	if (!encoder->zstd)
		return NULL;
	for (size_t i = 0; i < sizeof(parameters) / sizeof(*parameters); i++)
		if (ZSTD_isError(ZSTD_CCtx_setParameter(encoder->zstd, parameters[i].name,
		                                        parameters[i].value)))
			return NULL;
	return encoder;
}

static uint8_t *escape(uint8_t *next, uint64_t value, size_t bytes)
{
	memcpy(next, &value, sizeof(value));
	return next + bytes;
}

/* Races with the ring's writer by design: the caller checks afterwards that it did not lose. */
void chunk_encoder_take(struct chunk_encoder *encoder, const uint64_t *words, uint32_t count)
{
	struct chunk_streams *streams = &encoder->streams;
	uint8_t *escapes = streams->escapes;
	uint64_t previous = 0;
	for (uint32_t i = 0; i < count; i++) {
		uint64_t word = words[i], ticks = word >> EVENT_CODE_BITS;
		uint64_t step = ticks - previous;
		uint32_t code = event_code(word);
		previous = ticks;
		if (__builtin_expect(code >= CODE_ESCAPE, 0)) {
			escapes = escape(escapes, code, 3);
			code = CODE_ESCAPE;
		}
		if (__builtin_expect(step >= STEP_ESCAPE_SHORT, 0)) {
			bool is_short = step <= UINT16_MAX;
			escapes = escape(escapes, step, is_short ? 2 : 5);
			step = is_short ? STEP_ESCAPE_SHORT : STEP_ESCAPE_LONG;
		}
		streams->codes[i] = code;
		streams->steps[i] = step;
	}
	encoder->escape_bytes = escapes - streams->escapes;
	encoder->chunk = (struct chunk_record){.words = count};
	if (count > NOTE_WORDS(struct checkpoint_note)) {
		const struct checkpoint_note *checkpoint = (const void *)(words + 1);
		encoder->chunk.ticks = checkpoint->ticks;
		encoder->chunk.monotonic_ns = checkpoint->monotonic_ns;
		encoder->chunk.calls_before = checkpoint->calls_before;
	}
}

const void *chunk_encoder_finish(struct chunk_encoder *encoder, uint64_t nonce, uint32_t lane,
                                 uint64_t index, size_t *span)
{
	struct chunk_record *chunk = &encoder->chunk;
	/* Steps are noise, whose chance matches cost more than they save: a long stride between
	 * searches leaves them to the entropy coder. */
	const struct {
		const void *bytes;
		size_t size;
		int stride;
	} streams[CHUNK_STREAMS] = {
	        [CHUNK_CODES] = {encoder->streams.codes, chunk->words * sizeof(uint16_t), 1},
	        [CHUNK_STEPS] = {encoder->streams.steps, chunk->words, CHUNK_WORDS},
	        [CHUNK_ESCAPES] = {encoder->streams.escapes, encoder->escape_bytes, 1},
	};
	char *payload = encoder->record + sizeof(struct record_header);
	const char *end = encoder->record + sizeof(encoder->record) - 8;
	char *next = payload + sizeof(*chunk);
	for (size_t i = 0; i < CHUNK_STREAMS; i++) {
		ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_targetLength, streams[i].stride);
		size_t size = ZSTD_compress2(encoder->zstd, next, end - next, streams[i].bytes,
		                             streams[i].size);
		if (ZSTD_isError(size))
			return NULL;
		chunk->stream_bytes[i] = size;
		next += size;
	}
	chunk->nonce = nonce;
	chunk->lane = lane;
	chunk->index = index;
	memcpy(payload, chunk, sizeof(*chunk));
	*span = record_finish(encoder->record, RECORD_CHUNK, next - payload);
	return encoder->record;
}
