#include "analysis/where.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "analysis/query.h"
#include "filter/glob.h"
#include "text/safe.h"
#include "util/cleanup.h"

#define SPACES " \t\r\n"
#define OPERATOR_CHARACTERS "<>=!~"

enum {
	MAX_NAMES_LISTED = 24
};

enum order {
	IS_LESS = 1 << 0,
	IS_EQUAL = 1 << 1,
	IS_GREATER = 1 << 2,
	IS_OTHER = 1 << 3, /* Unequal, and in no order. */
};

static const struct comparison {
	const char *text;
	unsigned accepted; /* enum order */
} comparisons[] = {
        {"<", IS_LESS},
        {"<=", IS_LESS | IS_EQUAL},
        {"=", IS_EQUAL},
        {"==", IS_EQUAL},
        {">=", IS_GREATER | IS_EQUAL},
        {">", IS_GREATER},
        {"!=", ~IS_EQUAL},
        {"~", IS_EQUAL},
        {"!~", ~IS_EQUAL},
};

struct condition {
	char *name, *literal;
	const struct comparison *comparison;
	bool is_number, is_quoted;
	long double number;
};

struct where {
	ARRAY(struct condition) conditions;
	struct call_choices choices;
};

void where_cleanup(struct where **pointer)
{
	struct where *where = *pointer;
	if (!where)
		return;
	for (size_t i = 0; i < where->conditions.count; i++) {
		free(where->conditions.items[i].name);
		free(where->conditions.items[i].literal);
	}
	free(where->conditions.items);
	call_choices_clear(&where->choices);
	free(where);
}

static char *take(const char **text, size_t length)
{
	char *word = xstrndup(*text, length);
	*text += length;
	*text += strspn(*text, SPACES);
	return word;
}

/* NULL if the quote is not closed. A backslash before a quote or another backslash is dropped. */
static char *take_quoted(const char **text)
{
	CLEANUP(free_cleanup) char *word = xstrdup(*text);
	const char *next = *text + 1;
	size_t length = 0;
	for (; *next && *next != **text; next++) {
		next += *next == '\\' && (next[1] == **text || next[1] == '\\');
		word[length++] = *next;
	}
	word[length] = '\0';
	if (!*next)
		return NULL;
	*text = next + 1 + strspn(next + 1, SPACES);
	return TAKE(word);
}

static bool is_pattern(const struct condition *condition)
{
	return strchr(condition->comparison->text, '~');
}

/* Returns what is wrong, or NULL. */
static const char *parse_condition(const char **text, struct condition *condition)
{
	condition->name = take(text, strcspn(*text, SPACES OPERATOR_CHARACTERS));
	if (!*condition->name)
		return "expected the name of an argument, or `result`";
	CLEANUP(free_cleanup) char *comparison = take(text, strspn(*text, OPERATOR_CHARACTERS));
	for (size_t i = 0; i < COUNT_OF(comparisons); i++)
		if (strcmp(comparison, comparisons[i].text) == 0)
			condition->comparison = &comparisons[i];
	if (!condition->comparison)
		return "expected one of < <= == != >= > ~ !~ after the name";
	condition->is_quoted = **text == '"' || **text == '\'';
	condition->literal =
	        condition->is_quoted ? take_quoted(text) : take(text, strcspn(*text, SPACES));
	if (!condition->literal)
		return "a quote is not closed";
	if (!condition->is_quoted && !*condition->literal)
		return "expected a value to compare with";
	char *end;
	condition->number = strtold(condition->literal, &end);
	condition->is_number =
	        end > condition->literal && !*end && !isalpha((unsigned char)*condition->literal);
	if (is_pattern(condition))
		return glob_problem((struct glob){condition->literal, strlen(condition->literal)});
	if (condition->is_quoted || condition->is_number)
		return NULL;
	/* Taken for text, a mistyped number would quietly match nothing, or everything. */
	if (strpbrk(condition->literal, OPERATOR_CHARACTERS "&|"))
		return "conditions are joined by `and`, between spaces";
	return end > condition->literal && !isalpha((unsigned char)*condition->literal)
	               ? "expected a number, or text in quotes"
	               : NULL;
}

struct where *where_parse(const char *expression, struct error *err)
{
	CLEANUP(where_cleanup) struct where *where = xcalloc(1, sizeof(*where));
	const char *next = expression + strspn(expression, SPACES), *problem;
	while (!(problem = parse_condition(&next, ARRAY_PUSH(where->conditions))) && *next) {
		CLEANUP(free_cleanup) char *joint = take(&next, strcspn(next, SPACES));
		if (strcasecmp(joint, "and") != 0 && strcmp(joint, "&&") != 0) {
			problem = "conditions are joined by `and`";
			break;
		}
	}
	if (!problem)
		return TAKE(where);
	fail_usage(err, "--where %s: %s", expression, problem);
	fail_hint(err, "for example: --where 'n > 1000 and path ~ \"*.png\"'");
	return NULL;
}

