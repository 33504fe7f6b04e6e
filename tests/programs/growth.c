/* Four algorithms of known growth. With an argument, only fib() of that size. */
#include <instprof.h>
#include <stdlib.h>
#include <string.h>

enum {
	LARGEST = 1024
};
static int items[LARGEST], spare[LARGEST];

static int less(int a, int b)
{
	return a < b;
}

static int search(int count, int wanted)
{
	instprof_size(count);
	for (int i = 0; i < count; i++)
		if (!less(items[i], wanted))
			return i;
	return -1;
}

static void merge_sort(int *part, int count)
{
	instprof_size(count);
	if (count < 2)
		return;
	int half = count / 2;
	merge_sort(part, half);
	merge_sort(part + half, count - half);
	for (int i = 0, left = 0, right = half; i < count; i++) {
		int from_right = left == half || (right < count && less(part[right], part[left]));
		spare[i] = part[from_right ? right++ : left++];
	}
	memcpy(part, spare, count * sizeof(*part));
}

static void quicksort(int *part, int count)
{
	instprof_size(count);
	if (count < 2)
		return;
	int below = 0, pivot = part[count - 1];
	for (int i = 0; i < count; i++) {
		if (i == count - 1 || less(part[i], pivot)) {
			int item = part[i];
			part[i] = part[below];
			part[below++] = item;
		}
	}
	quicksort(part, below - 1);
	quicksort(part + below, count - below);
}

static int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static int solve(int n)
{
	instprof_size(n);
	return fib(n);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return solve(atoi(argv[1])) < 0;
	for (int count = 16; count <= LARGEST; count *= 2) {
		for (int i = 0; i < count; i++)
			items[i] = rand() % 100000;
		search(count, 100000);
		merge_sort(items, count);
	}
	for (int i = 0; i < LARGEST; i++)
		items[i] = i;
	quicksort(items, LARGEST / 2);
	for (int n = 6; n <= 22; n += 2)
		solve(n);
	return 0;
}
