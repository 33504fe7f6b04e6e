/* A function has a fixed set of spellings, whatever else is in the profile. Its label is the best
 * one that fits and that no other function has, so label_names() needs only the one function. */
#include "text/names.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "text/cxx_name.h"
#include "text/safe.h"
#include "util/cleanup.h"
#include "util/hash.h"

/* A longer name loses its outer scopes even when there is room for them. */
#define COMFORTABLE_WIDTH 44
#define DROPPED_SCOPES "..::"
/* Without vowels, so that a fingerprint spells no word. */
#define FINGERPRINT_LETTERS "bcdfghjkmnpqrstvwxz"
#define SHORTEST_FINGERPRINT 3
#define LONGEST_FINGERPRINT 8
#define ROOM_FOR_SUFFIX 5
/* A name may pass its width by this much to show its class, which says more than a suffix. */
#define ROOM_FOR_CLASS 10

/* Ways to write a name, in the order in which they are tried. */
enum form {
	FORM_PLAIN,
	FORM_OWN_ARGUMENTS, /* The template arguments of the function, but not of its class. */
	FORM_PARAMETERS,
	FORM_ALL_ARGUMENTS,
	FORM_WHOLE_NAME,
	FORM_SIGNATURE,
	FORM_FILE,
	FORM_FILE_AND_LINE,
	FORM_MODULE,
	FORM_PATH,
	FORM_LINE,
	FORM_COUNT,
};

static bool is_cpp(const struct name_parts *function)
{
	return function->signature && strcmp(function->signature, function->name) != 0;
}

/* What follows the name in a form, or NULL when the function has no such form. */
static char *spell_suffix(const struct name_parts *function, enum form form)
{
	const char *file = function->file && *function->file ? function->file : NULL;
	switch (form) {
	case FORM_PLAIN:
		return xstrdup("");
	case FORM_PARAMETERS: {
		const char *name =
		        is_cpp(function) ? strstr(function->signature, function->name) : NULL;
		return name ? cxx_brief_parameters(name + strlen(function->name)) : NULL;
	}
	case FORM_FILE:
		return file ? xasprintf(" (%s)", basename(file)) : NULL;
	case FORM_FILE_AND_LINE:
		return file ? xasprintf(" (%s:%u)", basename(file), function->line) : NULL;
	case FORM_MODULE:
		return function->module ? xasprintf(" (%s)", basename(function->module)) : NULL;
	case FORM_PATH:
		return file ? xasprintf(" (%s)", file) : NULL;
	case FORM_LINE:
		return function->line ? xasprintf(":%u", function->line) : NULL;
	case FORM_SIGNATURE:
		return is_cpp(function) && *function->signature ? xstrdup("") : NULL;
	default:
		return is_cpp(function) ? xstrdup("") : NULL;
	}
}

static struct components components_of(const struct name_parts *function, enum form form)
{
	if (is_cpp(function) && form != FORM_WHOLE_NAME && form != FORM_SIGNATURE)
		return cxx_components(function->name, function->line,
		                      form == FORM_ALL_ARGUMENTS   ? ARGUMENTS_ALL
		                      : form == FORM_OWN_ARGUMENTS ? ARGUMENTS_OWN
		                                                   : ARGUMENTS_NONE);
	struct components whole = {0};
	*ARRAY_PUSH(whole) = xstrdup(form == FORM_SIGNATURE ? function->signature : function->name);
	return whole;
}

/* The spellings in one form, as safe text: first with no scope, then with one more each, up to
 * the first that is wider than max_width. */
static struct components spell(const struct name_parts *function, enum form form, size_t max_width)
{
	struct components spellings = {0};
	CLEANUP(free_cleanup) char *text = spell_suffix(function, form);
	if (!text)
		return spellings;
	CLEANUP(components_cleanup) struct components parts = components_of(function, form);
	for (size_t i = parts.count; i--;) {
		/* Where room is short, a class says more than its "<...>". */
		int bare = (int)strcspn(parts.items[i], "<");
		if (i && i + 2 == parts.count && parts.items[i][bare]) {
			CLEANUP(free_cleanup)
			char *tight =
			        xasprintf(DROPPED_SCOPES "%.*s::%s", bare, parts.items[i], text);
			*ARRAY_PUSH(spellings) = text_safe(tight);
		}
		char *longer =
		        xasprintf("%s%s%s", parts.items[i], i + 1 < parts.count ? "::" : "", text);
		free(text);
		text = longer;
		/* "std::" is no longer than the mark that would stand for it. */
		if (i == 1 && strlen(parts.items[0]) <= strlen("std"))
			continue;
		CLEANUP(free_cleanup)
		char *marked = xasprintf("%s%s", i ? DROPPED_SCOPES : "", text);
		*ARRAY_PUSH(spellings) = text_safe(marked);
		if (text_width(marked) > max_width)
			break;
	}
	return spellings;
}

