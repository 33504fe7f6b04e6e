#include "analysis/value_groups.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "format/record.h"
#include "util/cleanup.h"

enum {
	MAX_GROUPS = 20000,
	/* More different numbers than this go into ranges. */
	MAX_NUMBERS = 32,
	/* If the largest is this many times the smallest, each range is twice as wide as the last.
	 */
	WIDE_RATIO = 16,
	EVEN_RANGES = 16,
};

static void groups_clear(value_group_list *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		free(groups->items[i].label);
		free(groups->items[i].example);
		histogram_clear(&groups->items[i].durations);
	}
	free(groups->items);
}

void value_grouping_cleanup(struct value_grouping *grouping)
{
	groups_clear(&grouping->groups);
	groups_clear(&grouping->magnitudes);
	id_map_clear(&grouping->ids);
	id_map_clear(&grouping->magnitude_ids);
	selection_cleanup(&grouping->selection);
}

static struct value_group *group_for(value_group_list *groups, struct id_map *ids, uint64_t key)
{
	uint32_t id = id_map_intern(ids, key, groups->count);
	return id < groups->count ? &groups->items[id] : ARRAY_PUSH(*groups);
}

static void add_group(struct value_group *sum, const struct value_group *part)
{
	sum->low = sum->calls ? MIN(sum->low, part->low) : part->low;
	sum->high = sum->calls ? MAX(sum->high, part->high) : part->high;
	sum->is_numeric = part->is_numeric;
	sum->is_float = part->is_float && (sum->is_float || !sum->calls);
	sum->calls += part->calls;
	sum->inclusive_ns += part->inclusive_ns;
	sum->exclusive_ns += part->exclusive_ns;
	for (size_t i = 0; i < MAX_COUNTERS; i++) {
		sum->counts.of[i].exclusive += part->counts.of[i].exclusive;
		sum->counts.of[i].inclusive += part->counts.of[i].inclusive;
	}
	histogram_merge(&sum->durations, &part->durations);
}

static void add_call(struct value_group *group, const struct value_group *call)
{
	add_group(group, call);
	histogram_add(&group->durations, call->inclusive_ns);
}

static uint64_t magnitude_of(long double number)
{
	return number == 0 ? 0 : id_pair(1 + (number < 0), ilogbl(number));
}

static bool is_quantity(const struct value *value)
{
	return value_is_number(value) && value->kind != VALUE_POINTER &&
	       value->kind != VALUE_BOOL && !value->enumerator && isfinite(value_number(value));
}

static bool on_leave(void *context, const struct profile *profile, const struct replay_call *call)
{
	struct value_grouping *grouping = context;
	struct value value;
	/* A fiber's call counts with its last stretch, which has its whole time and its result. */
	if (call->suspended || (call->inherited && !call->resumed) ||
	    !selection_has(&grouping->selection, profile, call->function))
		return true;
	if (!call->values || !values_find(call->values, grouping->name, &value)) {
		grouping->valueless_calls++;
		return true;
	}
	struct value_group one = {
	        .is_numeric = is_quantity(&value),
	        .is_float = value_is_float(&value),
	        .calls = 1,
	        .counts = replay_call_counts(call),
	        .inclusive_ns =
	                call->duration_ns -
	                (grouping->cpu_time ? MIN(call->off_cpu_ns, call->duration_ns) : 0)};
	one.exclusive_ns = MIN(call->exclusive_ns, one.inclusive_ns);
	if (one.is_numeric) {
		one.low = one.high = value_number(&value);
		add_call(group_for(&grouping->magnitudes, &grouping->magnitude_ids,
		                   magnitude_of(one.low)),
		         &one);
	}
	CLEANUP(free_cleanup) char *label = one.is_numeric ? NULL : value_text(&value);
	uint64_t key = label ? checksum_of(label, strlen(label), 0)
	                     : checksum_of(&value.bits, sizeof(value.bits), value.kind);
	bool is_rest =
	        grouping->groups.count >= MAX_GROUPS && id_map_find(&grouping->ids, key) == ID_NONE;
	grouping->has_overflowed |= is_rest && one.is_numeric;
	if (is_rest && one.is_numeric)
		return true;
	struct value_group *group = group_for(&grouping->groups, &grouping->ids, is_rest ? 0 : key);
	if (!group->calls) {
		group->label = is_rest ? xstrdup("(other values)") : value_text(&value);
		group->example = is_rest ? NULL : call_values_copy(call->values);
	}
	add_call(group, &one);
	return true;
}

