/* The packing of chunks is lossless for any words, and small for values that resemble earlier ones.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <zstd.h>

#include <cmocka.h>

#include "format/chunk.h"
#include "util/cleanup.h"

static uint64_t words[CHUNK_WORDS];

/* Returns the record's header. */
static struct record_header pack_and_unpack(uint32_t count)
{
	static struct chunk_streams scratch;
	static uint64_t unpacked[CHUNK_WORDS];
	CLEANUP(free_cleanup) void *memory = calloc(1, chunk_encoder_size());
	struct chunk_encoder *encoder = chunk_encoder_init(memory);
	chunk_encoder_take(encoder, words, count);
	size_t span;
	const char *record = chunk_encoder_finish(encoder, 1, 0, 0, &span);
	struct record_header header;
	assert_int_equal(record_check(record, span, &header), RECORD_SOUND);
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	assert_int_equal(
	        chunk_decode(zstd, &scratch, record + sizeof(header), header.size, unpacked),
	        count);
	ZSTD_freeDCtx(zstd);
	assert_memory_equal(unpacked, words, count * sizeof(*words));
	return header;
}

static void any_words_come_back(void **state)
{
	(void)state;
	static const unsigned kinds[] = {NOTE_ARGUMENTS, NOTE_RESULT, NOTE_GAP};
	unsigned short seed[3] = {1, 2, 3};
	for (int round = 0; round < 300; round++) {
		uint32_t count = 1 + nrand48(seed) % (round % 20 ? 600 : CHUNK_WORDS);
		uint64_t ticks = 0;
		for (uint32_t i = 0; i < count; i++) {
			ticks += nrand48(seed) >> nrand48(seed) % 8 * 4;
			unsigned length = nrand48(seed) % (round % 3 ? 4 : NOTE_MAX_WORDS + 1);
			const uint64_t choices[] = {
			        event_make(ticks, EVENT_EXIT), event_make(ticks, EVENT_FIRST_ID),
			        event_make(ticks, note_code(kinds[nrand48(seed) % 3], length)),
			        jrand48(seed) >> 15, (uint64_t)jrand48(seed) * jrand48(seed)};
			words[i] = choices[nrand48(seed) % 5];
		}
		pack_and_unpack(count);
	}
}

/* Calls with a counter and a pointer in a note of this kind. Returns how many words they take. */
static uint32_t fill_with_calls(unsigned kind, unsigned calls)
{
	uint64_t *next = words;
	for (uint64_t call = 0; call < calls; call++) {
		*next++ = event_make(100 * call, note_code(kind, 3));
		*next++ = call * 7;
		*next++ = 0x7ffc12340000 - call * 48;
		*next++ = note_code(NOTE_RESULT, 1);
		*next++ = event_make(100 * call, EVENT_FIRST_ID);
		*next++ = event_make(100 * call + 40, EVENT_EXIT);
	}
	return next - words;
}

static void steady_values_take_no_room(void **state)
{
	(void)state;
	assert_in_range(pack_and_unpack(fill_with_calls(NOTE_ARGUMENTS, 5000)).size, 1, 5000);
}

static void only_values_need_the_newer_version(void **state)
{
	(void)state;
	assert_int_equal(pack_and_unpack(fill_with_calls(NOTE_ARGUMENTS, 9)).version, 2);
	assert_int_equal(pack_and_unpack(fill_with_calls(NOTE_TAG, 9)).version, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(any_words_come_back),
	        cmocka_unit_test(steady_values_take_no_room),
	        cmocka_unit_test(only_values_need_the_newer_version),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
