#include "model/open_counts.h"

static struct counted_frame *find(const open_counts *open, size_t depth)
{
	struct counted_frame *last = open->count ? &open->items[open->count - 1] : NULL;
	return last && last->depth == depth ? last : NULL;
}

static struct counted_frame *find_or_add(open_counts *open, size_t depth)
{
	if (!find(open, depth))
		*ARRAY_PUSH(*open) = (struct counted_frame){.depth = depth};
	return &open->items[open->count - 1];
}

void open_counts_add(open_counts *open, size_t depth, uint32_t counter,
                     struct counter_amounts amounts)
{
	struct counter_amounts *sum = &find_or_add(open, depth)->counts.of[counter];
	sum->exclusive += amounts.exclusive;
	sum->inclusive += amounts.inclusive;
}

const struct call_counts *open_counts_at(const open_counts *open, size_t depth)
{
	const struct counted_frame *frame = find(open, depth);
	return frame ? &frame->counts : NULL;
}

void open_counts_resume(open_counts *open, size_t depth, const struct call_counts *earlier)
{
	struct counted_frame *frame = find_or_add(open, depth);
	frame->counts = *earlier;
	for (size_t i = 0; i < MAX_COUNTERS; i++)
		frame->passed[i] = earlier->of[i].inclusive;
}

void open_counts_close(open_counts *open, size_t depth, bool is_hidden)
{
	if (!find(open, depth))
		return;
	struct counted_frame closed = open->items[--open->count];
	for (uint32_t i = 0; depth > 1 && i < MAX_COUNTERS; i++)
		open_counts_add(
		        open, depth - 1, i,
		        (struct counter_amounts){
		                .exclusive = is_hidden ? closed.counts.of[i].exclusive : 0,
		                .inclusive = closed.counts.of[i].inclusive - closed.passed[i]});
}
