#include "export/protobuf.h"

#include <stdlib.h>
#include <string.h>

enum {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2,
	VARINT_MAX_BYTES = 10,
};

void protobuf_free(protobuf *buffer)
{
	free(buffer->items);
}

static size_t encode_varint(unsigned char *out, uint64_t value)
{
	size_t size = 0;
	for (; value >= 0x80; value >>= 7)
		out[size++] = (unsigned char)(value | 0x80);
	out[size++] = (unsigned char)value;
	return size;
}

void protobuf_varint(protobuf *buffer, uint64_t value)
{
	if (buffer->capacity - buffer->count < VARINT_MAX_BYTES)
		ARRAY_RESERVE(*buffer, buffer->count + VARINT_MAX_BYTES);
	buffer->count += encode_varint(buffer->items + buffer->count, value);
}

void protobuf_number(protobuf *buffer, unsigned field, uint64_t value)
{
	protobuf_varint(buffer, field << 3 | WIRE_VARINT);
	protobuf_varint(buffer, value);
}

void protobuf_string(protobuf *buffer, unsigned field, const char *text)
{
	size_t length = strlen(text);
	protobuf_varint(buffer, field << 3 | WIRE_LENGTH);
	protobuf_varint(buffer, length);
	ARRAY_RESERVE(*buffer, buffer->count + length);
	memcpy(buffer->items + buffer->count, text, length);
	buffer->count += length;
}

/* Leaves one byte for the length, which is enough for most messages. */
size_t protobuf_begin(protobuf *buffer, unsigned field)
{
	protobuf_varint(buffer, field << 3 | WIRE_LENGTH);
	protobuf_varint(buffer, 0);
	return buffer->count;
}

void protobuf_end(protobuf *buffer, size_t begun)
{
	size_t length = buffer->count - begun;
	unsigned char prefix[VARINT_MAX_BYTES];
	size_t extra = encode_varint(prefix, length) - 1;
	if (extra) {
		ARRAY_RESERVE(*buffer, buffer->count + extra);
		memmove(buffer->items + begun + extra, buffer->items + begun, length);
		buffer->count += extra;
	}
	memcpy(buffer->items + begun - 1, prefix, extra + 1);
}
