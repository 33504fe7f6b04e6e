/* A plugin laid out exactly like its sibling, under other names. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void oak_step(void)
{
	sink++;
}

NOINLINE long oak_run(int steps)
{
	for (int i = 0; i < steps; i++)
		oak_step();
	return sink;
}
