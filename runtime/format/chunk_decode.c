/* The inverse of chunk_encode.c. Trusts no size that the record declares. */
#include <string.h>
#include <zstd.h>

#include "format/chunk.h"

static bool unescape(const uint8_t **next, const uint8_t *end, size_t bytes, uint64_t *value)
{
	if ((size_t)(end - *next) < bytes)
		return false;
	memcpy(value, *next, sizeof(*value));
	*value &= (1ULL << 8 * bytes) - 1;
	*next += bytes;
	return true;
}

static bool join_streams(const struct chunk_streams *streams, size_t escape_bytes, uint32_t count,
                         uint64_t *words)
{
	const uint8_t *escapes = streams->escapes, *end = escapes + escape_bytes;
	uint64_t ticks = 0;
	for (uint32_t i = 0; i < count; i++) {
		uint64_t code = streams->codes[i], step = streams->steps[i];
		if (__builtin_expect(code == CODE_ESCAPE, 0) && !unescape(&escapes, end, 3, &code))
			return false;
		if (__builtin_expect(step >= STEP_ESCAPE_SHORT, 0) &&
		    !unescape(&escapes, end, step == STEP_ESCAPE_SHORT ? 2 : 5, &step))
			return false;
		ticks += step;
		words[i] = event_make(ticks, code);
	}
	return escapes == end;
}

uint32_t chunk_decode(ZSTD_DCtx *zstd, struct chunk_streams *scratch, const void *payload,
                      size_t size, uint64_t *words)
{
	struct chunk_record chunk;
	if (size < sizeof(chunk))
		return 0;
	memcpy(&chunk, payload, sizeof(chunk));
	if (chunk.words > CHUNK_WORDS)
		return 0;

	struct {
		void *bytes;
		size_t size;
	} streams[CHUNK_STREAMS] = {
	        [CHUNK_CODES] = {scratch->codes, chunk.words * sizeof(uint16_t)},
	        [CHUNK_STEPS] = {scratch->steps, chunk.words},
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
	return join_streams(scratch, decoded, chunk.words, words) ? chunk.words : 0;
}
