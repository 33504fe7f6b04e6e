#include "text/safe.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "util/cleanup.h"

#define ELLIPSIS "..."

FILE *text_builder_open(struct text_builder *builder)
{
	builder->stream = open_memstream(&builder->text, &builder->size);
	if (!builder->stream)
		out_of_memory();
	return builder->stream;
}

char *text_builder_finish(struct text_builder *builder)
{
	if (fclose(TAKE(builder->stream)) != 0)
		out_of_memory();
	return TAKE(builder->text);
}

uint32_t utf8_next(const char **text)
{
	static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)*text;
	if (bytes[0])
		++*text;
	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
		return UTF8_REPLACEMENT;

	unsigned following = 1 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
	uint32_t character = bytes[0] & (0x3FU >> following);
	for (unsigned i = 1; i <= following; i++) {
		if ((bytes[i] & 0xC0) != 0x80)
			return UTF8_REPLACEMENT;
		character = character << 6 | (bytes[i] & 0x3F);
	}
	bool surrogate = character >= 0xD800 && character <= 0xDFFF;
	if (character < smallest[following] || character > 0x10FFFF || surrogate)
		return UTF8_REPLACEMENT;
	*text += following;
	return character;
}

void utf8_put(FILE *out, uint32_t character)
{
	static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
	int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	putc((int)(lead[following] | character >> (6 * following)), out);
	while (following--)
		putc((int)(0x80 | (character >> (6 * following) & 0x3F)), out);
}

bool character_is_control(uint32_t character)
{
	bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202E) ||
	                          (character >= 0x2066 && character <= 0x2069);
	return character < 0x20 || (character >= 0x7F && character < 0xA0) || breaks_or_reorders;
}

struct spelling {
	char text[12];
};

static struct spelling spell_out(uint32_t control)
{
	struct spelling spelling;
	if (control == '\n')
		return (struct spelling){"\\n"};
	if (control == '\r')
		return (struct spelling){"\\r"};
	if (control == '\t')
		return (struct spelling){"\\t"};
	snprintf(spelling.text, sizeof(spelling.text), control < 0x80 ? "\\x%02x" : "\\u%04x",
	         control);
	return spelling;
}

static size_t printable_ascii_span(const char *text)
{
	size_t length = 0;
	while ((unsigned char)text[length] >= ' ' && (unsigned char)text[length] <= '~')
		length++;
	return length;
}

void text_put(FILE *out, const char *text)
{
	for (;;) {
		size_t plain = printable_ascii_span(text);
		fwrite(text, 1, plain, out);
		text += plain;
		if (!*text)
			return;
		uint32_t character = utf8_next(&text);
		if (character_is_control(character))
			fputs(spell_out(character).text, out);
		else
			utf8_put(out, character);
	}
}

char *text_safe(const char *text)
{
	if (!text[printable_ascii_span(text)])
		return xstrdup(text);
	struct text_builder builder;
	text_put(text_builder_open(&builder), text);
	return text_builder_finish(&builder);
}

void text_printf(FILE *out, const char *format, ...)
{
	CLEANUP(free_cleanup) char *text = FORMAT_ARGUMENTS(format);
	text_put(out, text);
}

void text_line(FILE *out, const char *format, ...)
{
	CLEANUP(free_cleanup) char *text = FORMAT_ARGUMENTS(format);
	text_put(out, text);
	putc('\n', out);
}

static locale_t unicode_locale;

static void load_unicode_locale(void)
{
	static const char *const names[] = {"C.UTF-8", "en_US.UTF-8", ""};
	for (size_t i = 0; i < COUNT_OF(names) && !unicode_locale; i++)
		unicode_locale = newlocale(LC_CTYPE_MASK, names[i], NULL);
}

static size_t character_width(uint32_t character)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (character_is_control(character))
		return strlen(spell_out(character).text);
	if (character < 0x80)
		return 1;

	pthread_once(&once, load_unicode_locale);
	locale_t previous = uselocale(unicode_locale);
	int width = wcwidth((wchar_t)character);
	uselocale(previous);
	return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
	size_t width = printable_ascii_span(text);
	for (text += width; *text;)
		width += character_width(utf8_next(&text));
	return width;
}

/* Advances over as many characters as fit in `room` columns, and returns their width. */
static size_t skip_columns(const char **text, size_t room)
{
	size_t used = 0;
	for (const char *next = *text; *next; *text = next) {
		size_t width = character_width(utf8_next(&next));
		if (used + width > room)
			break;
		used += width;
	}
	return used;
}

