#include "model/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

enum {
	STEPS = 1 << HISTOGRAM_STEP_BITS
};

uint64_t histogram_bucket_start(uint32_t bucket)
{
	if (bucket >= HISTOGRAM_BUCKETS)
		return UINT64_MAX;
	if (bucket < STEPS)
		return bucket;
	return (uint64_t)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

void histogram_widen(struct histogram *histogram, uint64_t ns)
{
	if (!histogram->length || ns < histogram->min_ns)
		histogram->min_ns = ns;
	if (!histogram->length || ns > histogram->max_ns)
		histogram->max_ns = ns;

	uint32_t first = histogram_bucket(histogram->min_ns);
	uint32_t length = histogram_bucket(histogram->max_ns) - first + 1;
	if (length == histogram->length)
		return;
	uint64_t *counts = xcalloc(length, sizeof(*counts));
	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = first;
	histogram->length = length;
}

uint64_t histogram_count(const struct histogram *histogram)
{
	uint64_t count = 0;
	for (uint32_t i = 0; i < histogram->length; i++)
		count += histogram->counts[i];
	return count;
}

static uint64_t middle_of(const struct histogram *histogram, uint32_t at)
{
	uint64_t low = histogram_bucket_start(histogram->first + at);
	uint64_t middle = low + (histogram_bucket_start(histogram->first + at + 1) - low) / 2;
	if (middle < histogram->min_ns)
		return histogram->min_ns;
	return middle > histogram->max_ns ? histogram->max_ns : middle;
}

double histogram_mean(const struct histogram *histogram)
{
	double sum = 0;
	for (uint32_t i = 0; i < histogram->length; i++)
		sum += (double)histogram->counts[i] * (double)middle_of(histogram, i);
	return sum > 0 ? sum / (double)histogram_count(histogram) : 0;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	double count = (double)histogram_count(histogram);
	double rank = ceil(count * percent / 100);
	if (rank >= count)
		return histogram->max_ns;
	if (rank <= 1)
		return histogram->min_ns;

	uint32_t at = 0;
	for (uint64_t seen = histogram->counts[0];
	     (double)seen < rank && at + 1 < histogram->length;)
		seen += histogram->counts[++at];
	return middle_of(histogram, at);
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	if (!part->length)
		return;
	histogram_widen(sum, part->min_ns);
	histogram_widen(sum, part->max_ns);
	for (uint32_t i = 0; i < part->length; i++)
		sum->counts[part->first - sum->first + i] += part->counts[i];
}

void histogram_clear(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){0};
}
