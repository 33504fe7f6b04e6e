/* Does a profile tell the truth? `phases ROUNDS` runs five phases whose call rates differ
 * by orders of magnitude and prints the seconds that each took. The shares printed by an
 * uninstrumented build are the truth; a profile's inclusive times for phase_* should match. */
#include <math.h>
#include <stdlib.h>

#include "phases.h"
#include "script.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

static volatile double sink;

OPAQUE void phase_script(void)
{
	sink += (double)run_script(5);
}

OPAQUE void phase_image(void)
{
	enum {
		SIDE = 256
	};
	static unsigned char pixels[SIDE * SIDE * 3];
	for (unsigned i = 0; i < sizeof pixels; i++)
		pixels[i] = (unsigned char)(i * i / 4099 + i / 768);
	int size, width, height, channels;
	unsigned char *png = stbi_write_png_to_mem(pixels, SIDE * 3, SIDE, SIDE, 3, &size);
	unsigned char *decoded = stbi_load_from_memory(png, size, &width, &height, &channels, 3);
	sink += decoded[size];
	free(decoded);
	free(png);
}

OPAQUE static int compare(const void *a, const void *b)
{
	unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;
	return (x > y) - (x < y);
}

OPAQUE void phase_sort(void)
{
	static unsigned keys[120000];
	for (unsigned i = 0, x = 1; i < COUNT(keys); i++)
		keys[i] = x = x * 1664525u + 1013904223u;
	qsort(keys, COUNT(keys), sizeof *keys, compare);
	sink += keys[100];
}

OPAQUE static double series(double x, int terms)
{
	for (int i = 0; i < terms; i++)
		x = sqrt(x + i);
	return x;
}

OPAQUE void phase_small_steps(void)
{
	for (int i = 0; i < 60000; i++)
		sink = series(sink, 40);
}

OPAQUE void phase_one_loop(void)
{
	sink = series(sink, 4000000);
}

int main(int argc, char **argv)
{
	struct phase phases[] = {
	        PHASE(phase_script),      PHASE(phase_image),    PHASE(phase_sort),
	        PHASE(phase_small_steps), PHASE(phase_one_loop),
	};
	run_phases(phases, COUNT(phases), argc > 1 ? atoi(argv[1]) : 5);
	return 0;
}