/* Letters that depend on all that is known of the function, and so are the same in every run. */
static void fingerprint(const struct name_parts *function, char letters[LONGEST_FINGERPRINT])
{
	CLEANUP(free_cleanup)
	char *known = xasprintf("%s %s:%u %s", function->signature ?: function->name,
	                        basename(function->file ?: ""), function->line,
	                        basename(function->module ?: ""));
	unsigned hash;
	HASH_VALUE(known, strlen(known), hash);
	for (size_t i = 0; i < LONGEST_FINGERPRINT; i++, hash /= strlen(FINGERPRINT_LETTERS))
		letters[i] = FINGERPRINT_LETTERS[hash % strlen(FINGERPRINT_LETTERS)];
}

/* Who has a text among their spellings. */
struct claim {
	size_t owner;
	size_t claims; /* 1 as long as only the owner has it. */
	size_t unlabelled, numbered;
	UT_hash_handle hh;
	char text[];
};

static struct claim *claim(struct claim **claims, const char *text, size_t function)
{
	struct claim *found;
	HASH_FIND_STR(*claims, text, found);
	if (!found) {
		found = xcalloc(1, sizeof(*found) + strlen(text) + 1);
		memcpy(found->text, text, strlen(text) + 1);
		HASH_ADD_STR(*claims, text, found);
	}
	found->claims += !found->claims || found->owner != function;
	found->owner = function;
	return found;
}

static void claims_cleanup(struct claim **claims)
{
	struct claim *each = *claims;
	HASH_CLEAR(hh, *claims);
	while (each) {
		struct claim *next = each->hh.next;
		free(each);
		each = next;
	}
}

struct candidate {
	struct claim *family; /* Those with the same last component, who alone can collide. */
	size_t room;
	ARRAY(struct claim *) tried;
};

struct labelling {
	const struct name_parts *functions;
	size_t count;
	struct candidate *candidates;
	char **labels;
	struct claim *claims;
};

static void find_families(struct labelling *work, struct claim **families, size_t width,
                          size_t max_width)
{
	for (size_t i = 0; i < work->count; i++) {
		const struct name_parts *function = &work->functions[i];
		CLEANUP(components_cleanup)
		struct components parts = components_of(function, FORM_PLAIN);
		char *last = parts.items[parts.count - 1];
		size_t needed = strlen(DROPPED_SCOPES) + text_width(last) + ROOM_FOR_SUFFIX;
		last[strcspn(last, "<")] = '\0';
		struct candidate *candidate = &work->candidates[i];
		candidate->family = claim(families, last, i);
		candidate->family->unlabelled++;
		candidate->room = is_cpp(function) ? MIN(MAX(width, needed), max_width) : max_width;
	}
}

/* Whether a spelling is worth its room when a shorter one would do: if it has just one scope, or
 * is whole and not long. */
static bool reads_better(const char *spelling)
{
	bool whole = strncmp(spelling, DROPPED_SCOPES, strlen(DROPPED_SCOPES)) != 0;
	const char *scope_end = cxx_component_end(spelling + (whole ? 0 : strlen(DROPPED_SCOPES)));
	return (*scope_end && !*cxx_component_end(scope_end + strlen("::"))) ||
	       (whole && text_width(spelling) <= COMFORTABLE_WIDTH);
}

static const char *best_spelling(const struct candidate *candidate, size_t room_if_needed)
{
	const char *best = NULL;
	for (size_t i = 0; i < candidate->tried.count; i++) {
		const struct claim *tried = candidate->tried.items[i];
		size_t room = best ? candidate->room : room_if_needed;
		if (tried->claims == 1 && text_width(tried->text) <= room &&
		    (!best || reads_better(tried->text)))
			best = tried->text;
	}
	return best;
}

