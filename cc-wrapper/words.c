#include "words.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "util/cleanup.h"

void words_add(struct words *words, const char *word)
{
	ARRAY_RESERVE(*words, words->count + 2);
	words->items[words->count++] = word;
}

void words_append(struct words *words, const struct words *more)
{
	for (size_t i = 0; i < more->count; i++)
		words_add(words, more->items[i]);
}

void words_add_list(struct words *words, const char *const *list)
{
	for (; *list; list++)
		words_add(words, *list);
}

bool words_contain(const struct words *words, const char *word)
{
	for (size_t i = 0; i < words->count; i++) {
		if (strcmp(words->items[i], word) == 0)
			return true;
	}
	return false;
}

/* Copies one word without its quoting, and returns where it ended. */
static const char *unquote_word(const char *from, char *to)
{
	char quote = '\0';
	for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
		if (*from == '\\' && from[1])
			*to++ = *++from;
		else if (*from == quote)
			quote = '\0';
		else if (!quote && (*from == '\'' || *from == '"'))
			quote = *from;
		else
			*to++ = *from;
	}
	*to = '\0';
	return from;
}

struct words words_split(const char *text)
{
	struct words words = {0};
	if (!text)
		return words;
	char *room = xcalloc(strlen(text) + 1, 1);
	while (*text) {
		if (isspace((unsigned char)*text)) {
			text++;
			continue;
		}
		text = unquote_word(text, room);
		words_add(&words, room);
		room += strlen(room) + 1;
	}
	return words;
}

struct words words_split_at(const char *text, char separator)
{
	struct words words = {0};
	while (text && *text) {
		const char *end = strchrnul(text, separator);
		if (end > text)
			words_add(&words, xstrndup(text, end - text));
		text = *end ? end + 1 : end;
	}
	return words;
}

char *words_join(const struct words *words, const char *separator)
{
	size_t size = 1;
	for (size_t i = 0; i < words->count; i++)
		size += strlen(words->items[i]) + strlen(separator);
	char *text = xcalloc(size, 1);
	char *end = text;
	for (size_t i = 0; i < words->count; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), words->items[i]);
	return text;
}

const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool matches_any(const char *text, const char *const *patterns)
{
	for (; *patterns; patterns++) {
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	}
	return false;
}

char *read_text_file(const char *path)
{
	CLEANUP(file_cleanup) FILE *file = fopen(path, "re");
	if (!file)
		return NULL;
	char *text = NULL;
	size_t size = 0;
	if (getdelim(&text, &size, '\0', file) >= 0)
		return text;
	free(text);
	return ferror(file) ? NULL : xstrdup("");
}

char *text_digest(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return xasprintf("%016" PRIx64, hash);
}