char *text_fit(const char *text, size_t width)
{
	char *safe = text_safe(text);
	size_t whole = text_width(safe);
	if (whole <= width)
		return safe;

	size_t dots = width < strlen(ELLIPSIS) ? width : strlen(ELLIPSIS);
	const char *head_end = safe;
	skip_columns(&head_end, (width - dots) / 2);
	const char *tail = head_end;
	size_t excess = whole - (width - dots);
	if (skip_columns(&tail, excess) < excess)
		skip_columns(&tail, 2); /* The cut fell inside a wide character. */

	char *cut =
	        xasprintf("%.*s%.*s%s", (int)(head_end - safe), safe, (int)dots, ELLIPSIS, tail);
	free(safe);
	return cut;
}

/* Whether " #kqz", " (a.c:12)" or " const" stands here, which belong to the name before them. */
static bool ends_label(const char *at)
{
	if (*at != ' ')
		return false;
	return at[1] == '#' || (at[1] == '(' && at[1 + strcspn(at + 1, " )")] == ')') ||
	       (at[-1] == ')' && strncmp(at, " const", strlen(" const")) == 0);
}

size_t text_line_length(const char *text, size_t width)
{
	size_t indent = strspn(text, " ");
	size_t length = 0;
	size_t depth = 0;
	for (size_t at = indent, word = indent;; at++) {
		/* The arrows of a path stand between spaces, and are no brackets. */
		bool arrow = at > indent && text[at - 1] == ' ' && text[at] && text[at + 1] == ' ';
		if (text[at] && !arrow && strchr("(<[", text[at]))
			depth++;
		else if (depth && text[at] && strchr(")>]", text[at]))
			depth--;
		if (text[at] && (text[at] != ' ' || depth))
			continue;
		bool in_quantity = text[at] && isdigit((unsigned char)text[word]);
		word = at + 1;
		if (in_quantity || ends_label(text + at))
			continue;
		CLEANUP(free_cleanup) char *line = xstrndup(text, at);
		if (length && text_width(line) > width)
			return length;
		length = at;
		if (!text[at])
			return length;
	}
}

static void put_shell_word(FILE *out, const char *word)
{
	bool plain = *word != '\0';
	for (const char *c = word; *c; c++)
		plain = plain && (isalnum((unsigned char)*c) || strchr("_-+=.,/:@%", *c));
	if (plain) {
		fputs(word, out);
		return;
	}
	putc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			putc(*word, out);
	}
	putc('\'', out);
}

char *text_shell_command(const char *const *words, size_t count)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t i = 0; i < count; i++) {
		if (i)
			putc(' ', out);
		put_shell_word(out, words[i]);
	}
	return text_builder_finish(&builder);
}

char *text_shell_word(const char *text)
{
	CLEANUP(free_cleanup) char *shown = text_safe(text);
	if (strcmp(shown, text) == 0)
		return text_shell_command(&text, 1);
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	fputs("$'", out);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c == '\n')
			fputs("\\n", out);
		else if (*c < ' ' || *c > '~')
			fprintf(out, "\\%03o", *c);
		else
			fprintf(out, "%s%c", strchr("\\'", *c) ? "\\" : "", *c);
	}
	putc('\'', out);
	return text_builder_finish(&builder);
}

#define LONGEST_SUGGESTION 64

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;
			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word);
	size_t candidate_length = strlen(candidate);
	if (length == 0 || length > LONGEST_SUGGESTION || candidate_length > LONGEST_SUGGESTION)
		return;
	size_t distance =
	        strncmp(candidate, suggestion->word, length) == 0
	                ? 1
	                : edit_distance(suggestion->word, length, candidate, candidate_length);
	if (distance > 1 + length / 4 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}

void markup_put(FILE *out, const char *text, size_t columns)
{
	CLEANUP(free_cleanup) char *safe = text_fit(text, columns);
	const char *at = safe;
	for (uint32_t character; (character = utf8_next(&at));) {
		if (character == '<' || character == '>' || character == '&')
			fprintf(out, "&#%u;", character);
		else if (character == 0xFFFE || character == 0xFFFF) /* XML forbids them. */
			utf8_put(out, UTF8_REPLACEMENT);
		else
			utf8_put(out, character);
	}
}