/* A function that has its label still claims its other spellings, which would select it too. */
static void try_form(struct labelling *work, enum form form, size_t max_width)
{
	for (size_t i = 0; i < work->count; i++) {
		struct candidate *candidate = &work->candidates[i];
		candidate->tried.count = 0;
		if (!candidate->family->unlabelled)
			continue;
		CLEANUP(components_cleanup)
		struct components spellings = spell(&work->functions[i], form, max_width);
		for (size_t k = 0; k < spellings.count; k++)
			*ARRAY_PUSH(candidate->tried) = claim(&work->claims, spellings.items[k], i);
	}
	for (size_t i = 0; i < work->count; i++) {
		size_t room = work->candidates[i].room + (form == FORM_PLAIN ? ROOM_FOR_CLASS : 0);
		const char *best =
		        work->labels[i] ? NULL
		                        : best_spelling(&work->candidates[i], MIN(room, max_width));
		if (best) {
			work->labels[i] = xstrdup(best);
			work->candidates[i].family->unlabelled--;
		}
	}
}

/* The plain form with the suffix, cut in the middle if nothing else makes it fit. */
static char *with_suffix(const struct name_parts *function, const char *suffix, size_t room)
{
	room -= strlen(suffix);
	CLEANUP(components_cleanup) struct components spellings = spell(function, FORM_PLAIN, room);
	const char *best = "";
	for (size_t i = 0; i < spellings.count; i++) {
		if (!i ||
		    (text_width(spellings.items[i]) <= room && reads_better(spellings.items[i])))
			best = spellings.items[i];
	}
	CLEANUP(free_cleanup) char *fitted = text_fit(best, room);
	return xasprintf("%s%s", fitted, suffix);
}

/* For those that no form sets apart within their room. With no letters it only cuts. */
static void try_fingerprints(struct labelling *work, int length)
{
	for (size_t i = 0; i < work->count; i++) {
		struct candidate *candidate = &work->candidates[i];
		if (work->labels[i])
			continue;
		char letters[LONGEST_FINGERPRINT];
		fingerprint(&work->functions[i], letters);
		CLEANUP(free_cleanup)
		char *suffix = xasprintf("%s%.*s", length ? " #" : "", length, letters);
		CLEANUP(free_cleanup)
		char *label = with_suffix(&work->functions[i], suffix, candidate->room);
		candidate->tried.count = 0;
		*ARRAY_PUSH(candidate->tried) = claim(&work->claims, label, i);
	}
	for (size_t i = 0; i < work->count; i++) {
		if (!work->labels[i] && work->candidates[i].tried.items[0]->claims == 1)
			work->labels[i] = xstrdup(work->candidates[i].tried.items[0]->text);
	}
}

/* Functions that are alike in all that is known become "name #1", "name #2". */
static void number_twins(struct labelling *work)
{
	for (size_t i = 0; i < work->count; i++) {
		struct candidate *candidate = &work->candidates[i];
		while (!work->labels[i]) {
			CLEANUP(free_cleanup)
			char *suffix = xasprintf(" #%zu", ++candidate->tried.items[0]->numbered);
			CLEANUP(free_cleanup)
			char *label = with_suffix(&work->functions[i], suffix, candidate->room);
			if (claim(&work->claims, label, i)->claims == 1)
				work->labels[i] = TAKE(label);
		}
	}
}

char **short_names_near(const struct name_parts *functions, size_t count, size_t width,
                        size_t max_width)
{
	max_width = MAX(max_width, NARROWEST_LABEL);
	CLEANUP(free_cleanup) struct candidate *candidates = xcalloc(count, sizeof(*candidates));
	struct labelling work = {functions, count, candidates, xcalloc(count, sizeof(char *)),
	                         NULL};
	CLEANUP(claims_cleanup) struct claim *families = NULL;
	find_families(&work, &families, MAX(width, NARROWEST_LABEL), max_width);
	for (enum form form = FORM_PLAIN; form < FORM_COUNT; form++)
		try_form(&work, form, max_width);
	try_fingerprints(&work, 0);
	for (int length = SHORTEST_FINGERPRINT; length <= LONGEST_FINGERPRINT; length++)
		try_fingerprints(&work, length);
	number_twins(&work);
	for (size_t i = 0; i < count; i++)
		free(candidates[i].tried.items);
	claims_cleanup(&work.claims);
	return work.labels;
}

