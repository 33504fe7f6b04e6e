/* Splits words into codes, which repeat, and clock steps, which are small, and compresses each. */
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "format/chunk.h"
#include "format/value_prediction.h"
#include "system/compiler.h"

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

struct packing {
	struct chunk_streams *streams;
	const uint64_t *words;
	uint32_t count, value_words;
	uint8_t *escapes;
	struct prediction *prediction;
};

static ALWAYS_INLINE void escape(struct packing *packing, uint64_t value, size_t bytes)
{
	__builtin_memcpy(packing->escapes, &value, sizeof(value));
	packing->escapes += bytes;
}

static ALWAYS_INLINE void take_word(struct packing *packing, size_t i, uint64_t word,
                                    uint64_t before)
{
	uint64_t step = (word >> EVENT_CODE_BITS) - (before >> EVENT_CODE_BITS);
	uint32_t code = event_code(word);
	if (code >= CODE_ESCAPE) {
		escape(packing, code, 3);
		code = CODE_ESCAPE;
	}
	if (step >= STEP_ESCAPE_SHORT) {
		bool is_short = step <= UINT16_MAX;
		escape(packing, step, is_short ? 2 : 5);
		step = is_short ? STEP_ESCAPE_SHORT : STEP_ESCAPE_LONG;
	}
	packing->streams->codes[i] = code;
	packing->streams->steps[i - packing->value_words] = step;
}

static ALWAYS_INLINE void take_values(struct packing *packing, struct value_words values)
{
	for (uint32_t i = values.start; i < values.end; i++) {
		uint64_t word = packing->words[i];
		uint64_t change = change_fold(word - prediction_of(packing->words, values, i));
		if (change >= CODE_ESCAPE) {
			escape(packing, word, sizeof(word));
			change = CODE_ESCAPE;
		}
		packing->streams->codes[i] = change;
	}
	packing->value_words += values.end - values.start;
}

/* Takes a word, and while values follow also those and the word after them. Returns the next. */
static ALWAYS_INLINE size_t take_alone(struct packing *packing, size_t i)
{
	uint64_t before = i ? packing->words[i - 1] : 0;
	do {
		uint64_t word = packing->words[i];
		take_word(packing, i, word, before);
		if (event_code(word) < EVENT_FIRST_NOTE)
			return i + 1;
		struct value_words values =
		        prediction_follow(packing->prediction, event_code(word), i, packing->count);
		if (values.start == values.end)
			return i + 1;
		take_values(packing, values);
		before = word;
		i = values.end;
	} while (i < packing->count);
	return i;
}

#ifdef __SSE2__
enum {
	BLOCK_WORDS = 8
};

/* One half, low (0) or high (1), of each of four 64-bit values. */
#define HALVES(first, second, half)                                                                \
	((__m128i)_mm_shuffle_ps((__m128)(first), (__m128)(second), (half) ? 0xdd : 0x88))

/* Four words' codes, and their steps; a step too long for a byte comes out at 255 or more. */
static inline void split_four(const uint64_t *words, __m128i *codes, __m128i *steps)
{
	__m128i code_bits = _mm_set1_epi64x((1 << EVENT_CODE_BITS) - 1), now[2], change[2];
	for (size_t i = 0; i < 2; i++) {
		__m128i before = _mm_loadu_si128((const __m128i *)(words + 2 * i - 1));
		now[i] = _mm_loadu_si128((const __m128i *)(words + 2 * i));
		change[i] = _mm_sub_epi64(now[i], _mm_andnot_si128(code_bits, before));
	}
	*codes = _mm_and_si128(HALVES(now[0], now[1], 0), HALVES(code_bits, code_bits, 0));
	__m128i is_short = _mm_cmpeq_epi32(HALVES(change[0], change[1], 1), _mm_setzero_si128());
	*steps = _mm_srli_epi32(_mm_or_si128(HALVES(change[0], change[1], 0), ~is_short),
	                        EVENT_CODE_BITS);
}

/* Fills in a block that does not start the chunk. Returns a bit for each word that may need an
 * escape, and so must be taken again alone. */
static ALWAYS_INLINE unsigned take_block(const struct packing *packing, size_t i)
{
	struct chunk_streams *streams = packing->streams;
	const uint64_t *words = packing->words;
	__m128i codes[2], steps[2];
	split_four(words + i, &codes[0], &steps[0]);
	split_four(words + i + 4, &codes[1], &steps[1]);
	__m128i code = _mm_packs_epi32(codes[0], codes[1]),
	        step = _mm_packs_epi32(steps[0], steps[1]);
	_mm_storeu_si128((__m128i *)&streams->codes[i], code);
	_mm_storel_epi64((__m128i *)&streams->steps[i - packing->value_words],
	                 _mm_packus_epi16(step, step));
	__m128i unusual =
	        _mm_or_si128(_mm_cmpeq_epi16(code, _mm_set1_epi16(INT16_MAX)),
	                     _mm_cmpgt_epi16(step, _mm_set1_epi16(STEP_ESCAPE_SHORT - 1)));
	return _mm_movemask_epi8(_mm_packs_epi16(unusual, _mm_setzero_si128()));
}
#else
enum {
	BLOCK_WORDS = 1
};

static unsigned take_block(const struct packing *packing, size_t i)
{
	(void)packing;
	(void)i;
	return 1;
}
#endif

/* Returns the next word. Values end a block, since they shift the steps of the words after them. */
static ALWAYS_INLINE size_t take_from_block(struct packing *packing, size_t i)
{
	uint32_t value_words = packing->value_words;
	for (unsigned alone = take_block(packing, i); alone; alone &= alone - 1) {
		size_t next = take_alone(packing, i + __builtin_ctz(alone));
		if (packing->value_words != value_words)
			return next;
	}
	return i + BLOCK_WORDS;
}

/* Races with the ring's writer by design: the caller checks afterwards that it did not lose. */
void chunk_encoder_take(struct chunk_encoder *encoder, const uint64_t *words, uint32_t count)
{
	struct packing packing = {.streams = &encoder->streams,
	                          .words = words,
	                          .count = count,
	                          .escapes = encoder->streams.escapes,
	                          .prediction = &(struct prediction){0}};
	size_t i = take_alone(&packing, 0);
	while (i + BLOCK_WORDS <= count)
		i = take_from_block(&packing, i);
	while (i < count)
		i = take_alone(&packing, i);
	encoder->escape_bytes = packing.escapes - encoder->streams.escapes;
	encoder->chunk = (struct chunk_record){.words = count, .value_words = packing.value_words};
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
	        [CHUNK_STEPS] = {encoder->streams.steps, chunk->words - chunk->value_words,
	                         CHUNK_WORDS},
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
	*span = record_finish_as(chunk->value_words ? FORMAT_VERSION_2 : FORMAT_VERSION,
	                         encoder->record, RECORD_CHUNK, next - payload);
	return encoder->record;
}
