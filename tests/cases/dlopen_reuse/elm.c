/* A plugin laid out exactly like its sibling, under other names. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void elm_step(void)
{
	sink++;
}

NOINLINE long elm_run(int steps)
{
	for (int i = 0; i < steps; i++)
		elm_step();
	return sink;
}