char **short_names(const struct name_parts *functions, size_t count, size_t max_width)
{
	return short_names_near(functions, count, max_width, max_width);
}

char *short_name(const char *name, size_t max_width)
{
	CLEANUP(free_cleanup)
	char **labels =
	        short_names(&(struct name_parts){.name = name, .signature = ""}, 1, max_width);
	return labels[0];
}

void short_names_free(char **labels, size_t count)
{
	for (size_t i = 0; labels && i < count; i++)
		free(labels[i]);
	free(labels);
}

static bool has_spelling(const struct name_parts *function, const char *text, enum form last_form)
{
	size_t width = text_width(text);
	for (enum form form = FORM_PLAIN; form <= last_form; form++) {
		CLEANUP(components_cleanup)
		struct components spellings = spell(function, form, width);
		for (size_t i = 0; i < spellings.count; i++) {
			if (strcmp(spellings.items[i], text) == 0)
				return true;
		}
		if (form != FORM_PLAIN || !spellings.count || !strstr(text, "..."))
			continue;
		/* A cut inside a wide character leaves a column unused. */
		for (size_t room = width; room <= width + 1; room++) {
			CLEANUP(free_cleanup) char *cut = text_fit(spellings.items[0], room);
			if (strcmp(cut, text) == 0)
				return true;
		}
	}
	return false;
}

/* A quick test that spares most functions being spelled: the first word must be theirs. */
static bool may_name(const char *label, const struct name_parts *function)
{
	label += strspn(label, DROPPED_SCOPES);
	size_t length = 0;
	while (isalnum((unsigned char)label[length]) || label[length] == '_')
		length++;
	return memmem(function->name, strlen(function->name), label, length) != NULL;
}

bool label_names(const char *label, const struct name_parts *function)
{
	if (!may_name(label, function))
		return false;
	if (has_spelling(function, label, FORM_COUNT - 1))
		return true;
	const char *mark = strrchr(label, '#');
	if (!mark || mark == label || mark[-1] != ' ' || !mark[1])
		return false;
	const char *tag = mark + 1;
	char letters[LONGEST_FINGERPRINT];
	fingerprint(function, letters);
	bool numbered = !tag[strspn(tag, "0123456789")];
	if (!numbered && (strlen(tag) > sizeof(letters) || memcmp(tag, letters, strlen(tag)) != 0))
		return false;
	CLEANUP(free_cleanup) char *name = xstrndup(label, (size_t)(mark - 1 - label));
	return has_spelling(function, name, FORM_PLAIN);
}

char *label_as_pattern(const char *label)
{
	static const char any_arguments[] = "<...>";
	bool dropped = strncmp(label, DROPPED_SCOPES, strlen(DROPPED_SCOPES)) == 0;
	if (!dropped && !strstr(label, any_arguments))
		return NULL;
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	if (dropped) {
		fputs("*::", out);
		label += strlen(DROPPED_SCOPES);
	}
	for (const char *at; (at = strstr(label, any_arguments));
	     label = at + strlen(any_arguments))
		fprintf(out, "%.*s<*>", (int)(at - label), label);
	fputs(label, out);
	return text_builder_finish(&builder);
}

const char *label_last_component(const char *label)
{
	for (const char *end; *(end = cxx_component_end(label));)
		label = end + strlen("::");
	return label;
}

char *label_fit(const char *label, size_t width)
{
	for (const char *end; text_width(label) > width && *(end = cxx_component_end(label));)
		label = end + strlen("::");
	if (text_width(label) <= width)
		return xstrdup(label);
	size_t dots = MIN(width, strlen(".."));
	char *cut = xstrdup(label);
	const char *end = label;
	for (size_t i = dots; i < width; i++)
		utf8_next(&end);
	/* Wide characters take two columns each. */
	size_t length = (size_t)(end - label);
	for (cut[length] = '\0'; text_width(cut) + dots > width; cut[length] = '\0')
		while (--length && (cut[length] & 0xc0) == 0x80)
			;
	char *dotted = xasprintf("%s%.*s", cut, (int)dots, "..");
	free(cut);
	return dotted;
}
