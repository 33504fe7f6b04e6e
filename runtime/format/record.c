#include "format/record.h"

#include <string.h>

/* Each step is a bijection of the state, so a change within one word always shows. */
static uint64_t mix(uint64_t state, uint64_t word)
{
	state = (state ^ word) * 0x9e3779b97f4a7c15ULL;
	return state ^ state >> 29;
}

uint64_t checksum_of(const void *bytes, size_t size, uint64_t seed)
{
	const char *next = bytes;
	uint64_t state = mix(seed, size), word;
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		state = mix(state, word);
	}
	word = 0;
	memcpy(&word, next, size);
	return mix(mix(state, word), RECORD_MAGIC);
}

static uint64_t record_checksum(const struct record_header *header, const void *start)
{
	return checksum_of((const char *)start + sizeof(*header), header->size,
	                   (uint64_t)header->version << 48 | (uint64_t)header->type << 32);
}

size_t record_finish_as(uint16_t version, void *start, enum record_type type, size_t payload_size)
{
	struct record_header header = {RECORD_MAGIC, type, version, payload_size, 0};
	size_t end = sizeof(header) + payload_size, span = record_span(payload_size);
	memset((char *)start + end, 0, span - end);
	header.checksum = record_checksum(&header, start);
	memcpy(start, &header, sizeof(header));
	return span;
}

enum record_state record_check(const void *bytes, size_t available, struct record_header *header)
{
	if (available < sizeof(*header))
		return RECORD_CUT_SHORT;
	memcpy(header, bytes, sizeof(*header));
	if (header->magic != RECORD_MAGIC || header->size > RECORD_MAX_BYTES)
		return RECORD_DAMAGED;
	if (record_span(header->size) > available)
		return RECORD_CUT_SHORT;
	if (header->checksum != record_checksum(header, bytes))
		return RECORD_DAMAGED;
	return header->version > FORMAT_NEWEST_VERSION ? RECORD_NEWER : RECORD_SOUND;
}