struct replay_listener value_grouping_listener(struct value_grouping *grouping)
{
	return (struct replay_listener){.context = grouping, .leave = on_leave};
}

static int compare_groups(const void *left, const void *right)
{
	const struct value_group *a = left, *b = right;
	if (a->is_numeric != b->is_numeric)
		return b->is_numeric - a->is_numeric;
	if (a->is_numeric)
		return (a->low > b->low) - (a->low < b->low);
	return ((a->inclusive_ns < b->inclusive_ns) - (a->inclusive_ns > b->inclusive_ns))
	               ?: strcmp(a->label, b->label);
}

static void sort_groups(value_group_list *groups)
{
	if (groups->count)
		qsort(groups->items, groups->count, sizeof(*groups->items), compare_groups);
}

/* Of a round width: 1, 2 or 5 times a power of ten. */
static void make_even_ranges(struct value_grouping *grouping, size_t numbers)
{
	const struct value_group *groups = grouping->groups.items;
	long double least = (groups[numbers - 1].low - groups->low) / EVEN_RANGES;
	long double width = powl(10, floorl(log10l(least)));
	width *= least <= width ? 1 : least <= 2 * width ? 2 : least <= 5 * width ? 5 : 10;
	groups_clear(&grouping->magnitudes);
	id_map_clear(&grouping->magnitude_ids);
	grouping->magnitudes = (value_group_list){0};
	long double first = floorl(groups->low / width);
	for (size_t i = 0; i < numbers; i++)
		add_group(group_for(&grouping->magnitudes, &grouping->magnitude_ids,
		                    (uint64_t)(floorl(groups[i].low / width) - first)),
		          &groups[i]);
}

static void make_ranges(struct value_grouping *grouping)
{
	value_group_list *groups = &grouping->groups, *ranges = &grouping->magnitudes;
	size_t numbers = 0;
	sort_groups(groups);
	while (numbers < groups->count && groups->items[numbers].is_numeric)
		numbers++;
	if (numbers <= MAX_NUMBERS && !grouping->has_overflowed)
		return;
	if (!grouping->has_overflowed && groups->items->low > 0 &&
	    groups->items[numbers - 1].low < WIDE_RATIO * groups->items->low)
		make_even_ranges(grouping, numbers);
	for (struct value_group *range = ranges->items; range < ranges->items + ranges->count;
	     range++)
		range->label =
		        range->low == range->high
		                ? xasprintf("%.17Lg", range->low)
		                : xasprintf("%.*Lg to %.*Lg",
		                            floorl(range->low) == range->low ? 20 : 6, range->low,
		                            floorl(range->high) == range->high ? 20 : 6,
		                            range->high);
	for (; groups->count > numbers; groups->count--)
		*ARRAY_PUSH(*ranges) = groups->items[groups->count - 1];
	value_group_list singles = *groups;
	*groups = *ranges;
	*ranges = singles;
	sort_groups(groups);
}

static uint64_t group_measure(const struct value_group *group, enum measure sort)
{
	struct profile_totals totals = {.calls = group->calls,
	                                .inclusive[METRIC_TIME] = group->inclusive_ns,
	                                .exclusive[METRIC_TIME] = group->exclusive_ns};
	memcpy(totals.counters, group->counts.of, sizeof(totals.counters));
	return measure_of(&totals, sort, false);
}

static int compare_measures(const void *left, const void *right, void *context)
{
	enum measure sort = *(const enum measure *)context;
	uint64_t a = group_measure(left, sort), b = group_measure(right, sort);
	return ((a < b) - (a > b)) ?: compare_groups(left, right);
}

void value_grouping_finish(struct value_grouping *grouping, enum measure sort)
{
	value_group_list *groups = &grouping->groups;
	make_ranges(grouping);
	if (groups->count)
		qsort_r(groups->items, groups->count, sizeof(*groups->items), compare_measures,
		        &sort);
}
