/* Durations in logarithmic buckets, 32 to each doubling, so any percentile is within 2%. */
#pragma once
#include <stdint.h>

#define HISTOGRAM_STEP_BITS 5
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

/* Zero is empty. Only the range of buckets in use is stored. */
struct histogram {
	uint64_t *counts; /* counts[i] belongs to bucket first + i. */
	uint32_t first, length;
	uint64_t min_ns, max_ns; /* Exact. */
};

static inline uint32_t histogram_bucket(uint64_t ns)
{
	uint32_t shift = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll(ns | 1 << HISTOGRAM_STEP_BITS);
	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(ns >> shift);
}

/* The least duration in a bucket; the next bucket's is its end. */
uint64_t histogram_bucket_start(uint32_t bucket);
/* Stretches the exact range to cover ns. */
void histogram_widen(struct histogram *histogram, uint64_t ns);

static inline void histogram_add(struct histogram *histogram, uint64_t ns)
{
	if (__builtin_expect(ns < histogram->min_ns || ns > histogram->max_ns || !histogram->length,
	                     0))
		histogram_widen(histogram, ns);
	histogram->counts[histogram_bucket(ns) - histogram->first]++;
}

uint64_t histogram_count(const struct histogram *histogram);
/* 0 when empty. */
double histogram_mean(const struct histogram *histogram);
/* The duration that `percent` (0 to 100) of the calls do not exceed; 0 when empty. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
void histogram_merge(struct histogram *sum, const struct histogram *part);
/* Frees the buckets and leaves the histogram empty. */
void histogram_clear(struct histogram *histogram);
