/* Inclusive against exclusive time. make_dinner() is on the stack all along, yet does nothing
 * itself; chop() is cheap for the salad and dear for the soup; simmer() takes time but no CPU. */
#include <stdio.h>
#include <unistd.h>

static volatile unsigned long slices;

static void chop(int vegetables)
{
	for (long i = 0; i < vegetables * 2000000L; i++)
		slices++;
}

static void simmer(void)
{
	usleep(50000);
}

static void make_salad(void)
{
	for (int bowl = 0; bowl < 9; bowl++)
		chop(1);
}

static void make_soup(void)
{
	chop(81);
	simmer();
}

static void make_dinner(void)
{
	make_salad();
	make_soup();
}

int main(void)
{
	make_dinner();
	printf("dinner took %lu slices\n", slices);
	return 0;
}
