/* The inverse of chunk_encode.c. Trusts no size that the record declares. */
#include <string.h>
#include <zstd.h>

#include "format/chunk.h"
#include "format/value_prediction.h"

static bool unescape(const uint8_t **next, const uint8_t *end, size_t bytes, uint64_t *value)
{
	if ((size_t)(end - *next) < bytes)
		return false;
	memcpy(value, *next, sizeof(*value));
	*value &= UINT64_MAX >> (64 - 8 * bytes);
	*next += bytes;
	return true;
}

static bool join_values(const uint16_t *codes, const uint8_t **escapes, const uint8_t *end,
                        struct value_words values, uint64_t *words)
{
	for (uint32_t i = values.start; i < values.end; i++) {
		if (codes[i] != CODE_ESCAPE)
			words[i] = prediction_of(words, values, i) + change_unfold(codes[i]);
		else if (!unescape(escapes, end, sizeof(*words), &words[i]))
			return false;
	}
	return true;
}

static bool join_streams(const struct chunk_streams *streams, size_t escape_bytes,
                         const struct chunk_record *chunk, uint64_t *words)
{
	const uint8_t *escapes = streams->escapes, *end = escapes + escape_bytes;
	const uint8_t *steps = streams->steps;
	struct prediction prediction = {0};
	uint64_t ticks = 0;
	for (uint32_t i = 0, count = chunk->words; i < count; i++) {
		uint64_t code = streams->codes[i], step = *steps++;
		if (__builtin_expect(code == CODE_ESCAPE, 0) && !unescape(&escapes, end, 3, &code))
			return false;
		if (__builtin_expect(step >= STEP_ESCAPE_SHORT, 0) &&
		    !unescape(&escapes, end, step == STEP_ESCAPE_SHORT ? 2 : 5, &step))
			return false;
		ticks += step;
		words[i] = event_make(ticks, code);
		/* Earlier releases packed values as they did events. */
		if (__builtin_expect(code < EVENT_FIRST_NOTE, 1) || !chunk->value_words)
			continue;
		struct value_words values = prediction_follow(&prediction, code, i, count);
		if (!join_values(streams->codes, &escapes, end, values, words))
			return false;
		i = values.end - 1;
	}
	return escapes == end && steps == streams->steps + chunk->words - chunk->value_words;
}

uint32_t chunk_decode(ZSTD_DCtx *zstd, struct chunk_streams *scratch, const void *payload,
                      size_t size, uint64_t *words)
{
	struct chunk_record chunk;
	if (size < sizeof(chunk))
		return 0;
	memcpy(&chunk, payload, sizeof(chunk));
	if (chunk.words > CHUNK_WORDS || chunk.value_words > chunk.words)
		return 0;

	struct {
		void *bytes;
		size_t size;
	} streams[CHUNK_STREAMS] = {
	        [CHUNK_CODES] = {scratch->codes, chunk.words * sizeof(uint16_t)},
	        [CHUNK_STEPS] = {scratch->steps, chunk.words - chunk.value_words},
	        [CHUNK_ESCAPES] = {scratch->escapes, CHUNK_MAX_ESCAPE_BYTES},
	};
	size_t offset = sizeof(chunk), decoded = 0;
	for (size_t i = 0; i < CHUNK_STREAMS; i++) {
		if (chunk.stream_bytes[i] > size - offset)
			return 0;
		decoded =
		        ZSTD_decompressDCtx(zstd, streams[i].bytes, streams[i].size,
		                            (const char *)payload + offset, chunk.stream_bytes[i]);
		if (ZSTD_isError(decoded) || (i != CHUNK_ESCAPES && decoded != streams[i].size))
			return 0;
		offset += chunk.stream_bytes[i];
	}
	return join_streams(scratch, decoded, &chunk, words) ? chunk.words : 0;
}
