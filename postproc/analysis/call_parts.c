#include "analysis/call_parts.h"

#include "util/hash.h"

struct part_key {
	uint32_t function, part;
};

/* One part of one function, over the calls that had that part. */
struct part_statistics {
	struct part_key key;
	struct histogram calls, amounts[GAUGES];
	UT_hash_handle hh;
};

static struct part_statistics *find_statistics(const struct part_medians *medians,
                                               struct part_key key)
{
	struct part_statistics *statistics;
	unsigned hash = hash_pair(key.function, key.part);
	HASH_FIND_BYHASHVALUE(hh, medians->statistics, &key, sizeof(key), hash, statistics);
	return statistics;
}

void part_medians_add(struct part_medians *medians, uint32_t function, const struct call_part *part)
{
	struct part_key key = {function, part->function};
	struct part_statistics *statistics = find_statistics(medians, key);
	if (!statistics) {
		statistics = xcalloc(1, sizeof(*statistics));
		statistics->key = key;
		unsigned hash = hash_pair(key.function, key.part);
		HASH_ADD_BYHASHVALUE(hh, medians->statistics, key, sizeof(key), hash, statistics);
	}
	histogram_add(&statistics->calls, part->calls);
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		histogram_add(&statistics->amounts[gauge], part->amounts[gauge]);
}

struct call_part part_medians_find(const struct part_medians *medians, uint32_t function,
                                   uint32_t part)
{
	const struct part_statistics *whole =
	        find_statistics(medians, (struct part_key){function, WHOLE_CALL});
	const struct part_statistics *own =
	        find_statistics(medians, (struct part_key){function, part});
	struct call_part typical = {.function = part};
	if (!whole || !own)
		return typical;
	/* Calls without this part count as zeros, which come before everything in the histogram. */
	double with = (double)histogram_count(&own->calls);
	double above_zero = with - (double)histogram_count(&whole->calls) / 2;
	if (above_zero <= 0)
		return typical;
	double percent = 100 * above_zero / with;
	typical.calls = histogram_percentile(&own->calls, percent);
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		typical.amounts[gauge] = histogram_percentile(&own->amounts[gauge], percent);
	return typical;
}

void part_medians_clear(struct part_medians *medians)
{
	struct part_statistics *statistics = medians->statistics;
	HASH_CLEAR(hh, medians->statistics);
	while (statistics) {
		struct part_statistics *next = statistics->hh.next;
		histogram_clear(&statistics->calls);
		for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
			histogram_clear(&statistics->amounts[gauge]);
		free(statistics);
		statistics = next;
	}
}
