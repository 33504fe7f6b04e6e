/* The figures that belong beside source lines. */
#pragma once
#include "analysis/code_times.h"
#include "analysis/query.h"

/* In the order in which a line's are shown. */
enum remark_kind {
	REMARK_OWN_TIME,   /* Samples in the line's instructions. */
	REMARK_DEFINITION, /* Of the function. */
	REMARK_CALL,       /* The line's calls of the function. */
	REMARK_INLINED,    /* Samples in what the line calls by this name. */
	REMARK_UNPROBED,
};

struct remark {
	const char *file;
	uint32_t line;
	enum remark_kind kind;
	uint32_t function; /* For samples, one of those in which they fell. */
	const char *callee;
	struct profile_totals totals; /* Of a definition or a call. */
	struct code_cost sampled;
};

/* Zero is empty. Use with CLEANUP(remarks_cleanup). */
struct remarks {
	ARRAY(struct remark) list; /* By file, line and kind. */
	size_t left_out;           /* Functions past the limit. */
	/* By code_weight(): in the lines' own instructions and in unprobed code, and where the line
	 * is unknown. */
	uint64_t placed, unplaced;
	struct line_times times;
};

/* For the first query->limit functions. Patterns of files, if any, narrow them. */
struct remarks remarks_find(const struct query *query, const char *const *files, size_t file_count);
void remarks_cleanup(struct remarks *remarks);

static inline bool remark_is_sampled(const struct remark *remark)
{
	return remark->kind != REMARK_DEFINITION && remark->kind != REMARK_CALL;
}