/* An enumerator is shown without its scope. */
static const char *unscoped(const char *word)
{
	const char *colon = strrchr(word, ':');
	return colon ? colon + 1 : word;
}

/* A literal such as 0.1 is meant as the value's type would hold it, if it can. */
static long double number_for(const struct condition *condition, const struct value *value)
{
	if (value->kind != VALUE_FLOAT)
		return condition->number;
	double rounded =
	        value_is_float(value) ? (float)condition->number : (double)condition->number;
	return isinf(rounded) ? condition->number : rounded;
}

static enum order compare(const struct condition *condition, const struct value *value)
{
	if (condition->is_number && value_is_number(value) && !is_pattern(condition)) {
		long double number = value_number(value), other = number_for(condition, value);
		return number < other    ? IS_LESS
		       : number > other  ? IS_GREATER
		       : number == other ? IS_EQUAL
		                         : IS_OTHER;
	}
	/* Without quotes, NULL is the pointer and no text. */
	bool wants_null = !condition->is_quoted && !is_pattern(condition) &&
	                  strcmp(condition->literal, "NULL") == 0;
	if (value->kind == VALUE_NULL_TEXT || (value->kind == VALUE_TEXT && wants_null))
		return value->kind == VALUE_NULL_TEXT && wants_null ? IS_EQUAL : IS_OTHER;
	CLEANUP(free_cleanup)
	char *text = value->kind == VALUE_TEXT ? xstrdup(value->text) : value_text(value);
	if (is_pattern(condition))
		return glob_matches((struct glob){condition->literal, strlen(condition->literal)},
		                    text)
		               ? IS_EQUAL
		               : IS_OTHER;
	int order =
	        strcmp(text, value->enumerator ? unscoped(condition->literal) : condition->literal);
	if (value->kind != VALUE_TEXT)
		return order ? IS_OTHER : IS_EQUAL;
	return order < 0 ? IS_LESS : order || value->is_cut ? IS_GREATER : IS_EQUAL;
}

/* A value that is unknown meets no condition, and nor does a structure. */
static enum call_choice choose(const struct where *where, const struct call_values *values)
{
	bool meets_all = true;
	for (size_t i = 0; i < where->conditions.count; i++) {
		const struct condition *condition = &where->conditions.items[i];
		struct value value;
		if (!values_find(values, condition->name, &value))
			return CALL_NOT_ASKED;
		meets_all = meets_all && value.kind != VALUE_UNKNOWN &&
		            value.kind != VALUE_STRUCT &&
		            compare(condition, &value) & condition->comparison->accepted;
	}
	return meets_all ? CALL_CHOSEN : CALL_REJECTED;
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	(void)profile;
	struct where *where = context;
	if (call->values) {
		enum call_choice choice = choose(where, call->values);
		call_choices_set(&where->choices, call->values, choice);
	}
	return true;
}

struct replay_listener where_listener(struct where *where)
{
	return (struct replay_listener){.context = where, .leave = on_leave};
}

static bool may_hold_counted(const struct profile *profile)
{
	CLEANUP(free_cleanup) bool *above_counted = functions_above_counted(profile);
	for (size_t id = 0; id < profile->function_count; id++) {
		const struct profile_function *function = &profile->functions[id];
		if (function->recipe && (above_counted[id] || function_is_ever_counted(function)))
			return true;
	}
	return false;
}

typedef ARRAY(char *) name_list;

static void list_name(name_list *names, const char *prefix, const struct value *value)
{
	char *name = xasprintf("%s%s", prefix, value->name);
	CLEANUP(free_cleanup) char *inner = xasprintf("%s.", name);
	size_t at = 0;
	while (at < names->count && strcmp(names->items[at], name) != 0)
		at++;
	if (at < names->count || names->count > MAX_NAMES_LISTED)
		free(name);
	else
		*ARRAY_PUSH(*names) = name;
	struct value_cursor members = value->members;
	for (struct value member; !*prefix && value_next(&members, &member);)
		list_name(names, inner, &member);
}

/* Frees the names. */
static char *join_names(name_list *names)
{
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t i = 0; i < names->count; i++) {
		fprintf(out, "%s%s", i ? ", " : "", i < MAX_NAMES_LISTED ? names->items[i] : "...");
		free(names->items[i]);
	}
	free(names->items);
	return text_builder_finish(&builder);
}

/* The function's value of that name, of which only the type is known. */
static bool find_declared(const struct profile_function *function, const char *name,
                          struct value *value)
{
	return function->recipe &&
	       values_find(&(struct call_values){.recipe = function->recipe}, name, value);
}

static bool require_scalar(const struct profile *profile, const char *name, struct error *err)
{
	struct value value;
	struct value_cursor members = {0};
	for (size_t i = 0; i < profile->function_count; i++) {
		if (!find_declared(&profile->functions[i], name, &value))
			continue;
		if (value.field->kind != FIELD_STRUCT)
			return true;
		members = value.members;
	}
	name_list names = {0};
	CLEANUP(free_cleanup) char *prefix = xasprintf("%s.", name);
	while (value_next(&members, &value))
		list_name(&names, prefix, &value);
	CLEANUP(free_cleanup) char *list = join_names(&names);
	fail(err, "%s is a structure or an array, and cannot be compared", name);
	return *list && fail_hint(err, "name a member: %s", list);
}

