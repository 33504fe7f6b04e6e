/* Encodes protocol buffers into memory. */
#pragma once
#include <stdint.h>

#include "util/memory.h"

/* Zero is empty. Set `count` to 0 to reuse it. */
typedef ARRAY(unsigned char) protobuf;

void protobuf_free(protobuf *buffer);

void protobuf_number(protobuf *buffer, unsigned field, uint64_t value);
void protobuf_string(protobuf *buffer, unsigned field, const char *text);
/* An element of a packed field. */
void protobuf_varint(protobuf *buffer, uint64_t value);

/* Around a nested message or a packed field. */
size_t protobuf_begin(protobuf *buffer, unsigned field);
void protobuf_end(protobuf *buffer, size_t begun);
