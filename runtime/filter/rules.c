/* Reads and writes rule text. */
#include "rules.h"

#include <errno.h>
#include <string.h>

#include "elf_file.h"
#include "system/files.h"
#include "system/kernel.h"

static const char *const keywords[RULE_KINDS] = {
        [RULE_EXCLUDE] = "exclude",
        [RULE_ONLY] = "only",
        [RULE_EXCLUDE_PATH] = "exclude-path",
        [RULE_INCLUDE_PATH] = "include-path",
        [RULE_TIMED] = "timed",
        [RULE_PATCH_MODULE] = "patch-module",
        [RULE_ARGS] = "args",
};

bool rules_name(const char *text, enum rule_kind kind, const char *name)
{
	struct rule_reader reader = rules_read(text, strlen(text));
	for (struct rule rule; rules_next(&reader, &rule);)
		if (!rule.problem && rule.kind == kind &&
		    (kind == RULE_PATCH_MODULE ? glob_names_library
		                               : glob_names_import)(rule.pattern, name))
			return true;
	return false;
}

const char *rule_keyword(enum rule_kind kind)
{
	return keywords[kind];
}

static bool is_control(char byte)
{
	return (unsigned char)byte < ' ' && byte != '\t';
}

/* The length of the space at the start of a text. Editors and web pages leave invisible ones: the
 * no-break, zero-width and ideographic spaces, and the byte order mark. */
static size_t space_at(const char *at, const char *end)
{
	static const char spaces[][4] = {" ", "\t", "\u00a0", "\u200b", "\u3000", "\ufeff"};
	if (at == end || (*at > ' ' && *at <= '~'))
		return 0;
	for (size_t i = 0; i < sizeof(spaces) / sizeof(*spaces); i++) {
		size_t length = strlen(spaces[i]);
		if ((size_t)(end - at) >= length && memcmp(at, spaces[i], length) == 0)
			return length;
	}
	return 0;
}

static const char *skip_spaces(const char *at, const char *end)
{
	for (size_t length; (length = space_at(at, end));)
		at += length;
	return at;
}

/* Drops the spaces around a line, and its comment. A `#` inside a word belongs to a lambda. */
static struct glob strip_line(const char *at, const char *end)
{
	const char *start = skip_spaces(at, end);
	const char *stop = start;
	for (at = start; at < end;) {
		if (*at == '#' && (at == start || at > stop))
			break;
		stop = at + (*at == '\\' && at + 1 < end ? 2 : 1);
		at = skip_spaces(stop, end);
	}
	return (struct glob){start, (size_t)(stop - start)};
}

static const char *pattern_problem(struct glob pattern)
{
	if (pattern.length > RULE_MAX_PATTERN_BYTES)
		return "the pattern is longer than 16 KiB";
	for (size_t i = 0; i < pattern.length; i++) {
		if (is_control(pattern.text[i]))
			return "the pattern holds a control character; write ? in its place";
	}
	return glob_problem(pattern);
}

static bool is_keyword_letter(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '-' ||
	       byte == '_';
}

static bool is_word(struct glob text, const char *word)
{
	if (text.length != strlen(word))
		return false;
	for (size_t i = 0; i < text.length; i++) {
		if ((text.text[i] | 0x20) != word[i])
			return false;
	}
	return true;
}

static const char *parse_rule(struct glob line, struct rule *rule)
{
	const char *end = line.text + line.length;
	struct glob word = {line.text, 0};
	while (word.length < line.length && is_keyword_letter(word.text[word.length]))
		word.length++;
	const char *after_word = word.text + word.length;
	/* A colon is a slip, but makes it plain that a keyword was meant. */
	bool colon = after_word < end && *after_word == ':' && space_at(after_word + 1, end);
	const char *rest = skip_spaces(after_word + colon, end);
	bool spaced = rest > after_word;

	rule->kind = RULE_EXCLUDE;
	rule->pattern = line;
	for (enum rule_kind kind = 0; kind < RULE_KINDS && (spaced || rest == end); kind++) {
		if (!is_word(word, keywords[kind]))
			continue;
		rule->kind = kind;
		rule->pattern = (struct glob){rest, (size_t)(end - rest)};
		return rest == end ? "a pattern must follow the keyword"
		                   : pattern_problem(rule->pattern);
	}
	if (spaced && !is_word(word, "operator"))
		return "unknown keyword; use exclude, only, exclude-path, include-path or timed";
	return pattern_problem(line);
}

