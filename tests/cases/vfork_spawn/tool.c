/* The program that the children run. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void tool_work(void)
{
	sink++;
}

int main(void)
{
	for (int i = 0; i < 25; i++)
		tool_work();
	return 0;
}
