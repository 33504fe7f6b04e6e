#include "analysis/value_groups.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "format/record.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	MAX_GROUPS = 20000,
	/* More different numbers than this go into ranges. */
	MAX_NUMBERS = 32,
	/* If the largest is this many times the smallest, each range is twice as wide as the last.
	 */
	WIDE_RATIO = 16,
	EVEN_RANGES = 16,
	/* The end of a range is shown with this many digits, or as many as give its width three. */
	END_DIGITS = 6,
	WIDTH_DIGITS = 3,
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

static void keyed_groups_clear(struct keyed_groups *groups)
{
	groups_clear(&groups->list);
	id_map_clear(&groups->ids);
	*groups = (struct keyed_groups){0};
}

void value_grouping_cleanup(struct value_grouping *grouping)
{
	groups_clear(&grouping->groups);
	id_map_clear(&grouping->ids);
	keyed_groups_clear(&grouping->numbers);
	keyed_groups_clear(&grouping->magnitudes);
	keyed_groups_clear(&grouping->steps);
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
	/* A single call comes without a histogram. */
	if (part->durations.length)
		histogram_merge(&sum->durations, &part->durations);
	else
		histogram_add(&sum->durations, part->inclusive_ns);
}

static uint64_t magnitude_of(long double number)
{
	return number == 0 ? 0 : id_pair(1 + (number < 0), ilogbl(number));
}

static bool suits_even_ranges(const struct value_grouping *grouping)
{
	if (grouping->least == grouping->most)
		return false;
	return grouping->least > 0 ? grouping->most < WIDE_RATIO * grouping->least
	                           : grouping->least > WIDE_RATIO * grouping->most;
}

static long double least_even_width(const struct value_grouping *grouping)
{
	return (grouping->most - grouping->least) / EVEN_RANGES;
}

/* Which step, `factor` times the usual width, holds the number. */
static long double step_of(const struct value_grouping *grouping, long double number, int factor)
{
	/* A negative power of ten is not exact, and would move round numbers across a border. */
	long double power = powl(10, abs(grouping->step_exponent));
	return floorl((grouping->step_exponent < 0 ? number * power : number / power) / factor);
}

static void add_to_steps(struct value_grouping *grouping, const struct value_group *part,
                         int factor)
{
	struct keyed_groups *steps = &grouping->steps;
	long double first = steps->list.count ? steps->list.items->low : part->low;
	int64_t key =
	        (int64_t)(step_of(grouping, part->low, factor) - step_of(grouping, first, factor));
	add_group(group_for(&steps->list, &steps->ids, key), part);
}

/* Each step lies within one of the wider ones, so no single number is needed again. */
static void widen_steps(struct value_grouping *grouping, int exponent, int factor)
{
	CLEANUP(keyed_groups_clear) struct keyed_groups narrow = grouping->steps;
	grouping->steps = (struct keyed_groups){0};
	grouping->step_exponent = exponent;
	for (size_t i = 0; i < narrow.list.count; i++)
		add_to_steps(grouping, &narrow.list.items[i], factor);
}

static void add_to_ranges(struct value_grouping *grouping, const struct value_group *part)
{
	struct keyed_groups *magnitudes = &grouping->magnitudes;
	add_group(group_for(&magnitudes->list, &magnitudes->ids, magnitude_of(part->low)), part);
	if (!suits_even_ranges(grouping))
		return;
	/* So there are at most ten steps to an even range. */
	int exponent = (int)floorl(log10l(least_even_width(grouping)));
	if (exponent != grouping->step_exponent)
		widen_steps(grouping, exponent, 1);
	add_to_steps(grouping, part, 1);
}

static void add_single(struct value_group *group, const struct value_group *one,
                       const struct value *value, const struct call_values *values)
{
	if (!group->calls) {
		group->label = value ? value_text(value) : xstrdup("(other values)");
		group->example = value ? call_values_copy(values) : NULL;
	}
	add_group(group, one);
}

static void add_number(struct value_grouping *grouping, struct value_group *one,
                       const struct value *value, const struct call_values *values)
{
	struct keyed_groups *numbers = &grouping->numbers;
	one->low = one->high = value_number(value);
	grouping->least = numbers->list.count ? MIN(grouping->least, one->low) : one->low;
	grouping->most = numbers->list.count ? MAX(grouping->most, one->low) : one->low;
	if (numbers->list.count > MAX_NUMBERS) {
		add_to_ranges(grouping, one);
		return;
	}
	uint64_t key = checksum_of(&value->bits, sizeof(value->bits), value->kind);
	add_single(group_for(&numbers->list, &numbers->ids, key), one, value, values);
	for (size_t i = 0; numbers->list.count > MAX_NUMBERS && i < numbers->list.count; i++)
		add_to_ranges(grouping, &numbers->list.items[i]);
}

static void add_other(struct value_grouping *grouping, const struct value_group *one,
                      const struct value *value, const struct call_values *values)
{
	CLEANUP(free_cleanup) char *label = value_text(value);
	uint64_t key = checksum_of(label, strlen(label), 0);
	bool is_rest =
	        grouping->groups.count >= MAX_GROUPS && id_map_find(&grouping->ids, key) == ID_NONE;
	add_single(group_for(&grouping->groups, &grouping->ids, is_rest ? 0 : key), one,
	           is_rest ? NULL : value, values);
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
	if (one.is_numeric)
		add_number(grouping, &one, &value, call->values);
	else
		add_other(grouping, &one, &value, call->values);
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

/* Of a round width: 1, 2 or 5 times a power of ten. */
static value_group_list *even_ranges(struct value_grouping *grouping)
{
	long double steps = least_even_width(grouping) / powl(10, grouping->step_exponent);
	widen_steps(grouping, grouping->step_exponent,
	            steps <= 1   ? 1
	            : steps <= 2 ? 2
	            : steps <= 5 ? 5
	                         : 10);
	return &grouping->steps.list;
}

/* Rounded only if that is shorter, and never before the point. */
static struct quantity range_end(const struct value_group *range, long double end)
{
	struct quantity exact = format_number(end, range->is_float), rounded;
	if (floorl(end) == end && !strchr(exact.text, 'e'))
		return exact;
	long double unit = (range->high - range->low) / powl(10, WIDTH_DIGITS - 1);
	if (floorl(end) != end)
		unit = MIN(unit, 1);
	int digits = 1 + (int)(floorl(log10l(fabsl(end))) - floorl(log10l(unit)));
	size_t length =
	        snprintf(rounded.text, sizeof(rounded.text), "%.*Lg", MAX(digits, END_DIGITS), end);
	return length < strlen(exact.text) ? rounded : exact;
}

static char *range_label(const struct value_group *range)
{
	if (range->low == range->high)
		return xstrdup(format_number(range->low, range->is_float).text);
	return xasprintf("%s to %s", range_end(range, range->low).text,
	                 range_end(range, range->high).text);
}

static void gather_numbers(struct value_grouping *grouping)
{
	value_group_list *numbers = &grouping->numbers.list;
	if (numbers->count > MAX_NUMBERS)
		numbers = suits_even_ranges(grouping) ? even_ranges(grouping)
		                                      : &grouping->magnitudes.list;
	while (numbers->count) {
		struct value_group group = numbers->items[--numbers->count];
		group.label = group.label ?: range_label(&group);
		*ARRAY_PUSH(grouping->groups) = group;
	}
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
	gather_numbers(grouping);
	if (groups->count)
		qsort_r(groups->items, groups->count, sizeof(*groups->items), compare_measures,
		        &sort);
}