static bool can_equal(const struct value *value, const char *word)
{
	const char *known;
	for (size_t i = 0; (known = value_word_at(value, i)); i++)
		if (strcmp(known, unscoped(word)) == 0)
			return true;
	return !value_type_is_integral(value);
}

/* A mistyped enumerator would quietly match nothing, or with != everything. Some function has a
 * value of the condition's name. */
static bool require_word(const struct profile *profile, const struct condition *condition,
                         struct error *err)
{
	if (condition->is_number || is_pattern(condition))
		return true;
	struct value value, example = {0};
	for (size_t i = 0; i < profile->function_count; i++) {
		if (!find_declared(&profile->functions[i], condition->name, &value))
			continue;
		if (can_equal(&value, condition->literal))
			return true;
		if (!example.field || value_word_at(&value, 0))
			example = value;
	}
	struct text_builder builder;
	FILE *out = text_builder_open(&builder);
	for (size_t i = 0; i <= MAX_NAMES_LISTED && value_word_at(&example, i); i++)
		fprintf(out, ", %s", i < MAX_NAMES_LISTED ? value_word_at(&example, i) : "...");
	CLEANUP(free_cleanup) char *words = text_builder_finish(&builder);
	fail(err, "%s cannot be %s", condition->name, condition->literal);
	return fail_hint(err, "it can be: a number%s", words);
}

/* By the alphabet 9 comes after 10, which is not what `>` with a number asks for. */
static bool require_order(const struct profile *profile, const struct condition *condition,
                          struct error *err)
{
	if (!condition->is_number || condition->is_quoted ||
	    !strpbrk(condition->comparison->text, "<>"))
		return true;
	for (size_t i = 0; i < profile->function_count; i++) {
		struct value value;
		if (find_declared(&profile->functions[i], condition->name, &value) &&
		    !value_type_is_text(&value))
			return true;
	}
	fail(err, "%s is text, not a number", condition->name);
	return fail_hint(err, "to compare by the alphabet, put %s in quotes", condition->literal);
}

bool where_finish(struct where *where, const struct profile *profile, struct error *err)
{
	where->choices.may_hold_counted = may_hold_counted(profile);
	for (size_t i = 0; i < where->conditions.count; i++)
		if (!require_value(profile, NULL, 0, where->conditions.items[i].name, err) ||
		    !require_scalar(profile, where->conditions.items[i].name, err) ||
		    !require_word(profile, &where->conditions.items[i], err) ||
		    !require_order(profile, &where->conditions.items[i], err))
			return false;
	return true;
}

const struct call_choices *where_choices(const struct where *where)
{
	return &where->choices;
}

bool require_value(const struct profile *profile, const char *const *patterns, size_t pattern_count,
                   const char *name, struct error *err)
{
	name_list names = {0};
	bool is_found = false;
	uint32_t flags = 0;
	for (size_t i = 0; i < profile->function_count && !is_found; i++) {
		const struct profile_function *function = &profile->functions[i];
		struct call_values values = {.recipe = function->recipe};
		struct value value;
		if (!values.recipe ||
		    (pattern_count && !function_matches(function, patterns, pattern_count)))
			continue;
		is_found = values_find(&values, name, &value);
		flags |= values.recipe->flags;
		for (struct value_cursor cursor = values_arguments(&values);
		     value_next(&cursor, &value);)
			list_name(&names, "", &value);
		if (values_result(&values, &value))
			list_name(&names, "", &value);
	}
	CLEANUP(free_cleanup) char *list = join_names(&names);
	if (is_found)
		return true;
	if (*list) {
		fail(err, "no value is named %s", name);
		return fail_hint(err, "there are: %s", list);
	}
	fail(err, "no values were kept%s%s", pattern_count ? " of " : "",
	     pattern_count ? patterns[0] : "");
	if (flags & RECIPE_IS_UNLISTED)
		return fail_hint(err, "of library calls, only libc's common ones have values; for "
		                      "others use --patch-module, on a library built with -g");
	if (flags & RECIPE_IS_UNDESCRIBED)
		return fail_hint(err, "build with -g, and record again");
	return fail_hint(err, "record with --args %s", pattern_count ? patterns[0] : "PATTERN");
}

bool fail_without_values(const struct profile *profile, const char *const *patterns,
                         size_t pattern_count, const char *name, struct error *err)
{
	fail(err, "no call%s%s has a value for %s", pattern_count ? " of " : "",
	     pattern_count ? patterns[0] : "", name);
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (function->recipe && !function->timed &&
		    (!pattern_count || function_matches(function, patterns, pattern_count)))
			return fail_hint(
			        err, "only timed calls have values, and those of %s were counted",
			        function->name);
	}
	return fail_hint(err, "`instprof replay` shows what was kept; an optimizer may remove a "
	                      "value or inline a call, which -O0 avoids");
}
