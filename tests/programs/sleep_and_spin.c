/* 200 ms asleep, then 200 ms on the processor, however often it is preempted. */
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void sleeper(void)
{
	usleep(200000);
}

__attribute__((noinline)) static void spinner(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 5;
	while (clock() < end)
		continue;
}

int main(void)
{
	sleeper();
	spinner();
	return 0;
}
