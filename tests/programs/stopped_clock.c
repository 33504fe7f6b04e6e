/* Preloaded, it gives a program that seeds its random numbers by the time of day the same seed. */
#include <sys/time.h>

int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
	(void)zone;
	*time = (struct timeval){.tv_sec = 1};
	return 0;
}
