/* How sorting algorithms grow. instprof_size() tells the profiler each call's input size, and since
 * every comparison is a call to less(), the count of calls measures the work without noise. */
#include <instprof.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST 2048

static bool less(int a, int b)
{
	return a < b;
}

static void insertion_sort(int *items, int count)
{
	instprof_size(count);
	for (int sorted = 1; sorted < count; sorted++) {
		int item = items[sorted], at = sorted;
		for (; at > 0 && less(item, items[at - 1]); at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

static void merge_halves(int *items, int count)
{
	static int merged[LARGEST];
	if (count < 2)
		return;
	int half = count / 2;
	merge_halves(items, half);
	merge_halves(items + half, count - half);
	for (int left = 0, right = half, out = 0; out < count; out++) {
		bool from_right =
		        left == half || (right < count && less(items[right], items[left]));
		merged[out] = items[from_right ? right++ : left++];
	}
	memcpy(items, merged, count * sizeof(*items));
}

static void merge_sort(int *items, int count)
{
	instprof_size(count);
	merge_halves(items, count);
}

static int *shuffled(int count)
{
	static int items[LARGEST];
	for (int i = 0; i < count; i++)
		items[i] = rand();
	return items;
}

int main(void)
{
	for (int count = 16; count <= LARGEST; count *= 2) {
		for (int round = 0; round < 5; round++) {
			insertion_sort(shuffled(count), count);
			merge_sort(shuffled(count), count);
		}
	}
	return 0;
}
