/* A set of filter rules, matched exactly against named functions. Serves recorded filters, --hide
 * and --function alike. Any thread may match once the rules are added. */
#pragma once
#include "filter/rules.h"
#include "util/error.h"

struct filter;

/* What rules look at. Any field but the name may be NULL. */
struct filter_subject {
	const char *name, *signature, *symbol, *file;
	const char *module; /* This and the line matter only to labels. */
	unsigned line;
	bool is_import; /* A library's function, as the program calls it. */
};

struct filter *filter_create(void);
/* Its patterns are matched as by filter_view_pattern_matches(). */
struct filter *filter_create_for_view(void);
void filter_destroy(struct filter *filter);

/* A bad pattern is a usage error. Repeated rules count once. */
bool filter_add(struct filter *filter, enum rule_kind kind, const char *pattern, struct error *err);
/* `origin` names the text in the message for a bad line. */
bool filter_add_text(struct filter *filter, const char *text, size_t length, const char *origin,
                     struct error *err);

/* These three take NULL as a filter without rules. */
bool filter_has(const struct filter *filter, enum rule_kind kind);
/* By `exclude`, `exclude-path` and `include-path` rules. A function whose file is unknown is
 * spared by path rules. */
bool filter_excludes(struct filter *filter, const struct filter_subject *subject);
/* Whether --timed or --args names it. */
bool filter_keeps_timed(struct filter *filter, const struct filter_subject *subject);
/* By rules of any one kind. */
bool filter_names(struct filter *filter, enum rule_kind kind, const struct filter_subject *subject);

/* Yields the patterns that have matched nothing so far, then NULL. Start `cursor` at 0. */
const char *filter_next_unmatched(const struct filter *filter, size_t *cursor,
                                  enum rule_kind *kind);

/* One pattern against a function's name, signature and linkage symbol. */
bool filter_pattern_matches(const char *pattern, const struct filter_subject *subject);
/* The same for -f and --hide, which also take the labels that views print. */
bool filter_view_pattern_matches(const char *pattern, const struct filter_subject *subject);

static inline void filter_cleanup(struct filter **filter)
{
	filter_destroy(*filter);
}