struct rule_reader rules_read(const char *text, size_t length)
{
	return (struct rule_reader){.next = text, .end = length ? text + length : text};
}

bool rules_next(struct rule_reader *reader, struct rule *rule)
{
	while (reader->next != reader->end) {
		const char *start = reader->next;
		const char *stop = start;
		while (stop < reader->end && *stop != '\n' && *stop != '\r')
			stop++;
		bool crlf = reader->end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n';
		reader->next = stop + (stop < reader->end) + crlf;
		reader->line++;

		struct glob line = strip_line(start, stop);
		if (line.length) {
			rule->line = reader->line;
			rule->problem = parse_rule(line, rule);
			return true;
		}
	}
	return false;
}

/* Whether the reader would take this byte for a comment or a stray space. */
static bool needs_quoting(struct glob pattern, size_t i)
{
	char byte = pattern.text[i];
	if (byte == '#')
		return i == 0 || pattern.text[i - 1] == ' ' || pattern.text[i - 1] == '\t';
	return (byte == ' ' || byte == '\t') && (i == 0 || i + 1 == pattern.length);
}

const char *rules_append(char *buffer, size_t capacity, size_t *used, enum rule_kind kind,
                         struct glob pattern)
{
	const char *problem = pattern_problem(pattern);
	if (problem)
		return problem;
	size_t keyword_length = strlen(keywords[kind]);
	size_t needed = keyword_length + pattern.length + sizeof(" \n");
	for (size_t i = 0; i < pattern.length; i++)
		needed += needs_quoting(pattern, i);
	if (*used + needed > capacity)
		return "there are too many rules; use * to cover several names with one";

	char *out = mempcpy(buffer + *used, keywords[kind], keyword_length);
	*out++ = ' ';
	for (size_t i = 0; i < pattern.length; i++) {
		if (pattern.text[i] == '\\')
			*out++ = pattern.text[i++];
		else if (needs_quoting(pattern, i))
			*out++ = '\\';
		*out++ = pattern.text[i];
	}
	*out++ = '\n';
	*out = '\0';
	*used = (size_t)(out - buffer);
	return NULL;
}

static const char *file_problem(void)
{
	/* strerror may allocate, to translate. */
	switch (errno) {
	case ENOENT:
		return "no such file";
	case EACCES:
		return "permission denied";
	case EISDIR:
		return "it is a directory";
	default:
		return "the file cannot be read";
	}
}

/* The buffer has room for one byte past the limit. Reading, not mapping, lets pipes work. */
static const char *read_file(const char *path, char *text, size_t *length)
{
	AUTO_CLOSE int fd = file_open(path, O_RDONLY);
	if (fd < 0)
		return file_problem();
	const char *problem = NULL;
	for (long got = 1; got && !problem;) {
		got = system_call(SYS_read, fd, text + *length, RULES_MAX_BYTES + 1 - *length);
		if (got < 0 && errno != EINTR)
			problem = file_problem();
		else if (got > 0 && (*length += (size_t)got) > RULES_MAX_BYTES)
			problem = "the file is larger than 1 MiB";
	}
	if (!problem && memchr(text, '\0', *length))
		return "it is not UTF-8 text; if it is UTF-16, save it again as UTF-8";
	return problem;
}

const char *rules_append_file(char *buffer, size_t capacity, size_t *used, const char *path,
                              unsigned *line)
{
	*line = 0;
	char *text = memory_map(-1, 0, RULES_MAX_BYTES + 1);
	if (!text)
		return "out of memory";
	size_t length = 0;
	size_t filled = *used;
	const char *problem = read_file(path, text, &length);
	struct rule_reader reader = rules_read(text, length);
	for (struct rule rule; !problem && rules_next(&reader, &rule);) {
		*line = rule.line;
		problem = rule.problem;
		if (!problem)
			problem = rules_append(buffer, capacity, &filled, rule.kind, rule.pattern);
	}
	memory_unmap(text, RULES_MAX_BYTES + 1);
	if (!problem)
		*used = filled;
	if (*used < capacity)
		buffer[*used] = '\0';
	return problem;
}

bool rules_read_note(const struct elf_note *note, struct rule_reader *reader)
{
	if (note->type != RULES_NOTE_TYPE || strcmp(note->owner, RULES_NOTE_OWNER) != 0)
		return false;
	*reader = rules_read(note->content, strnlen(note->content, note->size));
	return true;
}
