/* Lists of command-line words, and the text that they are split from.
 * A wrapper lives for one command, so nothing here or in its other modules is ever freed. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "util/memory.h"

/* Zero is empty. Once it has a word, `items` ends with NULL, as exec wants. Words are borrowed. */
struct words {
	const char **items;
	size_t count, capacity;
};

void words_add(struct words *words, const char *word);
void words_append(struct words *words, const struct words *more);
/* Takes a list that ends with NULL. */
void words_add_list(struct words *words, const char *const *list);
bool words_contain(const struct words *words, const char *word);

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define WORDS_ADD(words, ...) words_add_list(words, LIST(__VA_ARGS__))

/* Splits as compilers split a response file: at white space, minding quotes and backslashes.
 * NULL has no words. */
struct words words_split(const char *text);
/* Splits at each separator, dropping empty pieces. NULL has none. */
struct words words_split_at(const char *text, char separator);
char *words_join(const struct words *words, const char *separator);

/* Returns what follows the prefix, or NULL if the text does not start with it. */
const char *after_prefix(const char *text, const char *prefix);
/* Whether the text matches any of a NULL-ended list of glob patterns. */
bool matches_any(const char *text, const char *const *patterns);

/* Returns the file's text, or NULL with errno set. */
char *read_text_file(const char *path);
/* Sixteen hexadecimal digits that stand for the text. */
char *text_digest(const char *text);
