#include "text/json.h"

#include <inttypes.h>
#include <math.h>

#include "text/safe.h"
#include "text/units.h"

#define LEVELS_WITH_LINES 2

static void put_string(FILE *out, const char *text)
{
	putc('"', out);
	while (*text) {
		uint32_t character = utf8_next(&text);
		if (character == '"' || character == '\\')
			fprintf(out, "\\%c", (char)character);
		else if (character_is_control(character) ||
		         (character == '<' && (*text == '/' || *text == '!')))
			fprintf(out, "\\u%04x", character);
		else
			utf8_put(out, character);
	}
	putc('"', out);
}

static bool uses_lines(const struct json *json)
{
	return !json->compact && json->depth > 0 && json->depth <= LEVELS_WITH_LINES;
}

static void begin_item(struct json *json, const char *key)
{
	if (json->after_item && json->depth)
		putc(',', json->out);
	if (uses_lines(json))
		fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
	else if (json->after_item && json->depth && !json->compact)
		putc(' ', json->out);
	if (key) {
		put_string(json->out, key);
		fputs(json->compact ? ":" : ": ", json->out);
	}
	json->after_item = true;
}

static void begin_container(struct json *json, const char *key, char bracket)
{
	begin_item(json, key);
	putc(bracket, json->out);
	json->depth++;
	json->after_item = false;
}

static void end_container(struct json *json, char bracket)
{
	if (uses_lines(json) && json->after_item)
		fprintf(json->out, "\n%*s", 2 * (int)(json->depth - 1), "");
	putc(bracket, json->out);
	json->after_item = true;
	if (--json->depth == 0)
		putc('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
	end_container(json, ']');
}

void json_null(struct json *json, const char *key)
{
	begin_item(json, key);
	fputs("null", json->out);
}

void json_string(struct json *json, const char *key, const char *text)
{
	begin_item(json, key);
	if (text)
		put_string(json->out, text);
	else
		fputs("null", json->out);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_item(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	begin_item(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_double(struct json *json, const char *key, double value)
{
	begin_item(json, key);
	if (isfinite(value))
		fprintf(json->out, "%.15g", value);
	else
		fputs("null", json->out);
}

void json_exact_number(struct json *json, const char *key, long double value, bool is_float)
{
	begin_item(json, key);
	fputs(isfinite(value) ? format_number(value, is_float).text : "null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_item(json, key);
	fputs(value ? "true" : "false", json->out);
}

void json_optional_uint(struct json *json, const char *key, bool known, uint64_t value)
{
	if (known)
		json_uint(json, key, value);
	else
		json_null(json, key);
}

void json_begin_document(struct json *json)
{
	json_begin_object(json, NULL);
	json_uint(json, "schema", JSON_SCHEMA);
}
