/* Matches patterns by backtracking to the last star only, which needs no memory. */
#include "glob.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

/* Reads one character. A byte that is not part of a UTF-8 sequence is a character by itself. */
static uint32_t take_character(const char **at, const char *end)
{
	uint32_t character = (unsigned char)*(*at)++;
	if (character < 0xc0)
		return character;
	for (int more = 3; more && *at < end && (**at & 0xc0) == 0x80; more--)
		character = character << 8 | (unsigned char)*(*at)++;
	return character;
}

static uint32_t take_quoted(const char **at, const char *end)
{
	if (**at == '\\' && *at + 1 < end)
		++*at;
	return take_character(at, end);
}

static bool opens_set(const char *at, const char *end)
{
	return *at == '[' && !(at + 1 < end && at[1] == ']');
}

/* Moves past a set and says whether it holds the character. Sets `at` to NULL if it never ends. */
static bool take_set(const char **at, const char *end, uint32_t character)
{
	const char *next = *at + 1;
	bool negated = next < end && (*next == '!' || *next == '^');
	bool held = false;
	next += negated;
	while (next < end && *next != ']') {
		uint32_t low = take_quoted(&next, end);
		uint32_t high = low;
		if (end - next >= 2 && *next == '-' && next[1] != ']') {
			next++;
			high = take_quoted(&next, end);
		}
		held |= low <= character && character <= high;
	}
	*at = next < end ? next + 1 : NULL;
	return held != negated;
}

/* Moves past one element other than a star, and says whether it accepts the character. */
static bool take_element(const char **at, const char *end, uint32_t character)
{
	if (**at == '?') {
		++*at;
		return true;
	}
	if (!opens_set(*at, end))
		return take_quoted(at, end) == character;
	bool held = take_set(at, end, character);
	if (*at)
		return held;
	*at = end;
	return false;
}

const char *glob_problem(struct glob pattern)
{
	if (!pattern.length)
		return "the pattern is empty";
	const char *end = pattern.text + pattern.length;
	for (const char *at = pattern.text; at < end;) {
		if (*at == '\\' && at + 1 == end)
			return "the pattern ends in a backslash; write \\\\ for a real one";
		if (opens_set(at, end))
			take_set(&at, end, 0);
		else
			take_quoted(&at, end);
		if (!at)
			return "a [ is never closed; write \\[ for a real one";
	}
	return NULL;
}

enum match_flags {
	STARS_COVER_UNKNOWN = 1, /* Nothing but a star accepts GLOB_UNKNOWN. */
	END_AT_SLASH = 2,        /* The pattern may end where a folder's name does. */
};

static bool match(struct glob pattern, const char *text, const char *text_end, unsigned flags)
{
	const char *at = pattern.text;
	const char *end = at + pattern.length;
	const char *after_star = NULL;
	const char *star_text = NULL;
	while (text < text_end) {
		if (at == end && (flags & END_AT_SLASH) && *text == '/')
			return true;
		if (at < end && *at == '*') {
			after_star = ++at;
			star_text = text;
			if (at == end)
				return true;
			continue;
		}
		uint32_t character = take_character(&text, text_end);
		bool unknown = (flags & STARS_COVER_UNKNOWN) && character == GLOB_UNKNOWN;
		if (at < end && !unknown && take_element(&at, end, character))
			continue;
		if (!after_star)
			return false;
		take_character(&star_text, text_end);
		text = star_text;
		at = after_star;
	}
	while (at < end && *at == '*')
		at++;
	return at == end;
}

static bool match_whole(struct glob pattern, const char *text, unsigned flags)
{
	size_t length = strlen(text);
	return (length == pattern.length && memcmp(text, pattern.text, length) == 0) ||
	       match(pattern, text, text + length, flags);
}

bool glob_matches(struct glob pattern, const char *text)
{
	return match_whole(pattern, text, 0);
}

bool glob_surely_matches(struct glob pattern, const char *text)
{
	return match_whole(pattern, text, STARS_COVER_UNKNOWN);
}

bool glob_may_match(struct glob pattern, const char *text)
{
	const char *unknown = strchr(text, GLOB_UNKNOWN);
	if (!unknown)
		return glob_matches(pattern, text);

	/* Only the known beginning can rule a match out. */
	size_t known = (size_t)(unknown - text);
	if (known <= pattern.length && memcmp(text, pattern.text, known) == 0)
		return true;
	const char *at = pattern.text;
	const char *end = at + pattern.length;
	while (text < unknown) {
		if (at < end && *at == '*')
			return true;
		if (at == end || !take_element(&at, end, take_character(&text, unknown)))
			return false;
	}
	return true;
}

bool glob_covers_path(struct glob pattern, const char *path)
{
	while (pattern.length > 2 && memcmp(pattern.text, "./", 2) == 0) {
		pattern.text += 2;
		pattern.length -= 2;
	}
	bool rooted = pattern.length && pattern.text[0] == '/';
	while (pattern.length && pattern.text[pattern.length - 1] == '/')
		pattern.length--;

	const char *end = path + strlen(path);
	for (const char *start = path;;) {
		size_t length = pattern.length;
		bool literal = (size_t)(end - start) >= length &&
		               memcmp(start, pattern.text, length) == 0 &&
		               (start[length] == '/' || !start[length]);
		if (literal || match(pattern, start, end, END_AT_SLASH))
			return true;
		start = strchr(start, '/');
		if (rooted || !start)
			return false;
		start++;
	}
}

bool glob_names_library(struct glob pattern, const char *path)
{
	if (memchr(pattern.text, '/', pattern.length))
		return glob_covers_path(pattern, path);
	const char *slash = strrchr(path, '/');
	char name[NAME_MAX + 1] = "";
	memcpy(name, slash ? slash + 1 : path, strnlen(slash ? slash + 1 : path, NAME_MAX));
	for (char *dot; !glob_matches(pattern, name); *dot = '\0')
		if (!(dot = strrchr(name, '.')))
			return false;
	return true;
}

static void drop_ending(char *name, const char *ending)
{
	size_t length = strlen(name), size = strlen(ending);
	if (length > size && strcmp(name + length - size, ending) == 0)
		name[length - size] = '\0';
}

bool glob_names_import(struct glob pattern, const char *symbol)
{
	static const char standard[] = "__isoc99_";
	char copy[32] = "", *name = copy;
	size_t length = strlen(symbol);
	if (glob_matches(pattern, symbol))
		return true;
	if (length >= sizeof(copy))
		return false;
	memcpy(copy, symbol, length + 1);
	if (strncmp(name, standard, strlen("__isoc")) == 0) {
		name += strlen(standard);
	} else if (strncmp(name, "__", 2) == 0) {
		drop_ending(name, "_chk");
		drop_ending(name, "_2");
		if (strlen(name) < length)
			name += strlen("__");
	}
	drop_ending(name, "64");
	return glob_matches(pattern, name);
}
