/* Makes names from a profile harmless to print, and measures them. Results do not depend on the
 * locale. The caller frees every returned string. */
#pragma once
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "util/memory.h"

#define UTF8_REPLACEMENT 0xFFFDU

/* Decodes one character and advances past it. A byte that starts no valid sequence yields
 * UTF8_REPLACEMENT. At the end of the string it returns 0 and stays. */
uint32_t utf8_next(const char **text);
void utf8_put(FILE *out, uint32_t character);
/* Whether it could move the cursor, restyle a terminal or reorder a line. */
bool character_is_control(uint32_t character);

/* Valid UTF-8 on one line, with control and direction characters spelled out (\n, \x1b). */
char *text_safe(const char *text);
void text_put(FILE *out, const char *text);
/* Formats, and writes the whole result as text_put() does. */
void text_printf(FILE *out, const char *format, ...) PRINTF_LIKE(2);
/* The same, then ends the line. */
void text_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* The terminal columns that text_put() fills. */
size_t text_width(const char *text);
/* text_safe(), cut in the middle to at most `width` columns. */
char *text_fit(const char *text, size_t width);

/* text_fit(), as the content of an element of HTML or XML. */
void markup_put(FILE *out, const char *text, size_t columns);

/* How many bytes of the text make a first line of at most `width` columns. It ends before a space
 * that is outside brackets, quantities and labels; a word that is too long stays whole. */
size_t text_line_length(const char *text, size_t width);

/* One word that can be pasted from the screen into a shell, quoted only if it has to be. Control
 * characters and stray bytes, which text_put() would change, take the $'...' of bash and zsh. */
char *text_shell_word(const char *text);
/* Words in plain quotes where they need them, separated by spaces. */
char *text_shell_command(const char *const *words, size_t count);

/* Finds the candidate that a mistyped word most likely meant. Start with only `word` set. */
struct suggestion {
	const char *word;
	const char *best; /* Borrowed from the candidates; NULL while none is close. */
	size_t distance;
};
void suggestion_consider(struct suggestion *suggestion, const char *candidate);

/* Formats the variable arguments of the calling function into a new string. */
#define FORMAT_ARGUMENTS(format)                                                                   \
	({                                                                                         \
		char *text_;                                                                       \
		va_list args_;                                                                     \
		va_start(args_, format);                                                           \
		int length_ = vasprintf(&text_, format, args_);                                    \
		va_end(args_);                                                                     \
		if (length_ < 0)                                                                   \
			out_of_memory();                                                           \
		text_;                                                                             \
	})

/* Collects what is written to `stream`. It must stay in place until it is finished. */
struct text_builder {
	FILE *stream;
	char *text;
	size_t size;
};
FILE *text_builder_open(struct text_builder *builder);
char *text_builder_finish(struct text_builder *builder);
