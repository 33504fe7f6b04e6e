/* Writes JSON as a stream, holding nothing back. Start with `struct json json = {.out = file}`.
 * `key` names a member of an object, and is NULL in an array or at the top. Strings are repaired
 * to UTF-8, and escaped so that they are also harmless on a terminal and in an HTML script. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define JSON_SCHEMA 1

struct json {
	FILE *out;
	bool compact; /* Otherwise the two outer levels get a line for each item. */
	unsigned depth;
	bool after_item;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text); /* NULL is null. */
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
void json_double(struct json *json, const char *key, double value); /* Not finite is null. */
/* As format_number() writes it, so that it reads back the same. */
void json_exact_number(struct json *json, const char *key, long double value, bool is_float);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* Null unless `known`. */
void json_optional_uint(struct json *json, const char *key, bool known, uint64_t value);

/* Opens the top object and writes "schema". Close it with json_end_object(). */
void json_begin_document(struct json *json);
