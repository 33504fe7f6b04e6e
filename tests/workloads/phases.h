/* Runs a program's phases in turn and prints the seconds that each took. */
#pragma once
#include <stdio.h>
#include <time.h>

#define OPAQUE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PHASE(function)                                                                            \
	{                                                                                          \
#function, function, 0                                                             \
	}

struct phase {
	const char *name;
	void (*run)(void);
	double seconds;
};

static inline double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static inline void run_phases(struct phase *phases, unsigned count, int rounds)
{
	for (; rounds > 0; rounds--)
		for (unsigned p = 0; p < count; p++) {
			double start = now();
			phases[p].run();
			phases[p].seconds += now() - start;
		}
	for (unsigned p = 0; p < count; p++)
		printf("%s %.6f\n", phases[p].name, phases[p].seconds);
}
