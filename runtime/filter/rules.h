/* Rule text: what a filter file holds, and how profiles and binaries carry filters. One rule a
 * line, `KEYWORD PATTERN`; a pattern alone is an `exclude`. Texts can be joined by concatenation.
 * Signal-safe; allocates nothing. */
#pragma once
#include "glob.h"

enum rule_kind {
	RULE_EXCLUDE,      /* Functions by name, signature or linkage symbol. */
	RULE_ONLY,         /* Keep only these functions and the calls under them. */
	RULE_EXCLUDE_PATH, /* Functions defined in or under a path. */
	RULE_INCLUDE_PATH, /* Exclude every function that no such rule covers. */
	RULE_TIMED,        /* --lean never leaves these functions to be counted. */
	RULE_PATCH_MODULE, /* Libraries to put probes into: by file name or, with a slash, by path.
	                    */
	RULE_ARGS,         /* Their values are kept, and so they are timed. */
	RULE_KINDS
};

enum {
	RULES_MAX_BYTES = 1 << 20,
	RULE_MAX_PATTERN_BYTES = 1 << 14
};

/* A binary carries rules in allocated ELF notes with this owner and type, 4-byte aligned. The
 * descriptor is rule text. All the notes of a module apply to all of its functions. */
#define RULES_NOTE_SECTION ".note.instprof.rules"
#define RULES_NOTE_OWNER "instprof"
enum {
	RULES_NOTE_TYPE = 0x52554c45
};

struct rule {
	enum rule_kind kind;
	struct glob pattern; /* Points into the text. */
	unsigned line;       /* From 1. */
	const char *problem; /* Why the line is bad, or NULL. If set, only `line` is valid. */
};

struct rule_reader {
	const char *next, *end;
	unsigned line;
};

/* Borrows the text. Comments, blank lines, CRLF, a BOM and stray spaces are skipped. */
struct rule_reader rules_read(const char *text, size_t length);
/* Yields each rule and each bad line; false at the end. */
bool rules_next(struct rule_reader *reader, struct rule *rule);

/* Whether a rule of that kind matches a library's path, or the symbol of an import. */
bool rules_name(const char *text, enum rule_kind kind, const char *name);

const char *rule_keyword(enum rule_kind kind);

/* Appends a rule's line, and a null byte that `used` does not count, to the rule text in buffer.
 * Returns what is wrong (a bad pattern, no room), or NULL. */
const char *rules_append(char *buffer, size_t capacity, size_t *used, enum rule_kind kind,
                         struct glob pattern);

/* Appends the rules of a filter file. Returns what is wrong, or NULL; `line` is then the bad
 * line, or 0 when the file as a whole is at fault. */
const char *rules_append_file(char *buffer, size_t capacity, size_t *used, const char *path,
                              unsigned *line);

struct elf_note;
/* False for a note of another kind. */
bool rules_read_note(const struct elf_note *note, struct rule_reader *reader);
